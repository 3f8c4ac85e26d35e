"""Deciding whether a training column holds numbers or dates, and how they are written.

A sample of the cells suggests a way to read them. All the cells are then read that way, and what is left over decides.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.errors import InvalidInputError, listing, quote
from models.features.feature import Feature
from models.features.levels import count_cells, refuse_cells
from models.tables.cells import LEADING_ZERO, NUMBER_GAP_WORDS, Label, Matcher, is_gap, loose_spelling, to_number
from models.tables.columns import Coded, Column, as_coded, cells_at, file_marks, matching, sample, take
from models.tables.dates import YEAR_LAST, Order, is_date, orders_shown
from models.tables.numbers import (
    CLOCK,
    OTHER_MARK,
    PERCENT,
    Marks,
    Notation,
    either_way_pattern,
    is_currency,
    is_unit,
    take_apart,
    telling_pattern,
    to_hours,
)
from models.tables.values import Values, orders_in, plain_numbers, settle_mark

FEW_VALUES = 20
"""Up to so many distinct values may as well be a category."""

_FEW_WORDS = 3  # Such as "refused" and "don't know". With more, the column may be text that holds some numbers.
_STRAY_SHARE = 0.2
_FEW_DISTINCT = 50  # Half a sample.
_SURELY_TEXT = 0.9
_DIGIT = re.compile(r"\d")
_GAP_CODES = frozenset(1.0 - 10**digits for digits in range(2, 16))
_BOUND = re.compile(
    r"([<>≤≥]|over|under).*\d.*|.*\d ?\+.*|\D?\d[\d.,]* ?(-|–|to) ?\D?\d.*|.*\d.* (or|and) \w+", re.IGNORECASE
)
_GAP_REMEDY = "Correct it, declare it in 'gaps', or list the column in 'categorical'."


class Quantity(NamedTuple):
    """A column of numbers or dates, read."""

    feature: Feature
    numbers: Floats


@dataclass(frozen=True)
class QuantityReader:
    """Reads one column. What is ambiguous, or would be silently wrong as a category, is refused."""

    name: str
    column: Column
    used: Bools
    gaps: list[Label]
    date_order: Order | None = None
    is_number: bool = False
    """Whether the request says that the column holds numbers."""

    def read(self) -> Quantity | None:
        """None if the column is a category."""
        if plain := self._plain():
            return plain
        cells = self._sample()
        if self.is_number or not cells:
            return self._numbers(cells)
        figures = [cell for cell in cells if not isinstance(cell, str) or _DIGIT.search(cell)]
        numbers = sum(map(_is_number, figures))
        dates = 0 if numbers == len(figures) else sum(map(is_date, figures))
        # Where nearly all of many cells are words, a million names need not be read one by one.
        if not numbers + dates or len(cells) - numbers - dates > max(2 * FEW_VALUES, _SURELY_TEXT * len(cells)):
            return None
        return self._dates(cells) if dates > numbers else self._numbers(cells)

    def _plain(self) -> Quantity | None:
        numbers = plain_numbers(self.column)
        if numbers is None:
            return None
        feature = Feature(name=self.name, gaps=self.gaps)
        return Quantity(feature, feature.numbers(numbers).numbers if self.gaps else numbers)

    def _sample(self) -> list[Any]:
        """Distinct cells that are no gaps. If a few values fill most rows, the rarer ones are looked at too."""
        distinct: list[Any] = []
        if not isinstance(self.column, Coded) or len(self.column.values) > _FEW_DISTINCT:
            distinct = as_coded(sample(self.column, None if self.used.all() else np.flatnonzero(self.used))).values
        if len(distinct) <= _FEW_DISTINCT:
            coded = as_coded(self.column)
            distinct = as_coded(distinct + sample(coded.values, np.flatnonzero(count_cells(coded, self.used)))).values
        filled, declared = [cell for cell in distinct if not is_gap(cell, NUMBER_GAP_WORDS)], Matcher(self.gaps)
        return [cell for cell in filled if declared.find(cell) is None] if self.gaps else filled

    def _read(self, feature: Feature) -> Values:
        numbers, unreadable = feature.numbers(self.column)
        return Values(numbers, unreadable[self.used[unreadable]])

    def _rows(self, pattern: str) -> Ints:
        return np.flatnonzero(matching(self.column, pattern) & self.used)

    def _refusal(self, rows: Ints, fault: str, remedy: str) -> InvalidInputError:
        return refuse_cells(self.name, self.column, rows, fault, remedy)

    def _distinct(self, numbers: Floats) -> int:
        """How many distinct values there are; any count over FEW_VALUES stands for all such."""
        present = numbers[self.used & ~np.isnan(numbers)]
        first = len(np.unique(present[: 10 * FEW_VALUES]))
        return first if first > FEW_VALUES else len(np.unique(present))

    # Numbers

    def _numbers(self, cells: list[Any]) -> Quantity | None:
        sign = _usual_sign(cells)
        marks = file_marks(self.column) or Marks()
        if is_currency(sign) and not marks.is_given and not marks.doubted and _points_group_whole_amounts(cells):
            marks = replace(marks, decimal=",")
        mark, unclear = settle_mark(self.column, marks)
        points_group = mark == "," and ("." in "".join(map(str, cells)) or len(self._rows(r"\.")) > 0)
        feature = self._feature(Notation(sign=sign, mark=mark, points_group=points_group))
        numbers, words = self._read(feature)
        if not sign and len(words) and (sign := _usual_sign(sample(self.column, words), units=False)):
            feature = self._feature(Notation(sign=sign, mark=mark, points_group=points_group))
            numbers, words = self._read(feature)

        if not self.is_number:
            if not sign and self._has_leading_zeros(numbers):
                return None
            if is_unit(sign) and self._distinct(numbers) <= FEW_VALUES:
                return None
            if len(words) and self._is_category(numbers, np.setdiff1d(words, unclear), feature.notation):
                return None
        self._check_marks(feature.notation, words, unclear[self.used[unclear]])
        self._check_signs(feature.notation, numbers, words)
        if len(words):
            raise self._refusal(words, "is not a number, as the rest of the column is", _GAP_REMEDY)
        return Quantity(feature, numbers)

    def _feature(self, notation: Notation) -> Feature:
        return Feature(name=self.name, notation=notation, gaps=self.gaps)

    def _has_leading_zeros(self, numbers: Floats) -> bool:
        whole = np.flatnonzero(self.used & (numbers == np.floor(numbers)))
        return bool(matching(take(self.column, whole), LEADING_ZERO).any())

    def _is_category(self, numbers: Floats, rows: Ints, notation: Notation) -> bool:
        """Whether the words in these rows make the column a category, and are not faults among its numbers."""
        words = [word for word in as_coded(take(self.column, rows)).values if not _is_rival(word, notation)]
        if not words:
            return False
        distinct = self._distinct(numbers)
        if distinct + len(words) <= FEW_VALUES and all(map(_is_bound, words)):
            return True
        if distinct <= 2 and all(loose_spelling(str(word)) in ("0", "1") for word in words):  # true among 0 and 1.
            return bool(np.isin(numbers[self.used & ~np.isnan(numbers)], (0, 1)).all())
        return not self._are_strays(numbers, rows, words)

    def _are_strays(self, numbers: Floats, rows: Ints, words: list[Any]) -> bool:
        """Whether the words are few in kind, or in rows."""
        is_one_of_few = len(words) <= 10 * _FEW_WORDS and len({loose_spelling(str(w)) for w in words}) <= _FEW_WORDS
        if is_one_of_few and self._distinct(numbers) > FEW_VALUES:
            return True
        readable = np.count_nonzero(self.used & ~np.isnan(numbers))
        return bool(len(rows) <= min(readable, _STRAY_SHARE * np.count_nonzero(self.used)))

    def _check_marks(self, notation: Notation, words: Ints, unclear: Ints) -> None:
        other = OTHER_MARK[notation.mark]
        # Beside decimal commas a plain 1.5 can be read, so it is not among the words.
        suspects = self._rows(telling_pattern(".")) if notation.points_group and not notation.sign else words
        amounts = map(take_apart, cells_at(self.column, suspects[:1000]))
        odd = [row for row, amount in zip(suspects, amounts, strict=False) if amount and not amount.fits(notation.mark)]
        if odd:
            fault = f"has another decimal mark ({quote(other)}) than other cells of the column"
            raise self._refusal(np.array(odd), fault, "Write them all one way, or list the column in 'categorical'.")
        if len(unclear):
            fault = "could have decimals or grouped thousands, and nothing in the file shows which"
            raise self._refusal(unclear, fault, "Set 'decimal' to '.' or ',', or list the column in 'categorical'.")

    def _check_signs(self, notation: Notation, numbers: Floats, words: Ints) -> None:
        first = take_apart(cells_at(self.column, words[:1])[0]) if len(words) else None
        if first and first.sign and notation.sign:
            fault = f"is in another {'currency' if is_currency(first.sign) else 'unit'} than {quote(notation.sign)}"
            raise self._refusal(words, fault, "Convert them to one, or list the column in 'exclude'.")
        if notation.sign == PERCENT and (np.abs(numbers) > 1).any():
            signed = matching(self.column, PERCENT)
            largest = np.nanmax(np.abs(numbers), where=signed, initial=1)
            is_gap_code = np.isin(numbers, np.array(gap_codes(numbers[self.used]), np.float64))
            if len(bare := np.flatnonzero(self.used & ~signed & ~is_gap_code & (np.abs(numbers) > largest))):
                fault = "has no percent sign, as others in the column have, and is too large for a fraction"
                raise self._refusal(bare, fault, "Write every cell with the sign, or every cell without.")

    # Dates

    def _dates(self, cells: list[Any]) -> Quantity | None:
        # A cell that shows the other order is not read, so the whole column is searched only if one is left over.
        feature = self._date_feature(next(iter(orders_shown(cells)), None))
        days, words = self._read(feature)
        if len(words) and (order := self._order()) != feature.date_order:
            feature = self._date_feature(order)
            days, words = self._read(feature)
        if not len(words):
            return Quantity(feature, days)
        undecided = np.intersect1d(words, self._rows(YEAR_LAST)) if feature.date_order is None else words[:0]
        if any(map(is_date, sample(self.column, undecided))):
            fault = "could have the day or the month first, and no cell of the column shows which"
            raise self._refusal(undecided, fault, "Set 'date_order' to 'dmy' or 'mdy'.")
        others = as_coded(take(self.column, words)).values
        if self._distinct(days) > FEW_VALUES and self._are_strays(days, words, others):
            raise self._refusal(words, "is not a date, as the rest of the column is", _GAP_REMEDY)
        return None

    def _date_feature(self, order: Order | None) -> Feature:
        return Feature(name=self.name, is_date=True, date_order=order or self.date_order, gaps=self.gaps)

    def _order(self) -> Order | None:
        """The order of day and month that the cells show, or else the request gives."""
        shown = orders_in(self.column)
        if len(shown) > 1:
            rare, usual = sorted(shown.values(), key=len)
            fault = f"has its day and month in another order than {listing(cells_at(self.column, usual[:1]))}"
            raise self._refusal(rare, fault, "Write all the dates one way, such as 2027-01-31.")
        return next(iter(shown), self.date_order)


def gap_codes(numbers: Floats) -> list[Label]:
    """The values such as -999 among these numbers, unless others are negative too."""
    negative = np.unique(numbers[numbers < 0]).tolist()
    return [int(number) for number in negative] if _GAP_CODES.issuperset(negative) else []


def _is_number(cell: Any) -> bool:
    return to_number(cell) is not None or take_apart(cell) is not None or to_hours(cell) is not None


def _points_group_whole_amounts(cells: list[Any]) -> bool:
    """As in 950 € beside 1.000 €. Were those decimals, every price would have them."""
    digits = [amount.digits for amount in map(take_apart, cells) if amount and amount.sign]
    pointed = [each for each in digits if "." in each]
    return 0 < len(pointed) < len(digits) and all(re.match(either_way_pattern("."), each) for each in pointed)


def _is_bound(cell: Any) -> bool:
    """Such as 3+, <5 or 10-19."""
    return isinstance(cell, str) and len(cell) < 40 and _BOUND.fullmatch(cell.strip()) is not None


def _is_rival(word: Any, notation: Notation) -> bool:
    """Whether a cell is a number with the other decimal mark, or in another currency or unit."""
    amount = take_apart(word)
    return amount is not None and (not is_unit(amount.sign) or is_unit(notation.sign))


def _usual_sign(cells: list[Any], *, units: bool = True) -> str:
    """The commonest currency, percent sign or unit. A time counts as having a unit."""
    signs = Counter(amount.sign for amount in map(take_apart, cells) if amount and amount.sign)
    signs.update(CLOCK for cell in cells if to_hours(cell) is not None)
    sign = min(signs, key=lambda sign: (-signs[sign], sign), default="")
    if not is_unit(sign):
        return sign
    # Nearly all numbers must have one, and there must be few kinds: in 12 Baker and 7 Mill they are streets.
    is_habit = signs.total() >= (1 - _STRAY_SHARE) * sum(map(_is_number, cells)) and len(signs) <= _FEW_WORDS
    return sign if units and is_habit else ""
