"""The table that a file becomes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from models.arrays import Ints
from models.errors import quote
from models.tables.columns import Column
from models.tables.numbers import Mark
from models.tables.series import cells_from_series
from models.tables.table import Table
from service.formats.files.faults import reading


@dataclass(frozen=True)
class Origin:
    """Where in a text file or a workbook the table was found."""

    header_line: int | None
    separator: str | None = None
    """None for a sheet."""
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    """All the visible ones."""


@dataclass(eq=False)
class FileTable(Table):
    """Columns that are ready, and others that are converted, and may be refused, only when they are used."""

    header: list[str]
    rows: int
    lines: Ints | None = None
    origin: Origin | None = None
    """None for a format that stores its columns' names."""
    decimal: Mark = "."
    """The mark that the file's writer would expect in an answer."""
    ready: dict[str, Column] = field(default_factory=dict)
    pending: dict[str, Callable[[], Column]] = field(default_factory=dict)
    kept: dict[str, pl.Series] = field(default_factory=dict)
    """The `keep` columns as the file has them."""

    @property
    def names(self) -> list[str]:
        return self.header

    def column(self, name: str) -> Column:
        if name not in self.ready:
            convert = self.pending[name]
            with reading(f"Column {quote(name)}"):
                self.ready[name] = convert()
            del self.pending[name]
        return self.ready[name]

    def cells(self, name: str) -> list[Any]:
        if name not in self.kept:
            return super().cells(name)
        with reading(f"Column {quote(name)}"):
            return cells_from_series(self.kept[name])
