"""The one table type that every JSON form and file format becomes."""

import contextlib
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from models.arrays import Floats, Ints
from models.errors import InvalidInputError, Problem, listing, place, quote, suggestion
from models.tables.columns import Column, as_cells


def clean_name(name: str) -> str:
    """A column's name without surrounding spaces, and with its accents composed."""
    return unicodedata.normalize("NFC", name).replace("\N{NO-BREAK SPACE}", " ").strip()


def clean_names(names: Sequence[str]) -> list[str]:
    """A header's names, cleaned; no two may be the same."""
    cleaned = [clean_name(name) for name in names]
    if len(set(cleaned)) < len(cleaned):
        repeated = [name for name, count in Counter(cleaned).items() if count > 1]
        detail = f"More than one column is named {listing(repeated)}. Give each column its own name."
        raise InvalidInputError("repeated_column", detail)
    return cleaned


def match_names(wanted: Sequence[str], names: Sequence[str]) -> list[str | None]:
    """The one of `names` that each of `wanted` means: the same, or else the only one that differs in case."""
    cleaned = [clean_name(name) for name in wanted]
    exact = set(names).intersection(cleaned)
    loose: dict[str, str | None] = {}
    if len(exact) < len(cleaned):
        for name in set(names) - exact:
            loose[name.casefold()] = None if name.casefold() in loose else name
    claims = Counter(name.casefold() for name in set(cleaned) - exact)
    return [
        name if name in exact else loose.get(name.casefold()) if claims[name.casefold()] == 1 else None
        for name in cleaned
    ]


class Table(ABC):
    """Named columns of equal length, whose types are not yet decided."""

    rows: int
    resident = True
    """Whether every column fits in memory at once."""
    lines: Ints | None = None
    """For a text file or a sheet, each row's number as an editor or a spreadsheet shows it."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The columns' names, cleaned and distinct."""

    @abstractmethod
    def column(self, name: str) -> Column:
        """The column with exactly this name."""

    def columns(self, names: Sequence[str]) -> list[Column]:
        """Several columns, which a file may read together."""
        return [self.column(name) for name in names]

    def numbers(self, names: Sequence[str]) -> Floats | None:
        """A short cut: rows × `names` at once if the table has exactly these and they hold only numbers."""
        return None

    def has(self, names: Sequence[str]) -> bool:
        """A short cut: whether `column` is sure to know each of `names` as it is written."""
        return set(self.names).issuperset(names)

    def pieces(self) -> Iterator[tuple[slice, "Table"]]:
        """The table in pieces that fit in memory, each with its rows."""
        yield slice(0, self.rows), self

    @contextlib.contextmanager
    def located(self) -> Iterator[None]:
        """Add their lines to the faulty cells that are refused meanwhile."""
        try:
            yield
        except InvalidInputError as error:
            if error.problems and "line" not in error.problems[0]:
                before = place(error.problems[0])
                self.locate(error.problems)
                error.detail = error.detail.replace(before, place(error.problems[0]), 1)
                error.args = (error.code, error.detail, error.problems)
            raise

    def locate(self, problems: Sequence[Problem]) -> None:
        """Give each problem its line, if the table has lines."""
        if self.lines is not None:
            for problem in problems:
                problem["line"] = int(self.lines[problem["row"]])

    def cells(self, name: str) -> list[Any]:
        """A column as it was sent, to be handed back."""
        return as_cells(self.column(name))

    def find(self, wanted: Sequence[str], role: str) -> list[str]:
        """The columns that `wanted` name. `role` says what they are for, should one be absent."""
        if self.has(wanted):
            return list(wanted)
        found = match_names(wanted, self.names)
        absent = [name for name, match in zip(wanted, found, strict=True) if match is None]
        if absent:
            detail = (
                f"The data has no column {listing(absent)} ({role}).{suggestion(absent[0], self.names)}"
                f" Its columns are: {listing(self.names, 20) or 'none'}."
            )
            raise InvalidInputError("missing_column", detail)
        return [name for name in found if name is not None]


class ColumnTable(Table):
    """A table held column by column."""

    def __init__(self, names: Sequence[str], columns: Sequence[Column]) -> None:
        self._columns = dict(zip(clean_names(names), columns, strict=True))
        lengths = Counter(map(len, columns))
        self.rows = lengths.most_common(1)[0][0] if columns else 0
        if len(lengths) > 1:
            usual = next(name for name, column in self._columns.items() if len(column) == self.rows)
            odd = next(name for name, column in self._columns.items() if len(column) != self.rows)
            detail = (
                f"Column {quote(odd)} has {len(self._columns[odd]):,} values but {quote(usual)} has"
                f" {self.rows:,}. Give every column one value for each row."
            )
            raise InvalidInputError("uneven_columns", detail)

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def column(self, name: str) -> Column:
        return self._columns[name]


class MatrixTable(Table):
    """A table of numbers alone, held as one rows × columns array. `names` are clean already."""

    def __init__(self, names: list[str], matrix: Floats) -> None:
        self._names, self._matrix, self.rows = names, matrix, len(matrix)

    @property
    def names(self) -> list[str]:
        return self._names

    def column(self, name: str) -> Column:
        return np.ascontiguousarray(self._matrix[:, self._names.index(name)])

    def numbers(self, names: Sequence[str]) -> Floats | None:
        return self._matrix[:, : len(names)] if self._names[: len(names)] == names else None
