"""Deciding what a training column is: numbers, a category with its levels, or an identifier."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.errors import PROBLEMS_SHOWN, InvalidInputError, Problem, invalid_cells, quote
from models.features.feature import GAP
from models.tables.cells import Label, in_order, is_code, is_gap, loose_spelling, spelling, to_number
from models.tables.columns import Coded, Column, as_coded, as_numbers, cell_at

MANY_VALUES = 50
_STRAY_SHARE = 0.2
_IDENTIFIER_NAME = re.compile(
    r"(?i:|id|uuid|guid|index|row_?(names?|id)|unnamed: \d+|.*[_ .-](id|uuid)|id[_ .-].*)|.*[a-z0-9]I[dD]"
)
_FORMATTED_NUMBER = re.compile(r"[+-]?(\d{1,3}([,.' \u00a0\u202f]\d{3})+([.,]\d+)?|\d+,\d+)")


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


def refuse_cells(name: str, column: Column, rows: Ints, fault: str, remedy: str = "") -> InvalidInputError:
    """The error for these rows of a column. `fault` follows the quoted cell."""
    problems = [
        Problem(row=row, column=name, message=f"{quote(cell_at(column, row))} {fault}.")
        for row in rows[:PROBLEMS_SHOWN].tolist()
    ]
    return invalid_cells(problems, len(rows), remedy)


def compact(column: Column) -> Floats | Ints | Coded:
    """The column as an array if it holds only JSON numbers, and coded otherwise."""
    if isinstance(column, list) and set(map(type, column)) <= {int, float, type(None)}:
        return as_numbers(column)[0]
    return as_coded(column) if isinstance(column, list) else column


def read_numbers(name: str, column: Floats | Ints | Coded, used: Bools) -> Floats | None:
    """The column's numbers, or None if it is a category. Numbers with a few stray words are refused."""
    if isinstance(column, np.ndarray):
        return as_numbers(column)[0]
    counts = np.bincount(column.codes[used], minlength=len(column.values))
    present = [column.values[index] for index in np.flatnonzero(counts).tolist()]
    if _surely_text(present, int(counts.sum())) or any(map(is_code, present)):
        return None
    numbers, words = as_numbers(column)
    words = words[used[words]]
    if not len(words):
        return numbers
    readable = int(np.count_nonzero(~np.isnan(numbers) & used))
    remedy = "Correct it, leave the cell empty, or list the column in 'categorical'."
    if readable and len(words) <= _STRAY_SHARE * counts.sum() and len(words) <= readable:
        raise refuse_cells(name, column, words, "is not a number, as the rest of the column is", remedy)
    texts = [cell.strip() for cell in present if to_number(cell) is None and isinstance(cell, str)]
    if texts and all(map(_FORMATTED_NUMBER.fullmatch, texts)) and len(present) > 10:
        fault = "looks like a number with separators; write it as in 1234.5"
        raise refuse_cells(name, column, words, fault, remedy)
    return None


def read_levels(name: str, column: Column, used: Bools, *, merge_case: bool, gap_words: tuple[str, ...]) -> Levels:
    """The levels in the rows in use. Of several spellings, the most frequent names the level."""
    coded = as_coded(column)
    everywhere = bool(used.all())
    counts = np.bincount(coded.codes if everywhere else coded.codes[used], minlength=len(coded.values))
    spellings: dict[str, list[int]] = {}
    for index in np.flatnonzero(counts).tolist():
        cell = coded.values[index]
        if is_gap(cell) or (isinstance(cell, str) and cell.strip() in gap_words):
            continue
        if not isinstance(cell, Label) or cell in (np.inf, -np.inf):
            rows = np.flatnonzero((coded.codes == index) & used)
            raise refuse_cells(name, coded, rows, "is not a finite number, text or boolean")
        spellings.setdefault(spelling(cell), []).append(index)

    groups: dict[str, list[str]] = {}
    for text in spellings:
        groups.setdefault(loose_spelling(text) if merge_case else text, []).append(text)
    if len(groups) == 1:
        groups = {text: [text] for text in spellings}

    members: dict[str, list[int]] = {}
    labels: list[Label] = []
    merged: list[Label] = []
    for texts in groups.values():
        best, *others = sorted(texts, key=lambda text: (-sum(counts[i] for i in spellings[text]), text))
        cell = coded.values[max(spellings[best], key=lambda i: (counts[i], repr(coded.values[i])))]
        labels.append(cell.strip() if isinstance(cell, str) else cell)
        members[best] = [index for text in texts for index in spellings[text]]
        merged += others
    labels = in_order(labels)
    lookup: Ints = np.full(len(coded.values), GAP, np.int16 if len(labels) < 2**15 - 1 else np.int32)
    for code, label in enumerate(labels):
        lookup[members[spelling(label)]] = code
    codes = lookup[coded.codes]
    return Levels(labels, codes if everywhere else np.where(used, codes, GAP), merged)


def is_identifier(name: str, column: Floats | Ints | Coded, used: Bools, *, text: bool) -> bool:
    """Whether a column only tells rows apart: by its name and values, or for `text` by its values alone."""
    named = _IDENTIFIER_NAME.fullmatch(name) is not None
    if not (named or text):
        return False
    if isinstance(column, np.ndarray):
        counts = np.unique(column[used & (column == column)], return_counts=True)[1]
    else:
        counts = np.bincount(column.codes[used], minlength=len(column.values))
        counts = counts[(counts > 0) & ~np.fromiter(map(is_gap, column.values), bool, len(counts))]
    alone = int(np.count_nonzero(counts == 1))
    if named and (alone == len(counts) > 0 or len(counts) > MANY_VALUES):
        return True
    return text and len(counts) > MANY_VALUES and alone > counts.sum() / 2


def _surely_text(values: list[Any], rows: int) -> bool:
    """Saves reading a million names one by one: enough words among the first values settle it."""
    sample = values[:: max(1, len(values) // 500)]
    words = sum(to_number(cell) is None and not _FORMATTED_NUMBER.fullmatch(str(cell)) for cell in sample)
    return len(values) > 5_000 and words / len(sample) * len(values) > 2 * _STRAY_SHARE * rows
