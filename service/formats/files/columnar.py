"""Parquet and Arrow IPC files, whose columns have types already."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from models.parallel import spans
from models.tables.series import column_from_series
from service.formats.files.header import column_names, name_the_unnamed
from service.formats.files.hints import Hints, among
from service.formats.files.sizes import arrow_size, parquet_sizes
from service.formats.files.table import FileTable

_CELLS_AT_ONCE = 4_000_000


def read_parquet(path: Path, hints: Hints) -> FileTable:
    """The table in a Parquet file. Columns that are not needed are neither read nor counted."""
    with path.open("rb") as file:
        rows, sizes = parquet_sizes(file)
    hints.check_rows(rows)
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    names = _names(scan.collect_schema().names(), hints)
    needed = hints.needed(list(names))
    hints.check_bytes(sum(sizes[names[name]] for name in needed))
    return _table(names, rows, lambda stored: scan.select(pl.selectors.by_name(stored)).collect(), hints)


def read_arrow(path: Path, has_footer: bool, hints: Hints) -> FileTable:
    """The table in an Arrow IPC file, or in a stream, which has no footer."""
    with path.open("rb") as file:
        rows, size = arrow_size(file, has_footer)
    hints.check_rows(rows)
    hints.check_bytes(size)
    with path.open("rb") as file:
        frame = pl.read_ipc(file) if has_footer else pl.read_ipc_stream(file)
    names = _names(frame.columns, hints)
    return _table(names, frame.height, lambda stored: list(map(frame.drop_in_place, stored)), hints)


def _names(stored: list[str], hints: Hints) -> dict[str, str]:
    """Each column's name in the table, and in the file."""
    names = name_the_unnamed(dict(enumerate(column_names(stored, hints.expected))))
    return {name: stored[position] for position, name in names.items()}


def _table(
    names: dict[str, str],
    rows: int,
    load: Callable[[list[str]], pl.DataFrame | Sequence[pl.Series]],
    hints: Hints,
) -> FileTable:
    """Load and convert a few columns at a time, so that the table is never held twice."""
    table = FileTable(list(names), rows)
    needed, kept = hints.needed(table.names), among(hints.keep, table.names)
    order = [name for name in names if name in needed]
    for span in spans(len(order), _CELLS_AT_ONCE // max(rows, 1)):
        for name, series in zip(order[span], load([names[name] for name in order[span]]), strict=True):
            if len(series) != rows:
                raise ValueError("the footer and the pages disagree")
            if name in kept:
                table.kept[name] = series.rename("cell")
            if series.dtype.is_numeric() and name not in kept:
                table.ready[name] = column_from_series(series)
            else:
                table.pending[name] = functools.partial(column_from_series, series)
    return table
