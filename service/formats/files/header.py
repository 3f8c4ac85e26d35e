"""Which row of a sheet or text file is the header, and what it calls the columns."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise, zip_longest
from statistics import median_high
from typing import TypeAlias

from models.errors import InvalidInputError, listing
from models.tables.cells import NUMBER_GAP_WORDS, is_gap, to_number
from models.tables.dates import is_date
from models.tables.numbers import take_apart
from models.tables.table import clean_name, clean_names
from service.formats.files.hints import name_key

Row: TypeAlias = Sequence[str]

HEAD_ROWS = 100
"""How many rows are looked at to find the header."""

_PANDAS_INDEX = ("Unnamed: 0", "__index_level_0__")
_INVISIBLE = "\ufeff\u200b"
_YEAR = re.compile(r"(19|20)\d\d")
_CELLS_JUDGED = 10


def find_header(rows: Sequence[Row], expected: set[str]) -> int | None:
    """The position of the header among a file's first rows; None if they are all empty.

    It is the row with most of the `expected` names, or else the first that is about as wide as the data.
    """
    widths = {at: width for at, row in enumerate(rows) if (width := count_filled(row))}
    if not widths:
        return None
    usual = _first_wide_row(rows, widths)
    best, most = usual, count_expected(rows[usual], expected)
    for at in widths if most < len(expected) else ():
        count = count_expected(rows[at], expected)
        if count > most and (at < usual or _could_follow_titles(rows, widths, at)):
            best, most = at, count
    return best


def _first_wide_row(rows: Sequence[Row], widths: dict[int, int]) -> int:
    """`widths` has the number of filled cells of each row that is not empty."""
    order = list(widths)
    data_width = median_high(widths[at] for at in order[len(order) // 2 :])

    def is_wide(at: int) -> bool:
        lacks_only_an_index = not rows[at][0].strip() and widths[at] + 1 == data_width == len(rows[at])
        return 2 * widths[at] > data_width or lacks_only_an_index

    first = next(filter(is_wide, order))
    if first != order[0] and not _could_follow_titles(rows, widths, first) and is_figure(rows[first][0]):
        return order[0]  # That is data, under a header that leaves many columns unnamed.
    # Details of an export, an empty row, and then a wider table.
    below = next((at for at in order if at > first and at - 1 not in widths), first)
    is_wider = all(widths[above] < widths[below] for above in order if above < below)
    return below if is_wider and not any(map(is_figure, rows[below])) else first


def _could_follow_titles(rows: Sequence[Row], widths: dict[int, int], at: int) -> bool:
    """Whether a row comes after an empty one, or is all words and wider than every row above it."""
    if at - 1 not in widths:
        return True
    if any(map(is_figure, rows[at])):
        return False
    # A merged title may be saved once for each cell that it covers.
    titles = max(len(set(filter(str.strip, rows[above]))) for above in widths if above < at)
    return titles == 1 or titles < widths[at]


def refuse_data_as_header(header: Row, body: Sequence[Row], expected: set[str], line: int) -> None:
    """Refuse a header most of whose cells are like the cells below them, and which names no column of figures."""
    figures = [cell for cell in header if is_figure(cell)]
    are_labels = _are_numbered_labels(figures) or count_expected(figures, expected) == len(figures) > 1
    alike = 0
    for cell, below in zip(header, zip_longest(*body, fillvalue=""), strict=False):
        values = list(islice((value for value in below if not is_gap(value, NUMBER_GAP_WORDS)), _CELLS_JUDGED))
        if is_gap(cell, NUMBER_GAP_WORDS) or not values:
            continue
        if is_figure(cell):
            alike += not are_labels and any(map(is_figure, values))
        elif all(map(is_figure, values)):
            return
        elif cell in below:
            alike += 1
        elif name_key(cell) in expected:
            return
    if 2 * alike >= count_filled(header) and alike > (not figures):
        detail = (
            f"Line {line} looks like data, not like the columns' names: {listing(header, 6)}."
            f" Set 'header' to false to call the columns x0, x1, ..., or to {line} if these are the names."
        )
        raise InvalidInputError("no_header", detail)


def _are_numbered_labels(figures: list[str]) -> bool:
    """Whether figures name columns, as years do, or the 0, 1, 2 that pandas writes."""
    if figures and all(_YEAR.fullmatch(figure.strip()) for figure in figures):
        return len(set(figures)) == len(figures) > 1
    numbers = [to_number(figure) for figure in figures]
    steps = {after - before for before, after in pairwise(numbers) if before is not None and after is not None}
    return steps == {1} and None not in numbers and (len(numbers) > 2 or numbers[0] == 0)


def is_figure(cell: str) -> bool:
    """Whether a cell is a number in any notation, or a date."""
    return any(map(str.isdigit, cell)) and (take_apart(cell) is not None or is_date(cell))


def count_filled(row: Row) -> int:
    return len(list(filter(str.strip, row)))


def count_expected(row: Row, expected: set[str]) -> int:
    """How many of the expected names a row holds."""
    return len(expected.intersection(map(name_key, row))) if expected else 0


def numbered_names(rows: Sequence[Row]) -> list[str]:
    """x0, x1, ... for the columns of rows that have no header."""
    filled = (at for row in rows for at, cell in enumerate(row) if cell.strip())
    return [f"x{position}" for position in range(max(filled, default=0) + 1)]


def no_such_header(line: int) -> InvalidInputError:
    detail = f"'header' is {line}, but the file has nothing on that line. Give the line that names the columns."
    return InvalidInputError("no_header", detail)


def column_names(header: Row, expected: set[str]) -> list[str]:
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
