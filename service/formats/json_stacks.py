"""Small JSON tables of one layout, stacked into one. Each row of the stack reads as it would have alone."""

from collections.abc import Hashable
from typing import Any

_MOST_ROWS = 64  # Beyond this, what a table costs by itself is small beside what its rows cost.


def layout_of(data: Any) -> tuple[Hashable, list[Any]] | None:
    """What tables must share to be stacked, and this one's rows. None if it is best left alone."""
    if type(data) is list:
        rows = data if data and type(data[0]) in (list, dict) else [data]
    elif type(data) is dict and data:
        first_cell = next(iter(data.values()))
        if type(first_cell) is list:
            return _layout_of_columns(data)
        if type(first_cell) is dict:
            return None
        rows = [data]
    else:
        return None
    if len(rows) > _MOST_ROWS:
        return None
    first: Any = rows[0]
    if type(first) is list:
        return "lists", rows  # A row of another length or type has the whole stack refused.
    # A key that a record lacks is a gap only if another record of the same request has it.
    keys = first.keys()
    if len(rows) > 1 and not all(type(row) is dict and row.keys() == keys for row in rows):
        return None
    return ("records", *keys), rows


def stacked(layout: Any, rows: list[Any]) -> Any:
    """The table that holds these rows, in one of the JSON forms."""
    if layout[0] == "columns":
        return dict(zip(layout[1:], map(list, zip(*rows, strict=True)), strict=True))
    return rows


def _layout_of_columns(data: dict[str, Any]) -> tuple[Hashable, list[Any]] | None:
    columns = data.values()
    if "columns" in data or set(map(type, columns)) != {list}:
        return None
    lengths = set(map(len, columns))
    if len(lengths) > 1 or not 0 < lengths.pop() <= _MOST_ROWS:
        return None
    return ("columns", *data), list(zip(*columns, strict=True))
