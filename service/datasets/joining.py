"""One column from its pieces, whose types may differ from file to file."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from models.errors import over_limit, quote, size_text
from models.tables.columns import Coded, Column, as_coded
from models.tables.series import EXACT_INTEGERS

_DISTINCT_CELL_BYTES = 250  # A Python string, and its places in a dictionary and a list.


def join(name: str, pieces: Iterator[Column], memory: int) -> Column:
    arrays: list[np.ndarray] = []
    for piece in pieces:
        if not isinstance(piece, np.ndarray):
            return _coded(name, itertools.chain(arrays, [piece], pieces), memory)
        arrays.append(piece)
    if len(arrays) == 1:
        return arrays[0]
    integers = [array for array in arrays if array.dtype.kind == "i"]
    if len(integers) < len(arrays) and any((np.abs(array) >= EXACT_INTEGERS).any() for array in integers):
        return _coded(name, arrays, memory)
    return np.concatenate(arrays)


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
