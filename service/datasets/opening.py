"""From a request's `source` to a table."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath

from models.blocks.sources import PartedTable
from models.errors import InvalidInputError, listing, over_limit, quote, size_text
from service.datasets.folder import FolderRoot
from service.datasets.parquet import ParquetFile, open_parquet
from service.datasets.partitions import partition_cells
from service.datasets.root import Found, Root, no_such_source, parse_source
from service.datasets.table import ParquetTable
from service.errors import ConflictError, UnavailableError
from service.settings import Settings

_LEAST_ROW_BYTES = 40  # No fit holds less. Its own estimate comes only after whole columns were read.
_FOOTER_THREADS = 8


@contextlib.contextmanager
def open_source(settings: Settings, source: str) -> Iterator[PartedTable]:
    """The table in a file or folder. Work on it fails in the end if its files changed meanwhile."""
    path = parse_source(source)
    root = _open_root(settings.data_root or "")
    found = sorted(root.walk(path))
    if not found:
        raise no_such_source(path)
    files = _open_files(root, path, found)
    _check_rows(sum(sum(file.groups) for file in files), settings.fit_memory)
    with contextlib.ExitStack() as stack:
        table: PartedTable
        if settings.dask_scheduler is None:
            table = ParquetTable(files, settings.fit_memory)
        else:
            from service.datasets.cluster import ClusterTable, connected

            table = ClusterTable(files, settings.fit_memory, stack.enter_context(connected(settings.dask_scheduler)))
        try:
            yield table
        except Exception:
            with contextlib.suppress(UnavailableError):
                _check_unchanged(root, path, found)
            raise
    _check_unchanged(root, path, found)


def _open_root(place: str) -> Root:
    if place.startswith("s3://"):
        from service.datasets.bucket import BucketRoot

        return BucketRoot(place)
    if not place:
        raise InvalidInputError("source_disabled", "'source' is off. Set ODDSMITH_DATA_ROOT, or send 'data'.")
    return FolderRoot(place)


def _open_files(root: Root, path: PurePosixPath, found: list[Found]) -> list[ParquetFile]:
    """Those that have rows. They must have the same columns, in any order."""
    constants = partition_cells([file.name.relative_to(path) for file in found])
    with ThreadPoolExecutor(_FOOTER_THREADS) as threads:
        files = list(threads.map(open_parquet, [root] * len(found), found, constants))
    files = [file for file in files if any(file.groups)] or files[:1]
    for file in files:
        if odd := sorted(set(file.names) ^ set(files[0].names)):
            detail = (
                f"Only one of {quote(files[0].name)} and {quote(file.name)} has the column(s) {listing(odd)}."
                " Give every file of a source the same columns."
            )
            raise InvalidInputError("uneven_files", detail)
    return files


def _check_rows(rows: int, memory: int) -> None:
    if rows * _LEAST_ROW_BYTES > memory:
        what = f"The labels and scores of {rows:,} rows need at least {size_text(rows * _LEAST_ROW_BYTES)} of memory"
        raise over_limit(what, size_text(memory), "fit_memory", "Name a source with fewer rows.")


def _check_unchanged(root: Root, path: PurePosixPath, found: list[Found]) -> None:
    with contextlib.suppress(InvalidInputError):
        if set(root.walk(path)).issuperset(found):
            return
    detail = f"Files of {quote(str(path))} changed while they were read. Try again once they are written."
    raise ConflictError("source_changed", detail) from None
