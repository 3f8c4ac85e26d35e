"""A polars Series as one of our columns, with short cuts that read the usual cells of a long one at once.

The server's own process never imports this: polars is slow to load, and only children read files.
"""

import functools
import math
import os
from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from models.arrays import Bools, Floats, Ints
from models.tables.cells import EXACT_INTEGERS
from models.tables.columns import Coded, Column, Packed, sample
from models.tables.dates import LAST_SHORT_YEAR, ORDERS, Order, format_of
from models.tables.float32 import with_same_digits
from models.tables.numbers import OTHER_MARK, PERCENT, SPACERS, Marks, Notation, digits_pattern, is_unit

_MICROSECONDS_A_DAY = 86_400_000_000
_MOST_FORMATS = 3
_FIRST_CELLS = 20
_EPOCH = date(1970, 1, 1)
_YEAR_1000 = (date(1000, 1, 1) - _EPOCH).days  # polars would take 24 for a year of four digits.
_AFTER_SHORT_YEARS = (date(LAST_SHORT_YEAR + 1, 1, 1) - _EPOCH).days
_CENTURY = 36_525  # The days from any date in 1930 to 1969 to the same a hundred years on.

# Otherwise polars refuses a whole file for one column whose zone is an offset, such as +05:30. See `_known_zone`.
os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"


@dataclass(eq=False)
class SeriesColumn(Packed):
    """Text, or stored dates and times, which count as their ISO text."""

    series: pl.Series
    marks: Marks | None = None

    def __len__(self) -> int:
        return len(self.series)

    @functools.cached_property
    def _factors(self) -> tuple[pl.Series, Ints]:
        return factorize(self.series)

    @functools.cached_property
    def _coded(self) -> Coded:
        distinct, codes = self._factors
        return Coded(plain(distinct).to_list(), codes)

    def coded(self) -> Coded:
        return self._coded

    def take(self, rows: Ints) -> "SeriesColumn":
        return SeriesColumn(self.series.gather(rows), self.marks)

    def cells(self) -> list[Any]:
        return plain(self.series).to_list()

    def matching(self, pattern: str) -> Bools:
        return plain(self.series).str.contains(pattern).fill_null(False).to_numpy()

    def usual_numbers(self, notation: Notation) -> Floats:
        if self.series.dtype != pl.String:
            return np.full(len(self), np.nan)
        typical = "".join(cell.strip().removesuffix(notation.sign).strip() for cell in sample(self) if cell)
        groupers = [mark for mark in OTHER_MARK[notation.mark] + SPACERS if mark in typical]
        if notation.sign or groupers or (notation.points_group and self.series.str.contains(".", literal=True).any()):
            return _amounts(self.series, notation, groupers)
        texts = _stripped(self.series)
        return _floats(texts if notation.mark == "." else texts.str.replace(",", ".", literal=True))

    def usual_days(self, order: Order | None) -> Floats:
        if self.series.dtype != pl.String:
            return _floats(self.series.dt.epoch("us")) / _MICROSECONDS_A_DAY
        formats = Counter(_sure_format(cell.strip(), order) for cell in sample(self) if cell)
        layouts = [layout for layout, _ in formats.most_common(_MOST_FORMATS) if layout]
        # Whole days repeat, so each is read once.
        texts, rows = (self.series, slice(None)) if "%M" in "".join(layouts) else self._factors
        texts, days = _stripped(texts), np.full(len(texts), np.nan)
        for layout in layouts:
            np.fmax(days, _days(texts, layout), out=days)
        return days[rows]


def pack(texts: list[str | None]) -> SeriesColumn:
    return SeriesColumn(pl.Series("cell", texts, pl.String))


def _stripped(texts: pl.Series) -> pl.Series:
    """Without their spaces, if the first cells have any."""
    is_spaced = any(cell != cell.strip() for cell in texts.head(_FIRST_CELLS) if cell)
    return texts.str.strip_chars(" ") if is_spaced else texts


def _floats(series: pl.Series) -> Floats:
    return series.cast(pl.Float64, strict=False).to_numpy(writable=True)


def _amounts(cells: pl.Series, notation: Notation, groupers: list[str]) -> Floats:
    """Cells such as -1,234.5, $12, ($12) and 12 kg as numbers. Only `groupers` are expected between thousands."""
    digits, sign = digits_pattern(notation.mark), pl.escape_regex(notation.sign)
    forms = [f"-?{digits}", rf"\({digits}\)"]
    if is_unit(notation.sign):
        forms.append(f"-?{digits} {sign}")
        text = cells.str.strip_suffix(f" {notation.sign}").str.strip_chars(" -()")
    else:
        signed = f"(?:{sign} ?{digits}|{digits}[ \u00a0]?{sign})"
        forms += [f"-?{signed}", rf"\({signed}\)", f"{sign} ?-{digits}"] if sign else []
        text = cells.str.strip_chars(f" \u00a0-(){notation.sign}")
    is_usual = cells.str.contains(f"^ *(?:{'|'.join(forms)}) *$")
    if notation.mark == "," and not (notation.points_group and "." in groupers):
        is_usual &= ~cells.str.contains(".", literal=True)

    for grouper in groupers:
        text = text.str.replace_all(grouper, "", literal=True)
    if notation.mark == ",":
        text = text.str.replace(",", ".", literal=True)
    if notation.sign == PERCENT:
        text = (text + "e-2").zip_with(cells.str.contains(PERCENT, literal=True).fill_null(False), text)
    numbers = _floats(text)
    numbers[~is_usual.fill_null(False).to_numpy()] = np.nan
    is_negative = cells.str.contains("[-(]").fill_null(False).to_numpy()
    return np.negative(numbers, out=numbers, where=is_negative)


def _sure_format(text: str, order: Order | None) -> str | None:
    """A cell's format, unless that hangs on an order which is not known."""
    formats = {format_of(text, each) for each in ([order] if order else ORDERS)}
    return formats.pop() if len(formats) == 1 else None


def _days(texts: pl.Series, layout: str) -> Floats:
    """Cells in one of `strptime`'s formats as days since 1970."""
    in_polars = layout.replace(".%f", "%.f").replace("%z", "%#z")
    microseconds = _floats(texts.str.to_datetime(in_polars, time_unit="us", strict=False, cache=False).dt.epoch("us"))
    if "%y" in layout:
        microseconds[microseconds >= _AFTER_SHORT_YEARS * _MICROSECONDS_A_DAY] -= _CENTURY * _MICROSECONDS_A_DAY
    days = microseconds / _MICROSECONDS_A_DAY
    return np.where(days < _YEAR_1000, np.nan, days)


def column_from_series(series: pl.Series) -> Column:
    """Stored numbers as an array, without a copy where possible; anything else as its cells."""
    if series.dtype in (pl.Date, pl.Datetime):
        return SeriesColumn(_known_zone(series.rename("cell")))
    series = plain(series)
    if series.dtype == pl.String:
        return SeriesColumn(series)
    if series.dtype == pl.Float64:
        return series.to_numpy()
    if series.dtype.is_integer():
        if series.null_count() == 0 and series.dtype not in (pl.UInt64, pl.Int128, pl.UInt128):
            return series.cast(pl.Int64).to_numpy()
        floats = series.cast(pl.Float64)
        if not (floats.abs() >= EXACT_INTEGERS).any():
            return floats.to_numpy()
    if series.dtype.is_nested():
        return Coded(cells_from_series(series), np.arange(len(series), dtype=np.int32))
    distinct, codes = factorize(series)
    return Coded(distinct.to_list(), codes)


def cells_from_series(series: pl.Series) -> list[Any]:
    """Every cell as a JSON value."""
    series = plain(series)
    if series.dtype == pl.Float64:
        series = series.set(~series.is_finite().fill_null(True), None)
    cells = series.to_list()
    return list(map(_json_value, cells)) if series.dtype.is_nested() else cells


def factorize(series: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct cells, null among them, in order of appearance, and each row's position in them."""
    distinct = series.unique(maintain_order=True)
    if series.dtype == pl.String and len(distinct) <= 10_000:
        # Casting to an Enum is several times faster than the join below.
        codes = series.cast(pl.Enum(distinct.drop_nulls())).to_physical().cast(pl.Int32)
        if distinct.has_nulls():
            gap = distinct.is_null().arg_true()[0]
            codes = (codes + (codes >= gap).cast(pl.Int32)).fill_null(gap)
        return distinct, codes.to_numpy()
    if len(distinct) == len(series):
        return distinct, np.arange(len(series), dtype=np.int32)
    positions = distinct.to_frame("cell").with_row_index("code")
    found = series.to_frame("cell").join(positions, "cell", "left", nulls_equal=True, maintain_order="left")
    return distinct, found["code"].cast(pl.Int32).to_numpy()


def _by_its_digits(series: pl.Series) -> pl.Series:
    """By way of text, so that a stored 0.1 is 0.1 as it is in a CSV."""
    return series.cast(pl.String).cast(pl.Float64)


def plain(series: pl.Series) -> pl.Series:
    """The series in a type that JSON has: float64, an integer, boolean, text, or a nested one."""
    # polars would take a name such as ^a$ for a pattern.
    series, dtype = series.rename("cell"), series.dtype
    if isinstance(dtype, pl.BaseExtension):
        return plain(series.ext.storage())
    if dtype in (pl.Float64, pl.String, pl.Boolean) or dtype.is_integer() or dtype.is_nested():
        return series
    if dtype == pl.Null:
        return series.cast(pl.Float64)
    if isinstance(dtype, pl.Decimal) and dtype.scale == 0:
        return series.cast(pl.Int128)
    if dtype == pl.Float32:
        doubles = pl.Series("cell", with_same_digits(series.to_numpy()))
        rest = doubles.is_nan().arg_true()
        return doubles.scatter(rest, _by_its_digits(series.gather(rest)))
    if dtype.is_numeric():
        return _by_its_digits(series)
    if isinstance(dtype, pl.Datetime):
        zone = "%:z" if dtype.time_zone else ""
        return without_midnight(_known_zone(series).dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{zone}"))
    if dtype.is_temporal():
        return series.dt.to_string("%H:%M:%S%.f" if dtype == pl.Time else "iso")
    try:
        return series.cast(pl.String)
    except pl.exceptions.ComputeError:
        return series.bin.encode("hex")


def _known_zone(series: pl.Series) -> pl.Series:
    """The same instants, in UTC if their zone is an offset, with which polars cannot work."""
    dtype = series.dtype
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
        return series.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
    return series


def without_midnight(stamps: pl.Series) -> pl.Series:
    """Dates as dates: Excel and pandas store them with a time of day."""
    return stamps.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")


def _json_value(cell: Any) -> Any:
    if isinstance(cell, list):
        return list(map(_json_value, cell))
    if isinstance(cell, dict):
        return {str(key): _json_value(value) for key, value in cell.items()}
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    return cell if cell is None or isinstance(cell, str | int) else str(cell)
