"""A polars Series as one of our columns."""

import math
from typing import Any

import numpy as np
import polars as pl

from models.arrays import Ints
from models.tables.columns import Coded, Column

EXACT_INTEGERS = 2**53
"""From here up a float64 cannot hold every integer."""


def column_from_series(series: pl.Series) -> Column:
    """Numbers as an array, without a copy where possible; anything else as its distinct cells."""
    series = plain(series)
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
        return without_midnight(series.dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{zone}"))
    if dtype.is_temporal():
        return series.dt.to_string("%H:%M:%S%.f" if dtype == pl.Time else "iso")
    try:
        return series.cast(pl.String)
    except pl.exceptions.ComputeError:
        return series.bin.encode("hex")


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
