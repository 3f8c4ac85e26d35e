"""What one cell means: a number, a gap, or a level that may be spelt in several ways."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

Label: TypeAlias = str | int | float | bool

GAP_WORDS = ("NA", "N/A", "#N/A", "?", "NaN")
"""Missing in a number or target column."""

NUMBER_GAP_WORDS = frozenset({"", "null", *(word.lower() for word in GAP_WORDS)})
"""Missing in a number column, in any letter case."""

_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)
_CODE = re.compile(r"0\d+", re.ASCII)
_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))\.0*", re.ASCII)


def is_gap(cell: Any) -> bool:
    """Whether a cell is missing in a column of any type."""
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def is_code(cell: Any) -> bool:
    """Whether a cell is digits with a leading zero, such as a postcode."""
    return isinstance(cell, str) and _CODE.fullmatch(cell.strip()) is not None


def to_number(cell: Any) -> float | None:
    """A cell's value in a number column: NaN for a gap, None if it is not a number."""
    if isinstance(cell, str):
        text = cell.strip().replace("\N{MINUS SIGN}", "-")
        if _NUMBER.fullmatch(text):
            return float(text)
        return math.nan if text.lower() in NUMBER_GAP_WORDS else None
    if cell is None:
        return math.nan
    if type(cell) not in (int, float):
        return None
    try:
        return float(cell)
    except OverflowError:
        return math.inf


def spelling(cell: Label) -> str:
    """A cell as text, the same for 1, 1.0 and " 1 "."""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    text = unicodedata.normalize("NFC", str(cell)).replace("\N{NO-BREAK SPACE}", " ").strip()
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def loose_spelling(cell: Label) -> str:
    """A cell as text, the same in any letter case and for "1.5" and "1.50"."""
    text = spelling(cell).casefold()
    if _NUMBER.fullmatch(text) and not text.lstrip("-").isdigit():
        return spelling(float(text))
    return text


def in_order(labels: Iterable[Label]) -> list[Label]:
    """Classes or levels sorted as numbers if all are, otherwise as text ignoring case."""
    by_text = sorted(labels, key=lambda label: (spelling(label).casefold(), spelling(label)))
    numbers = [to_number(label) for label in by_text]
    if any(number is None or math.isnan(number) for number in numbers):
        return by_text
    return [label for _, label in sorted(zip(numbers, by_text, strict=True), key=lambda pair: pair[0] or 0)]


class Matcher:
    """Finds a cell among known labels: by spelling, or loosely where only one label fits."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self._exact = {spelling(label): index for index, label in enumerate(labels)}
        self._loose: dict[str, int | None] = {}
        for index, label in enumerate(labels):
            key = loose_spelling(label)
            self._loose[key] = None if key in self._loose else index

    def find(self, cell: Any) -> int | None:
        """The position of the label that `cell` stands for."""
        if type(cell) is str and cell in self._exact:
            return self._exact[cell]
        if not isinstance(cell, Label):
            return None
        index = self._exact.get(spelling(cell))
        return self._loose.get(loose_spelling(cell)) if index is None else index
