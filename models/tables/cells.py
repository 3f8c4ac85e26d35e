"""What one cell means: a gap, a plain number, or a level that may be spelt in several ways."""

import functools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

Label: TypeAlias = str | int | float | bool

GAP_WORDS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>", "?", "\\n", "#null!"})
"""Missing among classes, numbers and dates, in any letter case."""

NUMBER_GAP_WORDS = GAP_WORDS | {"none", ".", "-"}
"""Missing among numbers and dates. The last three can be classes."""

EXACT_INTEGERS = 2**53
"""From here up a float64 cannot hold every integer."""

LEADING_ZERO = r"^\s*0[0-9]+\s*$"
"""Digits that are a code, such as the postcode 02134."""

BOOLEANS = {"true": True, "false": False}

_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)
_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))\.0*", re.ASCII)


def is_gap(cell: Any, words: frozenset[str] = frozenset({""})) -> bool:
    """Whether a cell is missing: it is empty, or one of `words`."""
    return cell is None or cell != cell or (isinstance(cell, str) and cell.strip().lower() in words)


def to_number(cell: Any) -> float | None:
    """A plain number's value: NaN for a gap, None for anything else."""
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
    if isinstance(cell, str) and cell.isalnum() and cell.isascii():
        return cell
    text = unicodedata.normalize("NFC", str(cell)).replace("\N{NO-BREAK SPACE}", " ").strip()
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def caseless_spelling(cell: Label) -> str:
    """A cell as text, the same in any letter case, and for true and 1."""
    text = spelling(cell).casefold()
    return str(int(BOOLEANS[text])) if text in BOOLEANS else text


def loose_spelling(cell: Label) -> str:
    """As `caseless_spelling`, and the same for "1.5" and "1.50"."""
    text = caseless_spelling(cell)
    if _NUMBER.fullmatch(text) and not text.lstrip("-").isdigit():
        return spelling(float(text))
    return text


def _unpadded_spelling(cell: Label) -> str:
    """As `loose_spelling`, and the same for 2134 and "02134"."""
    text = loose_spelling(cell)
    return text.lstrip("0") or "0" if text.isdigit() else text


def with_types(labels: list[Label]) -> list[Label]:
    """Labels from a text file as JSON would give them: as booleans or as numbers, if all are and none is changed."""
    texts = list(map(spelling, labels))
    lowered = [text.lower() for text in texts]
    if set(lowered) <= BOOLEANS.keys() and len(set(lowered)) == len(labels):
        return [BOOLEANS[text] for text in lowered]
    try:
        numbers = [float(text) if "." in text else int(text) for text in texts]
    except ValueError:
        return labels
    are_exact = list(map(repr, numbers)) == texts and all(abs(number) < EXACT_INTEGERS for number in numbers)
    return [*numbers] if are_exact else labels


def in_order(labels: Iterable[Label]) -> list[Label]:
    """Classes or levels sorted as numbers if all are, otherwise as text ignoring case."""
    by_text = sorted(labels, key=lambda label: (spelling(label).casefold(), spelling(label)))
    numbers = [to_number(label) for label in by_text]
    if any(number is None or math.isnan(number) for number in numbers):
        return by_text
    return [label for _, label in sorted(zip(numbers, by_text, strict=True), key=lambda pair: pair[0] or 0)]


class Matcher:
    """Finds a cell among known labels: by spelling, or ever more loosely as long as only one label fits."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self._labels = labels
        self._exact = {spelling(label): index for index, label in enumerate(labels)}

    @functools.cached_property
    def _loose(self) -> dict[Callable[[Label], str], dict[str, int | None]]:
        """For each looser way to spell, the labels' positions; None where two of them meet."""
        tables: dict[Callable[[Label], str], dict[str, int | None]] = {}
        for spell in (caseless_spelling, loose_spelling, _unpadded_spelling):
            positions = tables[spell] = {}
            for index, text in enumerate(map(spell, self._labels)):
                positions[text] = None if text in positions else index
        return tables

    def find(self, cell: Any) -> int | None:
        """The position of the label that `cell` stands for."""
        if type(cell) is str and cell in self._exact:
            return self._exact[cell]
        if not isinstance(cell, Label):
            return None
        if (index := self._exact.get(spelling(cell))) is not None:
            return index
        for spell, positions in self._loose.items():
            if (text := spell(cell)) in positions:
                return positions[text]
        return None
