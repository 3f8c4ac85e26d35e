"""A request's `source`, as a table that is read a part at a time."""

import contextlib
from collections.abc import Iterator

from models.blocks.sources import PartedTable
from service.settings import Settings


@contextlib.contextmanager
def source_table(settings: Settings, source: str | None) -> Iterator[PartedTable | None]:
    if source is None:
        yield None
        return
    from service.datasets.opening import open_source

    with open_source(settings, source) as table:
        yield table
