"""A request's `source`, as a table that is read a part at a time."""

import contextlib
from collections.abc import Iterator

from models.data.sources import PartedTable
from models.errors import InvalidInputError
from service.settings import Settings


@contextlib.contextmanager
def source_table(settings: Settings, source: str | None) -> Iterator[PartedTable | None]:
    if source is None:
        yield None
        return
    if settings.data_root is None:
        raise InvalidInputError("source_disabled", "'source' is off. Set ODDSMITH_DATA_ROOT, or send 'data'.")
    from service.sources.opening import open_source

    with open_source(settings, source) as table:
        yield table
