"""How a model is named: `name` for its live version, or `name@3`."""

import functools
import re
from typing import NamedTuple

from models.errors import quote
from service.errors import NotFoundError
from service.schemas.names import NAME

_REF = re.compile(rf"({NAME})(?:@([0-9]{{1,9}}))?")


class Ref(NamedTuple):
    name: str
    key: str
    """The name in lower case: names that differ only in case are one model."""
    version: int | None


@functools.lru_cache(maxsize=1_024)
def parse_ref(text: str) -> Ref:
    match = _REF.fullmatch(text)
    if match is None:
        raise NotFoundError("model_not_found", f"There is no model {quote(text)}. Write `name` or `name@3`.")
    return Ref(match[1], match[1].lower(), None if match[2] is None else int(match[2]))
