"""Results as a CSV, a workbook or an Arrow stream."""

import codecs
import io
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from models.tables.cells import EXACT_INTEGERS, spelling, to_number
from models.tables.columns import Coded, Column, as_cells
from models.tables.numbers import Mark
from models.tables.series import cells_from_series, plain
from models.tables.table import Table
from service.formats.files.table import FileTable
from service.formats.json_text import dumps

_CSV = "text/csv; charset=utf-8"
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_ROWS_AT_ONCE = 200_000
_SHEET_CELLS = 1_000_000  # A workbook takes ten seconds for so many, where a CSV takes a tenth of one.
_SHEET_COLUMNS = 16_384
_SHEET_TEXT = 32_767
_SHEET_DIGITS = 15
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = r"^ *[+-]\p{Sc}?([0-9][0-9.,]*|[.,][0-9]+)([eE][+-]?[0-9]+)? ?[%\p{Sc}]? *$"


def write_table(
    out: BinaryIO,
    media_type: str,
    source: Table,
    keep: Sequence[str],
    results: Iterable[dict[str, Column]] | dict[str, Column],
    spreadsheet: bool = False,
) -> str:
    """Write the `keep` columns of `source`, then `results`, which may come in pieces of rows. Gives the content type.

    For a `spreadsheet`, a CSV gives way to what the sender's Excel opens rightly: text as it came, or else a workbook.
    """
    pieces = _pieces(source, list(dict.fromkeys(keep)), [results] if isinstance(results, dict) else results)
    names, first = next(pieces)
    frames = itertools.chain([first], (frame for _, frame in pieces))
    if media_type != "text/csv":
        whole = pl.concat(frames, how="vertical_relaxed")
        whole.columns = names
        whole.write_ipc_stream(out, compat_level=pl.CompatLevel.oldest())
        return media_type
    if not spreadsheet:
        return _write_csv(out, names, frames)
    if isinstance(source, FileTable) and source.origin and source.origin.separator:
        separator = source.origin.separator if source.origin.separator in ";\t" else ","
        out.write(codecs.BOM_UTF8)  # Without it Excel takes the text for the local code page.
        return _write_csv(out, names, frames, separator, "." if separator == "," else source.decimal)
    if source.rows * len(names) <= _SHEET_CELLS and len(names) <= _SHEET_COLUMNS:
        is_sheet = isinstance(source, FileTable) and source.origin is not None
        return _write_workbook(out, names, frames, restore_numbers=is_sheet)
    out.write(codecs.BOM_UTF8)
    return _write_csv(out, names, frames)


def _pieces(
    source: Table, keep: list[str], results: Iterable[dict[str, Column]]
) -> Iterator[tuple[list[str], pl.DataFrame]]:
    """Each piece with its names. The frame's own are numbers, since polars would take ^a$ for a pattern."""
    kept, start = [_kept(source, name) for name in keep], 0
    for piece in results:
        answers = list(map(_from_column, piece.values()))
        rows = len(answers[0]) if answers else source.rows
        columns = [*(series.slice(start, rows) for series in kept), *answers]
        frame = pl.DataFrame({str(position): series for position, series in enumerate(columns)})
        yield [*_kept_names(keep, list(piece)), *piece], frame
        start += rows


def _kept(source: Table, name: str) -> pl.Series:
    stored = source.kept.get(name) if isinstance(source, FileTable) else None
    return _from_cells(source.cells(name)) if stored is None else stored


def _kept_names(keep: list[str], results: list[str]) -> list[str]:
    """A name that is taken gets `kept_`."""
    labels: list[str] = []
    for name in keep:
        label = name
        while label in results or label in labels or (label != name and label in keep):
            label = f"kept_{label}"
        labels.append(label)
    return labels


def _write_csv(
    out: BinaryIO, names: list[str], frames: Iterable[pl.DataFrame], separator: str = ",", mark: Mark = "."
) -> str:
    header = pl.Series(names, dtype=pl.String).to_frame().transpose()
    for frame in itertools.chain([header], frames):
        for part in frame.iter_slices(_ROWS_AT_ONCE):
            safe = pl.DataFrame({column.name: _defused(_flat(column)) for column in part})
            # Through a buffer, so that a full disk is Python's error, with its number.
            buffer = io.BytesIO()
            safe.write_csv(buffer, include_header=False, separator=separator, decimal_comma=mark == ",")
            out.write(buffer.getbuffer())
    return _CSV


def _write_workbook(out: BinaryIO, names: list[str], frames: Iterable[pl.DataFrame], *, restore_numbers: bool) -> str:
    """Text is stored as text, so nothing runs as a formula and no code loses its zeros."""
    import xlsxwriter

    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    with xlsxwriter.Workbook(out, options) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [name[:_SHEET_TEXT] for name in names], book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for position, column in enumerate(pl.concat(frames, how="vertical_relaxed")):
            cells = _flat(column).to_list()
            sheet.write_column(1, position, [_for_sheet(cell, restore_numbers) for cell in cells])
    return _XLSX


def _for_sheet(cell: Any, restore_numbers: bool) -> Any:
    """A sheet's own numbers were read as text. An integer with more digits than Excel keeps must become text."""
    if isinstance(cell, str):
        number = to_number(cell) if restore_numbers else None
        is_number = number is not None and math.isfinite(number) and spelling(number) == cell
        if not is_number or (len(cell.lstrip("-")) > _SHEET_DIGITS and "." not in cell):
            return cell[:_SHEET_TEXT]
        return number
    return str(cell) if type(cell) is int and abs(cell) >= 10**_SHEET_DIGITS else cell


def _from_column(column: Column) -> pl.Series:
    if isinstance(column, np.ndarray):
        return pl.Series(np.ascontiguousarray(column), nan_to_null=True)
    if isinstance(column, Coded):
        return _from_cells(column.values).gather(column.codes)
    return _from_cells(as_cells(column))


def _from_cells(cells: list[Any]) -> pl.Series:
    """JSON values in their own type if one holds them all exactly, or else as text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    if kinds and kinds <= {int, float}:
        dtype, limit = (pl.Int64, 2**63) if kinds == {int} else (pl.Float64, EXACT_INTEGERS)
        if all(abs(cell) < limit for cell in cells if type(cell) is int):
            return pl.Series(cells, dtype=dtype)
    return _as_text(cells)


def _as_text(cells: list[Any]) -> pl.Series:
    texts = [cell if cell is None or isinstance(cell, str) else dumps(cell).decode() for cell in cells]
    return pl.Series(texts, dtype=pl.String)


def _flat(series: pl.Series) -> pl.Series:
    """The series in a type that a cell of a CSV or a sheet holds."""
    series = _as_text(cells_from_series(series)) if series.dtype.is_nested() else plain(series)
    return series.fill_nan(None) if series.dtype.is_float() else series


def _defused(series: pl.Series) -> pl.Series:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    if series.dtype != pl.String:
        return series
    risky = series.str.contains(_FORMULA)
    if not risky.any():
        return series
    return ("'" + series).zip_with((risky & ~series.str.contains(_SIGNED_NUMBER)).fill_null(False), series)
