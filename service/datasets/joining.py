"""One column from its pieces, whose types may differ from file to file."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from models.errors import over_limit, quote, size_text
from models.tables.cells import EXACT_INTEGERS
from models.tables.columns import Coded, Column, as_coded
from models.tables.series import SeriesColumn

_DISTINCT_CELL_BYTES = 250  # A Python string, and its places in a dictionary and a list.


def join(name: str, pieces: Iterator[Column], memory: int) -> Column:
    first = next(pieces, None)
    if first is None:
        return []
    if _are_dates(first):
        dates = [first, *pieces]
        series = [piece.series for piece in dates if isinstance(piece, SeriesColumn)]
        if len(series) == len(dates) and len({each.dtype for each in series}) == 1:
            return SeriesColumn(pl.concat(series))
        return _coded(name, dates, memory)
    arrays: list[np.ndarray] = []
    for piece in itertools.chain([first], pieces):
        if not isinstance(piece, np.ndarray):
            return _coded(name, itertools.chain(arrays, [piece], pieces), memory)
        arrays.append(piece)
    if len(arrays) == 1:
        return arrays[0]
    integers = [array for array in arrays if array.dtype.kind == "i"]
    if len(integers) < len(arrays) and any((np.abs(array) >= EXACT_INTEGERS).any() for array in integers):
        return _coded(name, arrays, memory)
    return np.concatenate(arrays)


def _are_dates(piece: Column) -> bool:
    """Stored dates stay as they are: as text, a column of distinct times would take thirty times the room."""
    return isinstance(piece, SeriesColumn) and piece.series.dtype.is_temporal()


def _coded(name: str, pieces: Iterable[Column], memory: int) -> Coded:
    positions: dict[Any, int] = {}
    values: list[Any] = []
    codes = []
    for piece in map(as_coded, pieces):
        places = np.empty(len(piece.values), np.int32)
        for index, cell in enumerate(piece.values):
            # Lists cannot be keys, and to a dictionary true is 1.
            key = (repr(cell),) if isinstance(cell, bool | list | dict) else cell
            places[index] = place = positions.setdefault(key, len(values))
            if place == len(values):
                values.append(cell)
        if len(values) * _DISTINCT_CELL_BYTES > memory // 2:
            what = f"{quote(name)} has at least {len(values):,} distinct values, too many to hold"
            raise over_limit(what, size_text(memory), "fit_memory", "List it in 'exclude', or store it as numbers.")
        codes.append(places[piece.codes])
    return Coded(values, np.concatenate(codes))
