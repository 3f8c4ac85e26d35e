"""The JSON forms of a table: records, one record, columns, split and matrix."""

import functools
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from models.arrays import Floats
from models.errors import InvalidInputError, listing, quote
from models.tables.columns import Column
from models.tables.table import ColumnTable, MatrixTable, Table, clean_name, clean_names

_NUMBER_TYPES = {int, float}


def table_from_json(data: Any, features: list[str] | None = None) -> Table:
    """The table that a request's `data` holds. A matrix takes its names from `features`, or x0, x1, ..."""
    if isinstance(data, np.ndarray):
        return MatrixTable(_matrix_names(data.shape[1], features), data)
    if isinstance(data, dict):
        return _from_object(data)
    if not isinstance(data, list):
        raise _bad_form(f"'data' is {quote(data)}")
    kinds = set(map(type, data))
    if kinds <= {dict}:
        return Records(data)
    if kinds.isdisjoint((list, dict)):
        data = [data]
    elif kinds != {list}:
        row = next(row for row, item in enumerate(data) if type(item) is not type(data[0]))
        raise _bad_form(f"Row 0 of 'data' is {quote(data[0])} but row {row} is {quote(data[row])}")
    return Lists(_matrix_names(len(data[0]), features), data)


class Records(Table):
    """A list of objects. A key that a row lacks is a gap."""

    def __init__(self, records: list[dict[str, Any]]) -> None:
        self._records, self.rows = records, len(records)

    @functools.cached_property
    def _keys(self) -> dict[str, list[str]]:
        """Each column's keys: rows may differ in the spaces and letter case of a name."""
        keys = dict.fromkeys(chain.from_iterable(self._records))
        alike: dict[str, list[str]] = {}
        for key in keys:
            alike.setdefault(clean_name(key).casefold(), []).append(key)
        columns = []
        for key in keys:
            group = alike[clean_name(key).casefold()]
            if len(group) == 1 or any(len(record.keys() & group) > 1 for record in self._records):
                columns.append([key])
            elif key == group[0]:
                columns.append(group)
        return dict(zip(clean_names([group[0] for group in columns]), columns, strict=True))

    @property
    def names(self) -> list[str]:
        return list(self._keys)

    def column(self, name: str) -> Column:
        try:
            return list(map(itemgetter(name), self._records))
        except KeyError:
            keys = self._keys[name]
        if len(keys) == 1:
            return [record.get(keys[0]) for record in self._records]
        return [next((record[key] for key in keys if key in record), None) for record in self._records]

    def numbers(self, names: Sequence[str]) -> Floats | None:
        return _numbers(self._records, names)

    def has(self, names: Sequence[str]) -> bool:
        return bool(self._records) and all(map(self._records[0].__contains__, names))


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
            return _matrix(list(chain.from_iterable(self._rows)), len(names))
        positions = {name: position for position, name in enumerate(self._names)}
        return _numbers(self._rows, [positions[name] for name in names]) if self.has(names) else None


def _numbers(rows: list[Any], keys: Sequence[Any]) -> Floats | None:
    try:
        picked = map(itemgetter(*keys), rows)
        return _matrix(list(chain.from_iterable(picked) if len(keys) > 1 else picked), len(keys))
    except KeyError:
        return None


def _matrix(cells: list[Any], width: int) -> Floats | None:
    if not set(map(type, cells)) <= _NUMBER_TYPES:
        return None
    try:
        return np.fromiter(cells, np.float64, len(cells)).reshape(-1, width)
    except OverflowError:
        return None


def _from_object(data: dict[str, Any]) -> Table:
    kinds = set(map(type, data.values()))
    if kinds == {list}:
        is_split = {"columns", "data"} <= data.keys() <= {"columns", "data", "index"}
        if is_split and set(map(type, data["data"])) <= {list}:
            return Lists(clean_names([str(name) for name in data["columns"]]), data["data"])
        return ColumnTable(list(data), list(data.values()))
    if kinds == {dict}:
        index = list(dict.fromkeys(chain.from_iterable(data.values())))
        return ColumnTable(list(data), [list(map(column.get, index)) for column in data.values()])
    return Records([data] if data else [])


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
