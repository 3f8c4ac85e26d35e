"""Which row of a sheet or text file is the header, and what it calls the columns."""

import re
from collections.abc import Sequence
from statistics import median_high

from models.tables.table import clean_name, clean_names
from service.formats.files.hints import name_key

HEAD_ROWS = 100
"""How many rows are looked at to find the header."""

_FIGURE = re.compile(r"[+\-−]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")
_PANDAS_INDEX = ("Unnamed: 0", "__index_level_0__")
_INVISIBLE = "\ufeff\u200b"


def find_header(rows: Sequence[Sequence[str]], expected: set[str]) -> int | None:
    """The position of the header among a file's first rows; None if they are all empty.

    It is the first row about as wide as the data, unless a plausible one has more of the expected names.
    """
    filled = {at: cells for at, row in enumerate(rows) if (cells := list(filter(str.strip, row)))}
    if not filled:
        return None
    order = list(filled)
    width = median_high(len(filled[at]) for at in order[len(order) // 2 :])

    def is_set_apart(at: int) -> bool:
        return at - 1 not in filled

    def is_wide(at: int) -> bool:
        count = len(filled[at])
        return 2 * count > width or (count + 1 == width == len(rows[at]) and not rows[at][0].strip())

    def could_follow_titles(at: int) -> bool:
        cells = filled[at]
        titles = max(len(set(filled[above])) for above in order if above < at)
        is_text = not any(map(is_figure, cells))
        return (is_text and (titles == 1 or titles < len(cells))) or (
            is_set_apart(at) and (is_text or 2 * titles <= len(cells))
        )

    first = next(filter(is_wide, order))
    if first != order[0] and not could_follow_titles(first) and is_figure(filled[first][0]):
        first = order[0]
    best, most = first, count_expected(filled[first], expected)
    for at in order if most < len(expected) else ():
        count = count_expected(filled[at], expected)
        if count > most and (at < first or count > 1 or could_follow_titles(at)):
            best, most = at, count
    if most == 0:
        # Details of an export, an empty row, then a wider table.
        below = next((at for at in order if at > first and is_set_apart(at)), first)
        is_wider = all(len(filled[above]) < len(filled[below]) for above in order if above < below)
        if is_wider and not any(map(is_figure, filled[below])):
            return below
    return best


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number in any notation."""
    return _FIGURE.fullmatch(cell.strip()) is not None


def count_expected(row: Sequence[str], expected: set[str]) -> int:
    """How many of the expected names a row holds."""
    return len(expected.intersection(map(name_key, row)))


def column_names(header: Sequence[str], expected: set[str]) -> list[str]:
    """A header's names, cleaned. An index column that pandas named, and any unnamed one, is ""."""
    names = [clean_name(cell.strip(_INVISIBLE)) for cell in header]
    names = ["" if name in _PANDAS_INDEX and name_key(name) not in expected else name for name in names]
    clean_names(list(filter(None, names)))
    return names


def name_the_unnamed(names: dict[int, str]) -> dict[int, str]:
    """Names by position. The first column without one stays "", and the others are called by their number."""
    unnamed = [position for position, name in names.items() if not name]
    named = names | {position: f"column {position + 1}" for position in unnamed[1:]}
    return dict(zip(named, clean_names(list(named.values())), strict=True))
