"""Results as a CSV or an Arrow stream."""

import io
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from models.tables.columns import Coded, Column
from models.tables.series import cells_from_series, plain
from models.tables.table import Table
from service.formats.files.table import FileTable
from service.formats.json_text import dumps

_ROWS_AT_ONCE = 200_000
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = r"^ *[+-]([0-9][0-9.,]*|[.,][0-9]+)([eE][+-]?[0-9]+)? *$"


def write_table(
    out: BinaryIO,
    media_type: str,
    source: Table,
    keep: Sequence[str],
    results: Iterable[dict[str, Column]] | dict[str, Column],
    spreadsheet: bool = False,
) -> str:
    """Write the `keep` columns of `source`, then `results`, which come in pieces of rows. Gives the content type."""
    is_csv = media_type == "text/csv"
    kept = {name: _kept(source, name, is_csv) for name in keep}
    frames, start = [], 0
    for number, piece in enumerate([results] if isinstance(results, dict) else results):
        answers = [_from_column(column, is_csv) for column in piece.values()]
        rows = len(answers[0]) if answers else source.rows
        columns = [*(series.slice(start, rows) for series in kept.values()), *answers]
        frame = pl.DataFrame({str(position): series for position, series in enumerate(columns)})
        names = [*_kept_names(list(kept), list(piece)), *piece]
        if is_csv:
            _write_csv(out, frame, None if number else names)
        else:
            frame.columns = names
            frames.append(frame)
        start += rows
    if is_csv:
        return "text/csv; charset=utf-8"
    pl.concat(frames, how="vertical_relaxed").write_ipc_stream(out, compat_level=pl.CompatLevel.oldest())
    return media_type


def _kept(source: Table, name: str, is_csv: bool) -> pl.Series:
    stored = source.kept.get(name) if isinstance(source, FileTable) else None
    series = _from_cells(source.cells(name)) if stored is None else stored
    return _for_csv(series) if is_csv else series


def _kept_names(keep: list[str], results: list[str]) -> list[str]:
    """A name that is taken gets `kept_`."""
    labels: list[str] = []
    for name in keep:
        label = name
        while label in results or label in labels or (label != name and label in keep):
            label = f"kept_{label}"
        labels.append(label)
    return labels


def _write_csv(out: BinaryIO, frame: pl.DataFrame, names: list[str] | None) -> None:
    header = [] if names is None else [_for_csv(pl.Series(names, dtype=pl.String)).to_frame().transpose()]
    for part in (*header, *frame.iter_slices(_ROWS_AT_ONCE)):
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
