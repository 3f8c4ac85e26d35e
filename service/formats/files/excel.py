"""xlsx workbooks, read by fastexcel once their size is known to be safe."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import fastexcel
import polars as pl

from models.errors import InvalidInputError, listing
from models.tables.cells import EXACT_INTEGERS
from models.tables.series import without_midnight
from service.formats.files.faults import FORMATS, unreadable
from service.formats.files.grid import Grid, read_grid, text_schema
from service.formats.files.header import HEAD_ROWS, count_expected, find_header
from service.formats.files.hints import Hints, name_key
from service.formats.files.table import FileTable

_CELL_BYTES = 32
"""What the reader takes for each cell of a sheet's bounding box, filled or not."""

_FILLED_CELL = r"""[<:]c\s[^<>]*\br=["'][A-Za-z]+[0-9]+["'](?:[^<>]*[^/<>])?>"""
_ERROR_TYPE = re.compile(rb' t="e"(?=[^<>]*>)')


@dataclass(frozen=True)
class _Sheet:
    name: str
    cells: pl.DataFrame
    header: list[str]
    first_row: int


def read_workbook(path: Path, scratch: Path, hints: Hints) -> FileTable:
    """The table on the visible sheet that has the expected names, or else on the largest."""
    book = fastexcel.read_excel(_checked(path, scratch, hints).read_bytes())
    sheet = _choose([sheet for name in book.sheet_names if (sheet := _load(book, name, hints))], hints)
    floats = book.load_sheet(sheet.name, header_row=None, dtypes="float").to_polars()
    body = pl.DataFrame(map(_exact, sheet.cells, floats), text_schema(floats.width)).slice(sheet.first_row)
    return read_grid(Grid(sheet.header, lambda _: iter([body]), body.height, None), hints)


def _load(book: fastexcel.ExcelReader, name: str, hints: Hints) -> _Sheet | None:
    try:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
    except fastexcel.CalamineError as error:
        if "not a worksheet" in str(error).lower():
            return None
        raise
    if sheet.visible != "visible" or not sheet.width:
        return None
    cells = sheet.to_polars()
    head = cells.head(HEAD_ROWS).fill_null("").rows()
    at = find_header(head, hints.expected)
    return None if at is None else _Sheet(name, cells, list(head[at]), at + 1)


def _choose(sheets: list[_Sheet], hints: Hints) -> _Sheet:
    if not sheets:
        raise unreadable("The workbook has no visible sheet with anything on it. Send one with a table.")

    def rank(sheet: _Sheet) -> tuple[int, int]:
        size = (sheet.cells.height - sheet.first_row) * sheet.cells.width
        return count_expected(sheet.header, hints.expected), size

    best = max(sheets, key=rank)
    names = set(map(name_key, best.header))
    alike = [sheet.name for sheet in sheets if rank(sheet)[1] and set(map(name_key, sheet.header)) == names]
    if len(alike) > 1:
        detail = f"Sheets {listing(alike)} have the same columns. Send a workbook with only the one to use."
        raise InvalidInputError("several_sheets", detail)
    return best


def _exact(text: pl.Series, floats: pl.Series) -> pl.Series:
    """A column's text with every digit of its numbers (fastexcel writes nine decimals), and plain dates."""
    rounded = ((text.cast(pl.Float64, strict=False) != floats) & (floats.abs() < EXACT_INTEGERS)).fill_null(False)
    if rounded.any():
        text = floats.cast(pl.String).zip_with(rounded, text)
    if text.str.contains(":", literal=True).any():
        text = without_midnight(text.str.strip_prefix("1899-12-31 "))
    return text.rename("")


def _checked(path: Path, scratch: Path, hints: Hints) -> Path:
    """The workbook if it is within the limit; a copy if it has error cells, which would be read as gaps."""
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        if "xl/workbook.xml" not in members:
            raise unreadable(f"The file is a zip archive but not an xlsx workbook. Send {FORMATS}.")
        hints.check_bytes(sum(member.file_size for member in archive.infolist()))
        sheets = [name for name in members if re.fullmatch(r"xl/worksheets/[^/]+", name)]
        if not sum(_inspect(_tags(archive, name), hints) for name in sheets):
            return path
        with zipfile.ZipFile(scratch, "w") as copy:
            for name in members:
                with copy.open(name, "w", force_zip64=True) as out:
                    for xml in _tags(archive, name):
                        out.write(_ERROR_TYPE.sub(b' t="str"', xml) if name in sheets else xml)
    return scratch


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


def _inspect(sheet: Iterator[bytes], hints: Hints) -> bool:
    """Whether a sheet has error cells. One whose cells lie too far apart is refused."""
    has_errors, rows, columns = False, 0, 0
    for xml in sheet:
        has_errors = has_errors or _ERROR_TYPE.search(xml) is not None
        tags = pl.Series([xml.decode(errors="replace")]).str.extract_all(_FILLED_CELL)[0]
        places = tags.str.extract_groups(r"""\br=["'](?<column>[A-Za-z]+)(?<row>[0-9]+)""").struct.unnest()
        rows = max(rows, places["row"].cast(pl.Int64).max() or 0)
        columns = max([columns, *map(_column_number, places["column"].unique())])
    remedy = "If the table is smaller than that, clear the stray cells far below it or to its right."
    hints.check_bytes(rows * columns * _CELL_BYTES, remedy)
    return has_errors


def _column_number(letters: str) -> int:
    return sum((int(letter, 36) - 9) * 26**place for place, letter in enumerate(reversed(letters[:8])))
