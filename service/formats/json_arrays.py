"""JSON in which one long list of numbers is parsed straight into an array, with no Python object for each."""

import functools
import operator
from typing import Any

import numpy as np

from service.formats.json_text import dumps

FROM_BYTES = 4_096
"""Shorter text gains nothing."""

_EXACT_BELOW = 2.0**53  # A longer whole number may be a category's code, which a float would round.
_MOST_MEMBERS = 64  # simdjson finds each by passing over those before it.


def loads_with_array(text: bytes, *path: str | int) -> Any:
    """The document, or None unless `path` leads to a list of plain numbers or of equally long rows of them."""
    import simdjson

    try:
        document: Any = simdjson.Parser().parse(text)
        cells = document.at_pointer("".join(f"/{step}" for step in path))
        numbers = np.frombuffer(cells.as_buffer(of_type="d"), np.float64)
        if isinstance(cells[0], simdjson.Array):
            (width,) = set(map(len, cells))
            numbers = numbers.reshape(len(cells), width)
        rest = _without(document, path)
    except (ValueError, TypeError, LookupError, AttributeError, RuntimeError):
        return None
    # The buffer is flat, so count brackets to be sure that no cell was a list.
    brackets = np.count_nonzero(np.frombuffer(text, np.uint8) == ord("["))
    if brackets != 1 + len(cells) * (numbers.ndim - 1) + dumps(rest).count(b"[") or not numbers.size:
        return None
    if not -_EXACT_BELOW < numbers.min() <= numbers.max() < _EXACT_BELOW:
        return None
    functools.reduce(operator.getitem, path[:-1], rest)[path[-1]] = numbers
    return rest


def _without(value: Any, path: tuple[str | int, ...]) -> Any:
    """A parsed value in built-in types, with None at the end of `path`."""
    if not path:
        return None
    if len(value) > _MOST_MEMBERS:
        raise LookupError
    steps = range(len(value)) if isinstance(path[0], int) else list(value)
    if len(set(steps)) < len(steps):  # Of a repeated key simdjson finds the first, and the general parser the last.
        raise LookupError
    members = {step: _without(value[step], path[1:]) if step == path[0] else _plain(value[step]) for step in steps}
    return list(members.values()) if isinstance(path[0], int) else members


def _plain(value: Any) -> Any:
    convert = getattr(value, "as_list", None) or getattr(value, "as_dict", None)
    return convert() if convert else value
