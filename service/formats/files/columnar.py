"""Parquet and Arrow IPC files, whose columns have types already. Uploads and `source` both read Parquet here."""

import contextlib
import functools
import resource
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import polars as pl
import pyarrow
import pyarrow.ipc
import pyarrow.parquet

from models.parallel import spans
from models.tables.series import column_from_series
from service.formats.files.header import column_names, name_the_unnamed
from service.formats.files.hints import Hints
from service.formats.files.table import FileTable

_CELLS_AT_ONCE = 4_000_000
_VALUE_BYTES = 8
_WORKING_BYTES = 64_000_000  # What a decompressor may need besides its output.


class Footer(NamedTuple):
    """What a Parquet file says of itself."""

    stored: dict[str, str]
    """Each column's name in the table, and in the file."""
    groups: list[int]
    """The rows of each row group."""
    sizes: Counter[str]
    """By its name in the file, a column's bytes: its pages unpacked, or 8 a value if that is more."""


def read_footer(file: BinaryIO, expected: set[str]) -> Footer:
    """By pyarrow, since polars does not pass on the row groups or their sizes."""
    metadata = pyarrow.parquet.read_metadata(file)
    schema = metadata.schema.to_arrow_schema()
    owners = [field.name for field in schema for _ in range(_count_leaves(field.type))]
    groups, sizes = [], Counter[str]()
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        groups.append(group.num_rows)
        for owner, chunk in zip(owners, map(group.column, range(group.num_columns)), strict=True):
            sizes[owner] += max(chunk.total_uncompressed_size, max(chunk.num_values, group.num_rows) * _VALUE_BYTES)
    if metadata.num_rows != sum(groups) or min(groups, default=0) < 0:
        raise ValueError("the footer disagrees with itself")
    return Footer(_names(schema.names, expected), groups, sizes)


def decode_parquet(
    address: str, footer: Footer, names: Sequence[str], rows: slice, options: dict[str, Any] | None = None
) -> Iterator[pl.Series]:
    """Some rows of these columns, a few columns at a time: reading any row of a row group can take in all of them."""
    scan = pl.scan_parquet(
        address, glob=False, hive_partitioning=False, storage_options=options, credential_provider=None
    )
    count = rows.stop - rows.start
    for span in spans(len(names), _CELLS_AT_ONCE // max(1, count, *footer.groups)):
        chosen = pl.selectors.by_name([footer.stored[name] for name in names[span]])
        frame = scan.select(chosen).slice(rows.start, count).collect()
        if frame.height != count:
            raise ValueError("the footer and the pages disagree")
        yield from frame


def read_parquet(path: Path, hints: Hints) -> FileTable:
    """The table in a Parquet file. Columns that are not needed are neither read nor counted."""
    with path.open("rb") as file:
        footer = read_footer(file, hints.expected)
    table = FileTable(list(footer.stored), sum(footer.groups))
    hints.check_rows(table.rows)
    needed = _needed(table, hints)
    hints.check_bytes(sum(footer.sizes[footer.stored[name]] for name in needed))
    return _filled(table, needed, decode_parquet(str(path), footer, needed, slice(0, table.rows)), hints)


def read_arrow(path: Path, has_footer: bool, hints: Hints) -> FileTable:
    """The table in an Arrow IPC file, or in a stream, which has no footer."""
    batches, rows, size = [], 0, 0
    options = {"options": pyarrow.ipc.IpcReadOptions(use_threads=False), "memory_pool": pyarrow.system_memory_pool()}
    with pyarrow.memory_map(str(path)) as file, _memory_cap(hints):
        reader = (pyarrow.ipc.open_file if has_footer else pyarrow.ipc.open_stream)(file, **options)
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if has_footer else reader:
            batch.validate(full=True)
            rows += batch.num_rows
            size += max(batch.get_total_buffer_size(), batch.num_rows * batch.num_columns)
            hints.check_rows(rows)
            hints.check_bytes(size)
            batches.append(batch)
    whole = pyarrow.Table.from_batches(batches, reader.schema)
    stored = _names(whole.column_names, hints.expected)
    table = FileTable(list(stored), rows)
    needed = _needed(table, hints)
    return _filled(table, needed, (pl.DataFrame(whole.select([stored[name]])).to_series() for name in needed), hints)


@contextlib.contextmanager
def _memory_cap(hints: Hints) -> Iterator[None]:
    """Arrow does not tell a batch's size before it is unpacked, so Linux is asked to refuse too large a one."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    with contextlib.suppress(OSError, ValueError):
        taken = 1_024 * int(Path("/proc/self/status").read_text().partition("VmData:")[2].split()[0])
        resource.setrlimit(resource.RLIMIT_DATA, (taken + hints.max_bytes + _WORKING_BYTES, before[1]))
    try:
        yield
    except MemoryError:
        raise hints.too_large(hints.max_bytes) from None
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def _count_leaves(kind: pyarrow.DataType) -> int:
    """Parquet stores a nested column as one column for each plain field in it."""
    kind = getattr(kind, "storage_type", kind)
    return sum(_count_leaves(kind.field(position).type) for position in range(kind.num_fields)) or 1


def _names(stored: list[str], expected: set[str]) -> dict[str, str]:
    """Each column's name in the table, and in the file."""
    names = name_the_unnamed(dict(enumerate(column_names(stored, expected))))
    return {name: stored[position] for position, name in names.items()}


def _needed(table: FileTable, hints: Hints) -> list[str]:
    needed = hints.needed(table.names)
    return [name for name in table.names if name in needed]


def _filled(table: FileTable, names: list[str], columns: Iterable[pl.Series], hints: Hints) -> FileTable:
    """Numbers are converted as they come, so that the table is never held twice."""
    kept = hints.kept(table.names)
    for name, series in zip(names, columns, strict=True):
        if name in kept:
            table.kept[name] = series.rename("cell")
        if series.dtype.is_numeric() and name not in kept:
            table.ready[name] = column_from_series(series)
        else:
            table.pending[name] = functools.partial(column_from_series, series)
    return table
