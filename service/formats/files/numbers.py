"""Numbers as people write them: with a decimal point or comma, and with or without grouped thousands."""

from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from models.arrays import Floats
from models.tables.cells import GAP_WORDS, NUMBER_GAP_WORDS
from models.tables.series import EXACT_INTEGERS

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
_USUAL_GAPS = ["", *(word for word in GAP_WORDS if word != "NaN")]
"""Those that a cast refuses."""

_MEANINGFUL = {*_GAPS, "inf", "infinity", "true", "false"}
_SPACES = " \u00a0\u202f\u2009'’"


def _pattern(mark: Mark, group: Mark) -> str:
    lakhs = r"|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(([{group}][0-9]{{3}})+|([{_SPACES}][0-9]{{3}})+){lakhs}"
    return rf"^[+\-−]?((({whole})([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9]+)?|(?i:inf|infinity))$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def is_gap_word(cells: pl.Series) -> pl.Series:
    """Which stripped cells are missing in a number column."""
    return cells.str.to_lowercase().is_in(_GAPS).fill_null(True)


def is_plain_word(cell: str) -> bool:
    """Whether a cell is text that no rule would change. Asking is far quicker than running the rules."""
    return cell[:1].isalpha() and cell[-1] != " " and cell.isprintable() and cell.lower() not in _MEANINGFUL


def parse(cells: pl.Series, mark: Mark) -> pl.Series:
    """Stripped cells as numbers, null where they are not."""
    cell = pl.first()
    bare = cell.str.replace_all(f"[{',' if mark == '.' else '.'}{_SPACES}]", "")
    number = bare.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
    return cells.to_frame().select(pl.when(cell.str.contains(_PATTERNS[mark])).then(number)).to_series()


def proven_marks(frame: pl.DataFrame) -> set[Mark]:
    """The decimal marks that some column cannot be read without."""
    if not frame.width:
        return set()
    cell = pl.col("value")
    fits = {mark: cell.str.strip_chars().str.contains(_PATTERNS[mark]).all() for mark in MARKS}
    marked = frame.lazy().unpivot().filter(cell.str.contains("[.,]"))
    columns = marked.group_by("variable").agg(point=fits["."], comma=fits[","]).collect()
    return {"." if point else "," for _, point, comma in columns.iter_rows() if point != comma}


def quick_numbers(frame: pl.DataFrame, mark: Mark | None) -> dict[str, Floats]:
    """Those columns that hold only numbers written with `mark` (None: with neither), and gaps.

    A column with a code or an integer that a float would round is left out.
    """
    floats = {column.name: column.to_numpy() for column in frame if column.dtype == pl.Float64}
    words = [c.name for c in frame if c.dtype == pl.String and len(c) and is_plain_word(c[0] or "")]
    if len(floats) + len(words) == frame.width:
        return floats
    frame, cell = frame.drop(*floats, *words), pl.all()
    if mark != ".":
        foreign = cell.str.contains(".", literal=True)
        cell = pl.when(~foreign).then(cell.str.replace(",", ".", literal=True) if mark else cell)
    casts = frame.select(cell.cast(pl.Float64, strict=False))
    refused = {key: casts[key].null_count() - frame[key].null_count() for key in frame.columns}
    gaps = _each(frame, [key for key in refused if refused[key]], pl.all().is_in(_USUAL_GAPS).sum())
    found = {}
    for cast in casts:
        key, numbers = cast.name, cast.to_numpy()
        if refused[key] > gaps.get(key, 0):
            rows = (cast.is_null() & frame[key].is_not_null()).arg_true()
            rest = frame[key].gather(rows)
            # A few cells show a column of text sooner than all of them.
            if _careful(rest.head(3), mark) is None or (mended := _careful(rest, mark)) is None:
                continue
            numbers = numbers.copy()
            numbers[rows.to_numpy()] = mended
        found[key] = numbers
    lossy = _lossy(frame, found)
    return floats | {key: numbers for key, numbers in found.items() if key not in lossy}


def _each(frame: pl.DataFrame, keys: list[str], summary: pl.Expr) -> dict[str, int]:
    """One figure for each of some columns. A single query costs far less than one for each."""
    return frame.lazy().select(keys).select(summary).collect(engine="in-memory").row(0, named=True) if keys else {}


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


def _lossy(frame: pl.DataFrame, found: dict[str, Floats]) -> set[str]:
    """The columns in which a cell has a leading zero, or more digits than its float."""
    cell = pl.all()
    whole = [key for key, numbers in found.items() if (numbers == np.floor(numbers)).any()]
    large = [key for key in whole if (np.abs(found[key]) >= EXACT_INTEGERS).any()]
    # In text order, only what starts with 0 and a digit lies between these.
    padded = [key for key, any_ in _each(frame, whole, ((cell >= "00") & (cell < "0:")).any()).items() if any_]
    codes = _each(frame, padded, cell.str.contains(CODE).any())
    long = _each(frame, large, cell.str.strip_chars().str.contains(LONG_INTEGER).any())
    return {key for key, is_lossy in (*codes.items(), *long.items()) if is_lossy}
