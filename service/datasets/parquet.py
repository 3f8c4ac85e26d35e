"""One Parquet file of a source: what its footer says, and some of its rows."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from models.errors import InvalidInputError, quote
from models.tables.cells import Label
from models.tables.columns import Coded, Column
from models.tables.series import column_from_series
from service.datasets.root import Found, Root
from service.errors import UnavailableError
from service.formats.files.columnar import Footer, decode_parquet, read_footer
from service.formats.files.faults import unreadable

_MAGIC = b"PAR1"
_END_BYTES = 8
_FIRST_TAIL_BYTES = 65_536
_S3_OPTIONS = {"max_retries": 5, "retry_timeout_ms": 20_000, "connect_timeout": "3s", "timeout": "120s"}


@dataclass(frozen=True)
class ParquetFile:
    name: str
    address: str
    footer: Footer
    constants: dict[str, Label | None]
    """The columns that its folders' names give."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.footer.stored, *self.constants]))

    @property
    def groups(self) -> list[int]:
        return self.footer.groups

    @property
    def row_bytes(self) -> float:
        return self.footer.sizes.total() / max(sum(self.groups), 1)

    def read(self, names: Sequence[str], start: int, count: int) -> list[Column]:
        wanted = [name for name in dict.fromkeys(names) if name in self.footer.stored]
        options = _S3_OPTIONS if self.address.startswith("s3://") else None
        with _reading(self.name):
            decoded = decode_parquet(self.address, self.footer, wanted, slice(start, start + count), options)
            found = dict(zip(wanted, map(column_from_series, decoded), strict=True))
        return [
            found[name] if name in found else Coded([self.constants[name]], np.zeros(count, np.int32)) for name in names
        ]


def open_parquet(root: Root, file: Found, constants: dict[str, Label | None]) -> ParquetFile:
    """Only the file's end is fetched, where its footer is."""
    with _reading(str(file.name)):
        tail = root.tail(file, min(file.size, _FIRST_TAIL_BYTES)) if file.size else b""
        length = int.from_bytes(tail[-_END_BYTES : -len(_MAGIC)], "little") + _END_BYTES
        if not tail.endswith(_MAGIC) or length > file.size:
            raise ValueError("no footer")
        end = tail[-length:] if length <= len(tail) else root.tail(file, length)
        return ParquetFile(str(file.name), file.address, read_footer(io.BytesIO(_MAGIC + end), set()), constants)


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
