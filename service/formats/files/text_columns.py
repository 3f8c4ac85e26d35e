"""A column of text cells as the cells that JSON would have given."""

import contextlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from models.arrays import Ints
from models.errors import InvalidInputError, Problem, invalid_cells, quote
from models.tables.columns import Coded, Column, as_coded
from models.tables.series import factorize
from service.formats.files.numbers import (
    CODE,
    EITHER_WAY,
    LONG_INTEGER,
    MARKS,
    QUOTED_NA,
    Mark,
    is_gap_word,
    is_plain_word,
    parse,
)

_BOOLEANS = {"true": True, "false": False}
_STRAY_SHARE = 0.2
_FEW = 1_000
_ACCOUNTING = r"^\(([0-9][^()]*)\)$|^([0-9][^-]*)-$"


@dataclass(frozen=True)
class Reading:
    """How to read one column."""

    name: str
    is_number: bool
    is_category: bool
    na_is_gap: bool
    mark: Mark | None
    """The file's decimal mark, for a column that does not show its own."""
    may_group_with_points: bool
    """Whether a lone 1.234 could be a thousand and more where no mark is known."""
    typed: bool
    """Whether the file stored real numbers, so that 1.234 is never grouped."""


def column_from_text(series: pl.Series, reading: Reading) -> Column:
    """Booleans, numbers, numbers with stray words, or text."""
    spelt, codes = factorize(series)
    if 0 < len(spelt) <= _FEW and not reading.is_number and all(cell and is_plain_word(cell) for cell in spelt):
        return Coded(spelt.to_list(), codes)
    cells = spelt.str.strip_chars().str.strip_chars("\0").str.replace_all("\r\n", "\n", literal=True)
    blank = (cells == "") | (cells == "NA") if reading.na_is_gap else cells == ""
    cells = _unmarked(cells.set(blank.fill_null(False), None))
    gaps = is_gap_word(cells)
    truths = cells.str.to_lowercase().is_in(list(_BOOLEANS))
    if truths.any() and (truths | gaps).all():
        return _coded([cell and _BOOLEANS.get(cell.lower(), cell) for cell in cells.to_list()], codes)
    if reading.is_category:
        return _coded(_levels(cells.to_list()), codes)
    if reading.is_number or not cells.str.contains(CODE).any():
        numbers = _numbers(cells, gaps, codes, reading)
        if numbers is not None:
            return numbers
    if len(cells) > 10_000 and (cells == spelt).all() and cells.null_count() == spelt.null_count():
        return Coded(cells.to_list(), codes)
    return _coded(cells.to_list(), codes)


def untouched(series: pl.Series) -> pl.Series:
    """A `keep` column: its text, or integers where they would be written the same."""
    integers = series.cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.String).eq_missing(series).all() else _unmarked(series)


def _unmarked(cells: pl.Series) -> pl.Series:
    return cells.set((cells == QUOTED_NA).fill_null(False), "NA")


def _coded(values: list[Any], codes: Ints) -> Coded:
    """Cells that have become the same share a code."""
    merged = as_coded(values)
    return Coded(merged.values, codes if len(merged.values) == len(values) else merged.codes[codes])


def _levels(cells: list[str | None]) -> list[Any]:
    """A category's cells as numbers if that loses no spelling."""
    with contextlib.suppress(ValueError):
        numbers = [None if cell is None else float(cell) if "." in cell else int(cell) for cell in cells]
        if all(cell in (None, repr(number)) for cell, number in zip(cells, numbers, strict=True)):
            return numbers
    return cells


def _numbers(cells: pl.Series, gaps: pl.Series, codes: Ints, reading: Reading) -> Column | None:
    """The column as numbers, with any stray words left as they are; None if it is text."""
    if not reading.is_number and not (gaps.all() or cells.str.contains(r"^[^\pL]*[0-9]").any()):
        return None
    parsed = {mark: parse(cells, mark) for mark in MARKS}
    words = parsed["."].is_null() & parsed[","].is_null() & ~gaps
    if words.any() and not (words | gaps).all() and cells.filter(words).str.contains(_ACCOUNTING).all():
        cells = cells.str.replace(_ACCOUNTING, "-${1}${2}").zip_with(words, cells)
        parsed = {mark: parse(cells, mark) for mark in MARKS}
        words = parsed["."].is_null() & parsed[","].is_null() & ~gaps
    if not reading.is_number and words.to_numpy()[codes].sum() > _STRAY_SHARE * len(codes):
        return None
    numbers = parsed[_mark(cells, parsed, codes, reading)].to_numpy()
    verbatim = (words | cells.str.contains(LONG_INTEGER)).fill_null(False)
    if not verbatim.any():
        return numbers[codes]
    values: list[Any] = [
        None if math.isnan(number) else int(number) if number.is_integer() else number for number in numbers.tolist()
    ]
    for position, cell in zip(verbatim.arg_true(), cells.filter(verbatim), strict=True):
        values[position] = cell if values[position] is None else int(cell)
    return _coded(values, codes)


def _mark(cells: pl.Series, parsed: dict[Mark, pl.Series], codes: Ints, reading: Reading) -> Mark:
    """The column's own decimal mark, or else the file's."""
    either = cells.str.contains(EITHER_WAY).fill_null(False)
    pointed = either & cells.str.contains(".", literal=True).fill_null(False)
    point = parsed["."].is_not_null() & parsed[","].is_null()
    comma = parsed[","].is_not_null() & parsed["."].is_null()
    if reading.typed:
        point |= pointed
    if point.any() and comma.any():
        rare, usual = sorted((comma, point), key=pl.Series.sum)
        fault = f"has another decimal mark than {quote(cells.filter(usual)[0])}."
        raise _refusal(cells, rare, codes, reading.name, fault)
    if point.any() or comma.any():
        return "." if point.any() else ","
    unclear = either if reading.may_group_with_points else either & ~pointed
    if reading.mark is None and unclear.any():
        fault = "could have decimals or grouped thousands, and nothing in the file shows which."
        raise _refusal(cells, unclear, codes, reading.name, fault)
    return reading.mark or "."


def _refusal(cells: pl.Series, faulty: pl.Series, codes: Ints, name: str, fault: str) -> InvalidInputError:
    row = int(np.argmax(faulty.to_numpy()[codes]))
    problem = Problem(row=row, column=name, message=f"{quote(cells[int(codes[row])])} {fault}")
    remedy = (
        "Write the numbers with decimal points and no thousands separators in a comma-separated file,"
        " or list the column in 'categorical'."
    )
    return invalid_cells([problem], 1, remedy)
