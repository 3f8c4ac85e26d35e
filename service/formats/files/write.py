"""Results as a CSV or an Arrow stream."""

import io
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from models.tables.columns import Coded, Column
from models.tables.table import Table
from service.formats.files.series import cells_from_series, plain
from service.formats.files.table import FileTable
from service.formats.json_text import dumps

_ROWS_AT_ONCE = 200_000
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = r"^ *[+-]([0-9][0-9.,]*|[.,][0-9]+)([eE][+-]?[0-9]+)? *$"


def write_table(out: BinaryIO, media_type: str, source: Table, keep: Sequence[str], results: dict[str, Column]) -> None:
    """Write the `keep` columns of `source`, then `results`. A name that is taken gets `kept_`."""
    is_csv = media_type == "text/csv"
    columns: dict[str, pl.Series] = {}
    for name in dict.fromkeys(keep):
        label = name
        while label in results or label in columns or (label != name and label in keep):
            label = f"kept_{label}"
        stored = source.kept.get(name) if isinstance(source, FileTable) else None
        series = _from_cells(source.cells(name)) if stored is None else stored
        columns[label] = _for_csv(series) if is_csv else series
    columns |= {name: _from_column(column, is_csv) for name, column in results.items()}
    if is_csv:
        _write_csv(out, columns)
    else:
        frame = pl.DataFrame({name: series.rename(name) for name, series in columns.items()})
        frame.columns = list(columns)
        frame.write_ipc_stream(out, compat_level=pl.CompatLevel.oldest())


def _write_csv(out: BinaryIO, columns: dict[str, pl.Series]) -> None:
    header = _for_csv(pl.Series(list(columns), dtype=pl.String)).to_frame().transpose()
    frame = pl.DataFrame({str(position): series for position, series in enumerate(columns.values())})
    for part in (header, *frame.iter_slices(_ROWS_AT_ONCE)):
        # Through a buffer, so that a full disk is Python's error, with its number.
        buffer = io.BytesIO()
        part.write_csv(buffer, include_header=False)
        out.write(buffer.getbuffer())


def _from_column(column: Column, is_csv: bool) -> pl.Series:
    if isinstance(column, np.ndarray):
        return pl.Series(np.ascontiguousarray(column), nan_to_null=True)
    series = _from_cells(column.values if isinstance(column, Coded) else column)
    series = _for_csv(series) if is_csv else series
    return series.gather(column.codes) if isinstance(column, Coded) else series


def _from_cells(cells: list[Any]) -> pl.Series:
    """JSON values in their own type if one holds them all exactly, or else as text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    if kinds and kinds <= {int, float}:
        dtype, limit = (pl.Int64, 2**63) if kinds == {int} else (pl.Float64, 2**53)
        if all(abs(cell) < limit for cell in cells if type(cell) is int):
            return pl.Series(cells, dtype=dtype)
    return _as_text(cells)


def _as_text(cells: list[Any]) -> pl.Series:
    texts = [cell if cell is None or isinstance(cell, str) else dumps(cell).decode() for cell in cells]
    return pl.Series(texts, dtype=pl.String)


def _for_csv(series: pl.Series) -> pl.Series:
    """The series in a type that CSV holds, with an apostrophe before text that would run as a formula."""
    series = _as_text(cells_from_series(series)) if series.dtype.is_nested() else plain(series)
    if series.dtype != pl.String:
        return series.fill_nan(None) if series.dtype.is_float() else series
    risky = series.str.contains(_FORMULA)
    if not risky.any():
        return series
    return ("'" + series).zip_with((risky & ~series.str.contains(_SIGNED_NUMBER)).fill_null(False), series)
