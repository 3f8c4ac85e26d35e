"""One Parquet file of a source: what its footer says, and some of its rows."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from models.errors import InvalidInputError, quote
from models.parallel import spans
from models.tables.cells import Label
from models.tables.columns import Coded, Column
from models.tables.series import column_from_series
from service.datasets.root import Found, Root
from service.errors import UnavailableError
from service.formats.files.faults import unreadable
from service.formats.files.header import column_names, name_the_unnamed
from service.formats.files.sizes import parquet_layout

_MAGIC = b"PAR1"
_END_BYTES = 8
_FIRST_TAIL_BYTES = 65_536
_CELLS_AT_ONCE = 4_000_000
_S3_OPTIONS = {"max_retries": 5, "retry_timeout_ms": 20_000, "connect_timeout": "3s", "timeout": "120s"}


@dataclass(frozen=True)
class ParquetFile:
    name: str
    address: str
    stored: dict[str, str]
    """Each column's name in the table, and in the file."""
    constants: dict[str, Label | None]
    """The columns that its folders' names give."""
    groups: list[int]
    """The rows of each row group."""
    row_bytes: float

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.stored, *self.constants]))

    def read(self, names: Sequence[str], start: int, count: int) -> list[Column]:
        """A few columns at a time, since reading any row of a row group can take in all of its rows."""
        found: dict[str, Column] = {}
        wanted = [name for name in dict.fromkeys(names) if name in self.stored]
        with _reading(self.name):
            options = _S3_OPTIONS if self.address.startswith("s3://") else None
            scan = pl.scan_parquet(
                self.address, glob=False, hive_partitioning=False, storage_options=options, credential_provider=None
            )
            for span in spans(len(wanted), _CELLS_AT_ONCE // max(count, *self.groups)):
                chosen = pl.selectors.by_name([self.stored[name] for name in wanted[span]])
                frame = scan.select(chosen).slice(start, count).collect()
                if frame.height != count:
                    raise ValueError("the footer and the pages disagree")
                found |= zip(wanted[span], map(column_from_series, frame), strict=True)
        return [
            found[name] if name in found else Coded([self.constants[name]], np.zeros(count, np.int32)) for name in names
        ]


def open_parquet(root: Root, file: Found, constants: dict[str, Label | None]) -> ParquetFile:
    with _reading(str(file.name)):
        tail = root.tail(file, min(file.size, _FIRST_TAIL_BYTES)) if file.size else b""
        length = int.from_bytes(tail[-_END_BYTES : -len(_MAGIC)], "little") + _END_BYTES
        if not tail.endswith(_MAGIC) or length > file.size:
            raise ValueError("no footer")
        footer = _MAGIC + (tail[-length:] if length <= len(tail) else root.tail(file, length))
        rows, sizes, groups = parquet_layout(io.BytesIO(footer))
        if rows != sum(groups) or min(groups, default=0) < 0:
            raise ValueError("the footer disagrees with itself")
        header = list(pl.read_parquet_schema(io.BytesIO(footer)))
    names = name_the_unnamed(dict(enumerate(column_names(header, set()))))
    stored = {name: header[position] for position, name in names.items()}
    return ParquetFile(str(file.name), file.address, stored, constants, groups, sizes.total() / max(rows, 1))


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    """A library's failure as ours, without its text, which holds the server's paths."""
    try:
        yield
    except (MemoryError, UnavailableError):
        raise
    except PermissionError:
        raise InvalidInputError("unreadable_file", f"The server may not read {quote(name)}.") from None
    except (Exception, pl.exceptions.PanicException) as error:
        if isinstance(error, FileNotFoundError) or (isinstance(error, OSError) and "object-store" in str(error)):
            detail = (
                f"{quote(name)} cannot be reached. Try again. Dask workers need the data root as the server has it."
            )
            raise UnavailableError("source_unavailable", detail) from None
        raise unreadable(f"{quote(name)} is damaged, cut short or not Parquet. Write it again as Parquet.") from None
