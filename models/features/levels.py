"""A training column as a category: its levels, and each row's code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.counting import count_codes
from models.errors import PROBLEMS_SHOWN, InvalidInputError, Problem, invalid_cells, quote
from models.features.feature import GAP, OTHER_LEVEL
from models.tables.cells import (
    Label,
    caseless_spelling,
    in_order,
    is_gap,
    loose_spelling,
    spelling,
    to_number,
    with_types,
)
from models.tables.columns import Coded, Column, as_coded, cells_at, file_marks

MANY_LEVELS = 50
"""Beyond this a category's rare levels are pooled, or it may be an identifier."""

RARE_ROWS = 20
"""A level with fewer rows is too rare for a coefficient of its own."""


@dataclass(frozen=True)
class Levels:
    """A category's levels in order, and each row's code (GAP for a gap, or for a row not in use)."""

    labels: list[Label]
    codes: Ints
    merged: list[Label]
    """The spellings that were read as another."""

    def within(self, used: Bools) -> "Levels":
        """The levels that remain in fewer rows."""
        present = np.flatnonzero(np.bincount(self.codes[used]))
        codes = np.where(used, np.searchsorted(present, self.codes), GAP).astype(self.codes.dtype)
        return Levels([self.labels[code] for code in present], codes, self.merged)

    def with_first(self, first: int) -> "Levels":
        """The same, with one level moved to the front."""
        order = [first, *range(first), *range(first + 1, len(self.labels))]
        return self._recoded([self.labels[code] for code in order], np.argsort(order))

    def pooled(self, counts: Floats | None, *, keep_first: bool) -> "Levels":
        """If there are many levels, the rare ones as one last level. `counts` are each row's copies."""
        if len(self.labels) <= MANY_LEVELS:
            return self
        rows = np.bincount(self.codes - GAP, counts, len(self.labels) + 1)[1:]
        common = (rows >= RARE_ROWS) & np.array([label != OTHER_LEVEL for label in self.labels])
        common[0] |= keep_first
        if common.all():
            return self
        labels = [self.labels[code] for code in np.flatnonzero(common)]
        return self._recoded([*labels, OTHER_LEVEL], np.where(common, np.cumsum(common) - 1, len(labels)))

    def _recoded(self, labels: list[Label], new_codes: Ints) -> "Levels":
        lookup = np.append(new_codes, GAP).astype(self.codes.dtype)  # GAP is -1, and so finds the last entry.
        return Levels(labels, lookup[self.codes], self.merged)


def refuse_cells(name: str, column: Column, rows: Ints, fault: str, remedy: str = "") -> InvalidInputError:
    """The error for these rows of a column. `fault` follows the quoted cell."""
    shown = rows[:PROBLEMS_SHOWN]
    problems = [
        Problem(row=row, column=name, message=f"{quote(cell)} {fault}.")
        for row, cell in zip(shown.tolist(), cells_at(column, shown), strict=True)
    ]
    return invalid_cells(problems, len(rows), remedy)


def count_cells(coded: Coded, used: Bools) -> Ints:
    """How many of the rows in use hold each distinct cell."""
    return count_codes(coded.codes if used.all() else coded.codes[used], len(coded.values))


def read_levels(
    name: str,
    column: Column,
    used: Bools,
    *,
    merge_case: bool,
    is_missing: Callable[[Any], bool] = is_gap,
) -> Levels:
    """The levels in the rows in use. Of several spellings, the most frequent names the level."""
    coded = as_coded(column)
    counts = count_cells(coded, used).tolist()
    spellings: dict[str, list[int]] = {}
    for index, cell in enumerate(coded.values):
        if not counts[index] or is_missing(cell):
            continue
        if not isinstance(cell, Label) or cell in (np.inf, -np.inf):
            rows = np.flatnonzero((coded.codes == index) & used)
            raise refuse_cells(name, coded, rows, "is not a finite number, text or boolean")
        spellings.setdefault(spelling(cell), []).append(index)

    members: dict[str, list[int]] = {}
    labels: list[Label] = []
    merged: list[Label] = []
    for texts in _alike(list(spellings)) if merge_case else ([text] for text in spellings):
        best, *others = sorted(texts, key=lambda text: (-sum(map(counts.__getitem__, spellings[text])), text))
        cell = coded.values[max(spellings[best], key=lambda i: (counts[i], repr(coded.values[i])))]
        labels.append(cell.strip() if isinstance(cell, str) else cell)
        members[best] = [index for text in texts for index in spellings[text]]
        merged += others

    labels = in_order(labels)
    lookup: Ints = np.full(len(coded.values), GAP, np.int16 if len(labels) < 2**15 - 2 else np.int32)
    for code, label in enumerate(labels):
        lookup[members[spelling(label)]] = code
    codes = lookup.take(coded.codes) if used.all() else np.where(used, lookup.take(coded.codes), GAP)
    return Levels(with_types(labels) if file_marks(column) else labels, codes, sorted(merged, key=str))


def read_groups(name: str, column: Column, used: Bools) -> Ints:
    """Each row's group, numbered in the order of the groups' values. A row that is not in use has GAP."""
    codes = read_levels(name, column, used, merge_case=False).codes
    if len(gaps := np.flatnonzero((codes == GAP) & used)):
        raise refuse_cells(name, column, gaps, "is a gap", "A column that groups rows needs a value in every row.")
    return codes


def _alike(texts: list[str]) -> list[list[str]]:
    """The spellings of each level. If that would leave one level, as of m and M, they must mean two things."""
    # Beside words, 1.10 and 1.1 are two versions or two codes, and not one number.
    are_numbers = all(to_number(text) is not None for text in texts)
    spell = loose_spelling if are_numbers else caseless_spelling
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(spell(text), []).append(text)
    return list(groups.values()) if len(groups) > 1 else [[text] for text in texts]
