"""xlsx workbooks, read by fastexcel once their size is known to be safe."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from models.errors import InvalidInputError, listing, quote
from models.tables.cells import EXACT_INTEGERS
from models.tables.series import without_midnight
from models.tables.table import match_names
from service.formats.files.faults import FORMATS, unreadable
from service.formats.files.grid import Grid, Piece, read_grid, text_schema
from service.formats.files.header import (
    HEAD_ROWS,
    count_expected,
    count_filled,
    find_header,
    no_such_header,
    numbered_names,
    refuse_data_as_header,
)
from service.formats.files.hints import Hints, name_key
from service.formats.files.table import FileTable, Origin

_CELL_BYTES = 32
"""What the reader takes for each cell of a sheet's bounding box, filled or not."""

_FILLED_CELL = r"""[<:]c\s[^<>]*\br=["'][A-Za-z]+[0-9]+["'](?:[^<>]*[^/<>])?>"""
_ERROR_NAME = re.compile(r"Error\((\w+)\)")
_ERRORS = {"NA": "#N/A", "Div0": "#DIV/0!", "Name": "#NAME?"}
"""As Excel shows them, by the reader's names. The others follow one pattern, as in #NULL!."""


@dataclass(frozen=True)
class _Sheet:
    name: str
    cells: pl.DataFrame
    """As text, from the sheet's first row."""
    header: list[str]
    first_row: int
    """How many rows come before the data."""

    @property
    def body(self) -> pl.DataFrame:
        return self.cells.slice(self.first_row)


def read_workbook(path: Path, hints: Hints) -> FileTable:
    """The table on the sheet that is named, or on the visible one that has the expected names, or on the largest."""
    _check_archive(path, hints)
    book = fastexcel.read_excel(path.read_bytes())
    sheet, visible = _choose(book, hints)
    head = [row for row in _first_rows(sheet.body) if count_filled(row)]
    if hints.header is None:
        refuse_data_as_header(sheet.header, head, hints.expected, sheet.first_row)

    floats = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    cells = pl.DataFrame(map(_exact, sheet.cells, floats), text_schema(floats.width)).slice(sheet.first_row)
    body = Piece(cells, np.arange(cells.height, dtype=np.int32) + sheet.first_row + 1)
    origin = Origin(None if hints.header is False else sheet.first_row, sheet=sheet.name, sheets=visible)
    return read_grid(Grid(origin, sheet.header, head, lambda _: iter([body]), cells.height, na_is_gap=False), hints)


def _choose(book: fastexcel.ExcelReader, hints: Hints) -> tuple[_Sheet, list[str]]:
    """The sheet to read, and the names of all the visible ones."""
    wanted = None if hints.sheet is None else match_names([hints.sheet], [n.strip() for n in book.sheet_names])[0]
    if hints.sheet is not None and wanted is None:
        detail = f"The workbook has no sheet {quote(hints.sheet)}. Set 'sheet' to one of {listing(book.sheet_names)}."
        raise InvalidInputError("unknown_sheet", detail)
    visible, sheets = [], []
    for name, loaded in _worksheets(book):
        visible += [name] if loaded.visible == "visible" else []
        if (name.strip() == wanted if wanted else name in visible) and (sheet := _table_on(loaded, hints)):
            sheets.append(sheet)
    if not sheets and hints.header:
        raise no_such_header(hints.header)
    if not sheets:
        which = f"nothing on the sheet {quote(wanted)}" if wanted else "no visible sheet with anything on it"
        raise unreadable(f"The workbook has {which}. Send one with a table.")

    def rank(sheet: _Sheet) -> tuple[int, int]:
        return count_expected(sheet.header, hints.expected), sheet.body.height * sheet.body.width

    best = max(sheets, key=rank)
    names = set(map(name_key, best.header))
    alike = [sheet.name for sheet in sheets if sheet.body.height and set(map(name_key, sheet.header)) == names]
    if len(alike) > 1:
        detail = f"Sheets {listing(alike)} have the same columns. Set 'sheet' to the one to use."
        raise InvalidInputError("several_sheets", detail)
    return best, visible


def _worksheets(book: fastexcel.ExcelReader) -> Iterator[tuple[str, fastexcel.ExcelSheet]]:
    for name in book.sheet_names:
        try:
            yield name, book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        except fastexcel.CalamineError as error:
            if "not a worksheet" not in str(error).lower():
                raise


def _table_on(sheet: fastexcel.ExcelSheet, hints: Hints) -> _Sheet | None:
    if not sheet.width:
        return None
    cells = _texts(sheet)
    if hints.header:
        rows = _first_rows(cells.slice(min(hints.header - 1, cells.height), 1))
        return _Sheet(sheet.name, cells, list(rows[0]), hints.header) if rows and count_filled(rows[0]) else None
    top = cells.select(pl.any_horizontal(pl.all().is_not_null()).arg_max()).item()
    rows = _first_rows(cells.slice(top))
    at = find_header(rows, hints.expected)
    if at is None:
        return None
    if hints.header is False:
        names = numbered_names(rows)
        return _Sheet(sheet.name, cells, names + [""] * (cells.width - len(names)), top)
    return _Sheet(sheet.name, cells, list(rows[at]), top + at + 1)


def _first_rows(cells: pl.DataFrame) -> list[tuple[str, ...]]:
    return cells.head(HEAD_ROWS).fill_null("").rows()


def _texts(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """A sheet's cells as text. The reader leaves an error cell empty, and lists it apart."""
    batch, faults = sheet.to_arrow_with_errors()
    errors: dict[int, dict[int, str]] = {}
    for fault in faults.errors if faults else ():
        row, column = fault.offset_position
        name = found[1] if (found := _ERROR_NAME.search(fault.detail)) else "Value"
        errors.setdefault(column, {})[row] = _ERRORS.get(name, f"#{name.upper()}!")
    columns = pl.DataFrame(batch).get_columns()
    for column, words in errors.items():
        columns[column] = columns[column].scatter(list(words), list(words.values()))
    return pl.DataFrame(columns)


def _exact(text: pl.Series, floats: pl.Series) -> pl.Series:
    """A column's text with every digit of its numbers (fastexcel writes nine decimals), and plain dates."""
    rounded = ((text.cast(pl.Float64, strict=False) != floats) & (floats.abs() < EXACT_INTEGERS)).fill_null(False)
    if rounded.any():
        text = floats.cast(pl.String).zip_with(rounded, text)
    if text.str.contains(":", literal=True).any():
        text = without_midnight(text.str.strip_prefix("1899-12-31 "))
    return text.rename("")


def _check_archive(path: Path, hints: Hints) -> None:
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        if "xl/workbook.xml" not in members:
            kind = "an OpenDocument file" if "content.xml" in members else "a zip archive"
            raise unreadable(f"The file is {kind}, not an xlsx workbook. Send {FORMATS}.")
        hints.check_bytes(sum(member.file_size for member in archive.infolist()))
        for name in filter(re.compile(r"xl/worksheets/[^/]+").fullmatch, members):
            remedy = "If the table is smaller than that, clear the stray cells far below it or to its right."
            hints.check_bytes(_bounding_box(_tags(archive, name)) * _CELL_BYTES, remedy)


def _bounding_box(sheet: Iterator[bytes]) -> int:
    """How many cells lie up to a sheet's last filled row and column.

    fastexcel takes memory for all of them before it tells their number, and a sheet's own record of it is often wrong.
    """
    rows, columns = 0, 0
    for xml in sheet:
        tags = pl.Series([xml.decode(errors="replace")]).str.extract_all(_FILLED_CELL)[0]
        places = tags.str.extract_groups(r"""\br=["'](?<column>[A-Za-z]+)(?<row>[0-9]+)""").struct.unnest()
        rows = max(rows, places["row"].cast(pl.Int64).max() or 0)
        columns = max([columns, *map(_column_number, places["column"].unique())])
    return rows * columns


def _tags(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A member's bytes in chunks that end with a tag."""
    rest = b""
    with archive.open(name) as member:
        while chunk := member.read(1 << 22):
            whole, end, tail = chunk.rpartition(b">")
            if end:
                yield rest + whole + end
            rest = tail if end else rest + tail
    yield rest


def _column_number(letters: str) -> int:
    """A is 1, and AA is 27."""
    return sum((int(letter, 36) - 9) * 26**place for place, letter in enumerate(reversed(letters[:8])))
