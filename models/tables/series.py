"""A polars Series as one of our columns, with short cuts that read the usual cells of a long one at once.

The server's own process never imports this: polars is slow to load, and only children read files.
"""

import functools
import math
import os
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from models.arrays import Bools, Floats, Ints
from models.tables.cells import EXACT_INTEGERS
from models.tables.columns import Coded, Column, Packed, sample
from models.tables.dates import LAST_SHORT_YEAR, ORDERS, Order, format_of
from models.tables.numbers import OTHER_MARK, PERCENT, SPACERS, Marks, Notation, digits_pattern, is_unit

_MICROSECONDS_A_DAY = 86_400_000_000
_MOST_FORMATS = 3
_YEAR_1000 = -354_285  # In days. polars takes 24 for a year of four digits.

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
    def _coded(self) -> Coded:
        distinct, codes = factorize(self.series)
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
        if not notation.sign and notation.mark == "." and not self.series.str.contains(",", literal=True).any():
            return self._evaluate(pl.first().str.strip_chars(" ").cast(pl.Float64, strict=False))
        return self._evaluate(_amounts(notation))

    def usual_days(self, order: Order | None) -> Floats:
        if self.series.dtype != pl.String:
            return self._evaluate(pl.first().dt.epoch("us")) / _MICROSECONDS_A_DAY
        texts = [cell for cell in sample(self) if cell]
        formats = Counter(_sure_format(text, order) for text in texts)
        days = np.full(len(self), np.nan)
        for layout, _ in formats.most_common(_MOST_FORMATS):
            if layout:
                days = np.fmax(days, self._evaluate(_microseconds(layout)) / _MICROSECONDS_A_DAY)
        days[days < _YEAR_1000] = np.nan
        return days

    def _evaluate(self, numbers: pl.Expr) -> Floats:
        return self.series.to_frame().select(numbers.cast(pl.Float64)).to_series().to_numpy(writable=True)


def pack(texts: list[str | None]) -> SeriesColumn:
    return SeriesColumn(pl.Series("cell", texts, pl.String))


def _amounts(notation: Notation) -> pl.Expr:
    """Cells such as -1,234.5, $12, ($12) and 12 kg as numbers."""
    digits, sign = digits_pattern(notation.mark), pl.escape_regex(notation.sign)
    forms = [f"-?{digits}", rf"\({digits}\)"]
    if is_unit(notation.sign):
        forms.append(f"-?{digits} {sign}")
    elif sign:
        signed = f"(?:{sign} ?{digits}|{digits}[ \u00a0]?{sign})"
        forms += [f"-?{signed}", rf"\({signed}\)", f"{sign} ?-{digits}"]
    changes = dict.fromkeys([OTHER_MARK[notation.mark], ")", *SPACERS], "") | {"(": "-", notation.mark: "."}
    if notation.sign:
        changes[notation.sign] = "e-2" if notation.sign == PERCENT else ""
    is_usual = pl.first().str.contains(f"^ *(?:{'|'.join(forms)}) *$")
    if notation.mark == "," and not notation.points_group:
        is_usual &= ~pl.first().str.contains(".", literal=True)
    return pl.when(is_usual).then(pl.first().str.replace_many(changes).cast(pl.Float64, strict=False))


def _sure_format(text: str, order: Order | None) -> str | None:
    """A cell's format, unless that hangs on an order which is not known."""
    formats = {format_of(text, each) for each in ([order] if order else ORDERS)}
    return formats.pop() if len(formats) == 1 else None


def _microseconds(layout: str) -> pl.Expr:
    """Cells in one of `strptime`'s formats as time since 1970."""
    in_polars = layout.replace(".%f", "%.f").replace("%z", "%#z")
    moment = pl.first().str.to_datetime(in_polars, time_unit="us", strict=False, cache="%M" not in layout)
    if "%y" in layout:
        moment = pl.when(moment.dt.year() > LAST_SHORT_YEAR).then(moment.dt.offset_by("-100y")).otherwise(moment)
    return moment.dt.epoch("us")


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
    if dtype.is_numeric():
        # By way of the shortest digits, so that a float32 0.1 is 0.1 as it is in a CSV.
        return series.cast(pl.String).cast(pl.Float64)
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
