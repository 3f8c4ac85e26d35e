"""The error tree, and the phrases that its messages share."""

import difflib
from collections.abc import Iterable, Sequence
from typing import NotRequired

from typing_extensions import TypedDict  # Before Python 3.12, pydantic can describe only this one.

PROBLEMS_SHOWN = 20
_QUOTED_END = 30  # The characters kept at each end of a long value. Long names often differ only in their last.


class Problem(TypedDict):
    """A fault in one cell."""

    row: int
    """The row, counted from 0."""
    column: str
    """The column's name."""
    message: str
    """What is wrong."""
    line: NotRequired[int]
    """In a text file or a sheet, the row's number as an editor or a spreadsheet shows it."""


class OddsmithError(Exception):
    """A failure with a stable `code`, and a `detail` that names the culprit and the remedy."""

    def __init__(self, code: str, detail: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(code, detail, list(problems[:PROBLEMS_SHOWN]))
        self.code, self.detail, self.problems = self.args

    def __str__(self) -> str:
        return str(self.detail)


class InvalidInputError(OddsmithError):
    """The request or its data cannot be used as it is."""


class FitError(InvalidInputError):
    """The data are readable, but this algorithm has no answer for them."""


class LimitError(OddsmithError):
    """The work asked for is over a configured limit."""


def over_limit(what: str, limit: int | str, setting: str, remedy: str) -> LimitError:
    """The error for any limit: what was asked, the limit, the setting that holds it, and a way out."""
    shown = f"{limit:,}" if isinstance(limit, int) else limit
    return LimitError("limit_exceeded", f"{what}; the limit is {shown} (ODDSMITH_{setting.upper()}). {remedy}")


def invalid_cells(problems: Sequence[Problem], count: int, remedy: str = "") -> InvalidInputError:
    """The error for `count` faulty cells, of which `problems` are the first."""
    first = problems[0]
    more = f" {count - 1:,} more cell(s) are faulty." if count > 1 else ""
    detail = f"{place(first)}, column {quote(first['column'])}: {first['message']}{more} {remedy}"
    return InvalidInputError("invalid_data", detail.strip(), problems)


def place(problem: Problem) -> str:
    """Where a faulty cell is, in the terms that its sender knows."""
    return f"Line {problem['line']}" if "line" in problem else f"Row {problem['row']}"


def quote(value: object) -> str:
    """A user's value for a message: quoted, on one line, and never whole if it is long."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    return shortened(repr(shortened(value) if isinstance(value, str) else value), _QUOTED_END + 2)


def shortened(text: str, end: int = _QUOTED_END) -> str:
    """`text`, or if it is long, its first and last `end` characters."""
    return text if len(text) <= 2 * end + 3 else f"{text[:end]}...{text[-end:]}"


def listing(values: Iterable[object], most: int = 12) -> str:
    """The first few of `values`, quoted."""
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quote, items[:most])) + rest


def suggestion(word: str, known: Iterable[str]) -> str:
    """' Did you mean ...?' if one of `known` is close to `word`."""
    close = difflib.get_close_matches(shortened(word), map(shortened, known), n=1)
    return f" Did you mean {quote(close[0])}?" if close else ""


def size_text(count: float) -> str:
    """A number of bytes as settings write it."""
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if count >= size:
            return f"{count / size:,.1f}".removesuffix(".0") + unit
    return f"{count:.0f} bytes"
