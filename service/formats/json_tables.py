"""The JSON forms of a table: records, one record, columns, split and matrix."""

import contextlib
import functools
import struct
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import chain, starmap
from operator import itemgetter
from typing import Any

import numpy as np

from models.arrays import Floats
from models.errors import InvalidInputError, listing, quote
from models.tables.columns import Column
from models.tables.table import ColumnTable, MatrixTable, Table, clean_name, clean_names

Afford = Callable[[float], None]
"""Is told of work before it is done, in multiplications, and may raise to prevent it."""

COST_OF_A_CELL = 600  # Of reading one that is a Python object, and may be text.
COST_OF_A_NAME = 6_000  # Of cleaning a column's name, and matching it loosely.
_FEW_CELLS = 250  # Looking at so many is quicker than the array operations that would spare it.
# The parser gives all records the same key objects, and a dictionary finds those without comparing their text.
_SHARED_KEYS_FROM_ROWS = 8
_COLUMN_TYPES = {list, np.ndarray}
# An absent key is a gap, so a small body can stand for a vast table. It may stand for so many cells, or so many for
# each that it holds.
_IMPLIED_CELLS = 2_000_000
_IMPLIED_FOR_EACH = 100


def table_from_json(data: Any, features: list[str] | None = None, afford: Afford = lambda cost: None) -> Table:
    """The table that a request's `data` holds. A matrix takes its names from `features`, or x0, x1, ..."""
    if isinstance(data, np.ndarray):
        return MatrixTable(_matrix_names(data.shape[1], features), data)
    if isinstance(data, dict):
        return _from_object(data, afford)
    if not isinstance(data, list):
        raise _bad_form(f"'data' is {quote(data)}")
    kinds = set(map(type, data))
    if kinds <= {dict}:
        return Records(data, afford)
    if kinds.isdisjoint((list, dict)):
        data = [data]
    elif kinds != {list}:
        row = next(row for row, item in enumerate(data) if type(item) is not type(data[0]))
        raise _bad_form(f"Row 0 of 'data' is {quote(data[0])} but row {row} is {quote(data[row])}")
    return Lists(_matrix_names(len(data[0]), features), data)


class _Sparse(Table):
    """A table sent as objects, in which an absent key is a gap. A column is made only when it is asked for."""

    _objects: Collection[dict[str, Any]]

    @functools.cached_property
    def _filled_in(self) -> set[str]:
        return set()

    @functools.cached_property
    def _cells_sent(self) -> int:
        return sum(map(len, self._objects))

    def _allow_for(self, name: str) -> None:
        """Refuse before the gaps take far more memory than the body did."""
        self._filled_in.add(name)
        cells = self.rows * len(self._filled_in)
        if cells > _IMPLIED_CELLS and cells > _IMPLIED_FOR_EACH * self._cells_sent:
            detail = (
                f"'data' has {self.rows:,} rows and {len(self.names):,} columns, but only {self._cells_sent:,} cells."
                " Send a list of records that share their keys, and write null for a gap."
            )
            raise InvalidInputError("sparse_table", detail)


class Records(_Sparse):
    """A list of objects."""

    def __init__(self, records: list[dict[str, Any]], afford: Afford) -> None:
        self._objects = self._records = records
        self.rows, self._afford = len(records), afford

    @functools.cached_property
    def _keys(self) -> dict[str, list[str]]:
        """Each column's keys: rows may differ in the spaces and letter case of a name, unless one row has both."""
        sent = dict.fromkeys(chain.from_iterable(self._records))
        self._afford(len(sent) * COST_OF_A_NAME)
        loose = {key: clean_name(key).casefold() for key in sent}
        distinct: set[str] = set()
        if len(set(loose.values())) < len(loose):
            for keys in set(map(tuple, self._records)):
                distinct.update(name for name, count in Counter(map(loose.__getitem__, keys)).items() if count > 1)
        columns: dict[tuple[str, str], list[str]] = {}
        for key, name in loose.items():
            columns.setdefault((name, key if name in distinct else ""), []).append(key)
        return dict(zip(clean_names([keys[0] for keys in columns.values()]), columns.values(), strict=True))

    @property
    def names(self) -> list[str]:
        return list(self._keys)

    def column(self, name: str) -> Column:
        try:
            return list(map(itemgetter(name), self._records))
        except KeyError:
            keys = self._keys[name]
        self._allow_for(name)
        if len(keys) == 1:
            return [record.get(keys[0]) for record in self._records]
        spellings = set(keys)
        return [next(map(record.get, spellings.intersection(record)), None) for record in self._records]

    def numbers(self, names: Sequence[str]) -> Floats | None:
        if self.rows >= _SHARED_KEYS_FROM_ROWS:
            own_keys = {key: key for key in self._records[0]}
            names = [own_keys.get(name, name) for name in names]
        return _numbers(self._records, names)

    def has(self, names: Sequence[str]) -> bool:
        return bool(self._records) and all(map(self._records[0].__contains__, names))


class Indexed(_Sparse):
    """An object of columns, each an object from a row's label to its cell, as pandas writes by default."""

    def __init__(self, columns: dict[str, dict[str, Any]]) -> None:
        self._columns = dict(zip(clean_names(list(columns)), columns.values(), strict=True))
        self._objects = columns.values()
        self._index = list(dict.fromkeys(chain.from_iterable(self._objects)))
        self.rows = len(self._index)

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def column(self, name: str) -> Column:
        self._allow_for(name)
        return list(map(self._columns[name].get, self._index))


class Lists(Table):
    """A list of rows, each a list of cells. `names` are clean already."""

    def __init__(self, names: list[str], rows: list[list[Any]]) -> None:
        self._names, self._rows, self.rows = names, rows, len(rows)
        if not set(map(len, rows)) <= {len(names)}:
            row = next(row for row, cells in enumerate(rows) if len(cells) != len(names))
            detail = f"Row {row} has {len(rows[row]):,} values, not {len(names):,}. Write null for a gap."
            raise InvalidInputError("uneven_rows", detail)

    @property
    def names(self) -> list[str]:
        return self._names

    def column(self, name: str) -> Column:
        return list(map(itemgetter(self._names.index(name)), self._rows))

    def numbers(self, names: Sequence[str]) -> Floats | None:
        if names == self._names:
            return _matrix(self._rows, len(names))
        positions = {name: position for position, name in enumerate(self._names)}
        return _numbers(self._rows, [positions[name] for name in names]) if self.has(names) else None


def _numbers(rows: list[Any], keys: Sequence[Any]) -> Floats | None:
    picked = map(itemgetter(*keys), rows)
    try:
        return _matrix(list(picked if len(keys) > 1 else zip(picked)), len(keys))
    except KeyError:
        return None


def _matrix(rows: list[Any], width: int) -> Floats | None:
    """Rows of cells as an array, if each cell is a number or null."""
    try:  # Three times as fast as numpy's own conversion, and it refuses text.
        packed = bytearray().join(starmap(_row_packer(width), rows))
    except (struct.error, OverflowError):
        return _matrix_with_gaps(rows)
    matrix: Floats = np.ndarray((len(rows), width), np.float64, packed)
    return None if _has_boolean(rows, matrix) else matrix


@functools.lru_cache(maxsize=64)
def _row_packer(width: int) -> Callable[..., bytes]:
    return struct.Struct(f"{width}d").pack


def _has_boolean(rows: list[Any], matrix: Floats) -> bool:
    """Booleans were packed as 0 and 1, so only the columns with those values need a look."""
    if matrix.size <= _FEW_CELLS:
        return bool in set(map(type, chain.from_iterable(rows)))
    columns = ((matrix == 0) | (matrix == 1)).any(axis=0).nonzero()[0].tolist()
    return any(bool in set(map(type, map(itemgetter(column), rows))) for column in columns)


def _matrix_with_gaps(rows: list[Any]) -> Floats | None:
    with contextlib.suppress(OverflowError):  # An integer beyond any float.
        if set(map(type, chain.from_iterable(rows))) <= {int, float, type(None)}:
            return np.array(rows, np.float64)
    return None


def _from_object(data: dict[str, Any], afford: Afford) -> Table:
    afford(len(data) * COST_OF_A_NAME)
    kinds = set(map(type, data.values()))
    if kinds and kinds <= _COLUMN_TYPES:
        is_split = {"columns", "data"} <= data.keys() <= {"columns", "data", "index"}
        if is_split and set(map(type, data["data"])) <= {list}:
            afford(len(data["columns"]) * COST_OF_A_NAME)
            return Lists(clean_names([str(name) for name in data["columns"]]), data["data"])
        return ColumnTable(list(data), list(data.values()))
    if kinds == {dict}:
        return Indexed(data)
    return Records([data] if data else [], afford)


def _matrix_names(width: int, features: list[str] | None) -> list[str]:
    if features is None:
        return [f"x{position}" for position in range(width)]
    if width != len(features):
        detail = (
            f"Row 0 has {width:,} values but the model has {len(features):,} features: {listing(features)}."
            " Send one value for each, in that order, or send records."
        )
        raise InvalidInputError("wrong_width", detail)
    return features


def _bad_form(fault: str) -> InvalidInputError:
    detail = f"{fault}. Send a list of records, an object of columns, a list of rows, or a file."
    return InvalidInputError("invalid_table", detail)
