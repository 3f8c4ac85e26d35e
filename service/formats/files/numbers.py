"""Numbers as people write them: with a decimal point or comma, and with or without grouped thousands."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from models.arrays import Floats
from models.data.cells import NUMBER_GAP_WORDS
from service.formats.files.series import EXACT_INTEGERS

Mark: TypeAlias = Literal[".", ","]
"""The decimal mark. The other one may group thousands."""

MARKS: tuple[Mark, Mark] = (".", ",")
QUOTED_NA = "\ue000NA"
"""Stands in for an NA that was in quotes, which R writes for the text and not for a gap."""

CODE = r"^0[0-9]+$"
LONG_INTEGER = r"^[+-]?[0-9]{16,300}$"
EITHER_WAY = r"^[+\-−]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
"""A number such as 1.234 or 1,234, whose value depends on the mark."""

_GAPS = sorted({*NUMBER_GAP_WORDS, QUOTED_NA.lower()})
_SPACES = " \u00a0\u202f\u2009'’"


def _pattern(mark: Mark, group: Mark) -> str:
    lakhs = r"|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(([{group}][0-9]{{3}})+|([{_SPACES}][0-9]{{3}})+){lakhs}"
    return rf"^[+\-−]?((({whole})([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9]+)?|(?i:inf|infinity))$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def is_gap_word(cells: pl.Series) -> pl.Series:
    """Which stripped cells are missing in a number column."""
    return cells.str.to_lowercase().is_in(_GAPS).fill_null(True)


def parse(cells: pl.Series, mark: Mark) -> pl.Series:
    """Stripped cells as numbers, null where they are not."""
    cell = pl.first()
    bare = cell.str.replace_all(f"[{',' if mark == '.' else '.'}{_SPACES}]", "")
    number = bare.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
    return cells.to_frame().select(pl.when(cell.str.contains(_PATTERNS[mark])).then(number)).to_series()


def evident_mark(columns: Iterable[pl.Series]) -> Mark | None:
    """The mark that some columns of numbers prove and none contradicts."""
    proven: set[Mark] = set()
    for column in columns:
        cells = column.str.strip_chars()
        marked = cells.filter(cells.str.contains("[.,]"))
        if len(marked):
            point, comma = (marked.str.contains(_PATTERNS[mark]).all() for mark in MARKS)
            if point != comma:
                proven.add("." if point else ",")
    return proven.pop() if len(proven) == 1 else None


def quick_numbers(frame: pl.DataFrame, mark: Mark | None) -> dict[str, Floats]:
    """Those columns that hold only numbers written with `mark` (None: with neither), and gaps.

    A column with a code or an integer that a float would round is left out.
    """
    if not frame.width:
        return {}
    cell = pl.all()
    if mark != ".":
        foreign = cell.str.contains(".", literal=True)
        cell = pl.when(~foreign).then(cell.str.replace(",", ".", literal=True) if mark else cell)
    found = {}
    for cells, cast in zip(frame, frame.select(cell.cast(pl.Float64, strict=False)), strict=True):
        numbers = cast.to_numpy()
        if cast.null_count() > cells.null_count():
            rows = (cast.is_null() & cells.is_not_null()).arg_true()
            rest = cells.gather(rows)
            # A few cells show a column of text sooner than all of them.
            if _careful(rest.head(3), mark) is None or (mended := _careful(rest, mark)) is None:
                continue
            numbers = numbers.copy()
            numbers[rows.to_numpy()] = mended
        if not _loses_digits(cells, numbers):
            found[cells.name] = numbers
    return found


def _careful(cells: pl.Series, mark: Mark | None) -> Floats | None:
    """What a plain cast refused, as numbers if all of it is numbers and gaps."""
    cells = cells.str.strip_chars()
    gaps = is_gap_word(cells)
    if gaps.all():
        return np.full(len(cells), np.nan)
    if mark is None or cells.str.contains(CODE).any():
        return None
    numbers = parse(cells, mark)
    return numbers.to_numpy() if (numbers.is_not_null() | gaps).all() else None


def _loses_digits(cells: pl.Series, numbers: Floats) -> bool:
    """Whether a cell has a leading zero, or more digits than its float."""
    whole = numbers == np.floor(numbers)
    count = np.count_nonzero(whole)
    if not count:
        return False
    if count < len(numbers):
        cells, numbers = cells.filter(pl.Series(whole)), numbers[whole]
    if np.abs(numbers).max() >= EXACT_INTEGERS and cells.str.strip_chars().str.contains(LONG_INTEGER).any():
        return True
    padded = cells.str.starts_with("0") & (cells.str.len_bytes() > 1)
    return padded.any() and cells.filter(padded).str.contains(CODE).any()
