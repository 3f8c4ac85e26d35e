"""The labels and weights of rows."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.errors import InvalidInputError, listing, over_limit, quote
from models.features.feature import GAP, UNKNOWN
from models.features.levels import Levels, read_levels, refuse_cells
from models.features.quantities import gap_codes
from models.tables.cells import (
    GAP_WORDS,
    NUMBER_GAP_WORDS,
    Label,
    Matcher,
    is_gap,
    loose_spelling,
    spelling,
    to_number,
)
from models.tables.columns import Column, as_coded
from models.tables.table import Table
from models.tables.values import as_numbers

_OBVIOUS_PAIRS: tuple[list[Label], ...] = ([0, 1], [False, True], ["no", "yes"])
_ANSWERS = {"yes": True, "y": True, "t": True, "1": True, "no": False, "n": False, "f": False, "0": False}
"""By loose spelling, in which true is 1."""

_FEW_CLASSES = 10  # So few numbers are classes, however few rows each has.
_SPELLINGS_A_CLASS = 20  # With more distinct cells than this for each class allowed, merging cannot help.
_LARGEST_COUNT = 1e12


def label_column(table: Table, target: str | None, labels: Any) -> tuple[str, Column]:
    """The name and cells of the labels: the list `labels` if there is one, or else the target column."""
    if labels is None:
        if target is None:
            raise InvalidInputError("no_labels", "The model has no target column. Send 'labels' too.")
        (name,) = table.find([target], "the target")
        return name, table.column(name)
    return "labels", listed(labels, "labels", table.rows)


def listed(values: Any, field: str, rows: int | None = None) -> Column:
    """A request's list, as a column of `rows` cells."""
    if not isinstance(values, list | np.ndarray):
        raise InvalidInputError("invalid_request", f"{quote(field)} is {quote(values)}; it must be a list.")
    if rows is not None and len(values) != rows:
        detail = f"There are {len(values):,} {field} for {rows:,} rows. Send one for each row."
        raise InvalidInputError("uneven_labels", detail)
    return values


def read_labels(
    name: str,
    column: Column,
    used: Bools,
    most: int,
    *,
    as_spelt: bool = False,
    gaps: Sequence[Label] = (),
    copies: Floats | None = None,
) -> Levels:
    """The classes that a column holds. Unless it is taken `as_spelt`, a measurement or a doubled class is refused."""
    column = as_coded(column) if isinstance(column, list | np.ndarray) else column
    coded = as_coded(column)
    if len(coded.values) > _FEW_CLASSES and not as_spelt:
        counts = np.bincount(coded.codes[used], None if copies is None else copies[used], len(coded.values))
        _refuse_measurement(name, as_numbers(coded.values).numbers, counts)
    found = len(coded.values)
    if found <= _SPELLINGS_A_CLASS * most:
        is_missing = _gap_test(coded.values, gaps, as_spelt=as_spelt)
        levels = read_levels(name, column, used, merge_case=not as_spelt, is_missing=is_missing)
        found = len(levels.labels)
        if found <= most:
            if not as_spelt:
                _refuse_doubled_class(name, levels.labels)
            return levels
    raise over_limit(f"{quote(name)} has {found:,} classes", most, "max_classes", "Merge the rare ones.")


def match_labels(name: str, column: Column, classes: list[Label], gaps: Sequence[Label] = ()) -> Ints:
    """Each row's position among known classes, or GAP."""
    coded, matcher = as_coded(column), Matcher(classes)
    is_missing = _gap_test([*classes, *coded.values], gaps, as_spelt=False)

    def code(cell: Any) -> int:
        found = matcher.find(cell)
        return found if found is not None else GAP if is_missing(cell) else UNKNOWN

    codes = np.array(list(map(code, coded.values)), np.int32)[coded.codes]
    if len(unknown := np.flatnonzero(codes == UNKNOWN)):
        raise refuse_cells(name, coded, unknown, f"is not one of the classes {listing(classes)}")
    return codes


def read_weights(name: str, column: Column) -> Floats:
    """A column of counts."""
    counts = as_numbers(column).numbers
    wrong = np.flatnonzero(~((counts >= 0) & (counts <= _LARGEST_COUNT) & (counts == np.floor(counts))))
    if len(wrong):
        remedy = (
            "'weights' say how many times a row occurs, in whole numbers from 0 up."
            " For survey weights, name the column in 'sampling_weights'."
        )
        raise refuse_cells(name, column, wrong, "is not a count", remedy)
    return counts


def read_sampling_weights(name: str, column: Column, used: Bools) -> Floats:
    """A column of survey weights, with 0 for the rows that are not in use."""
    weights = as_numbers(column).numbers
    if len(wrong := np.flatnonzero(used & ~((weights > 0) & np.isfinite(weights)))):
        raise refuse_cells(name, column, wrong, "is not a positive number", "Correct it, or leave the row out.")
    return np.where(used, weights, 0)


def with_mean_one(weights: Floats, used: Bools) -> Floats:
    """Sampling weights whose scale is gone. Dividing by the largest first keeps the sum finite."""
    shares: Floats = np.where(used, weights / weights[used].max(), 0)
    return shares / float(shares[used].mean())


def find_class(classes: list[Label], wanted: Label, field: str) -> int:
    """The position of the class that a request's `field` names."""
    found = Matcher(classes).find(wanted)
    if found is None:
        detail = f"{quote(field)} names {quote(wanted)}, which is not one of the classes {listing(classes)}."
        raise InvalidInputError("unknown_class", detail)
    return found


def positive_class(classes: list[Label], positive: Label | None, threshold: object = None) -> int | None:
    """The position of the positive class; None with more than two, which take no `positive` or threshold."""
    if len(classes) == 2:
        return 1 if positive is None else find_class(classes, positive, "positive")
    if positive is not None or threshold is not None:
        field = "positive" if positive is not None else "threshold"
        detail = f"'{field}' is for two classes, but there are {len(classes)}: {listing(classes)}. Leave it out."
        raise InvalidInputError("two_classes_only", detail)
    return None


def is_obvious_pair(classes: list[Label]) -> bool:
    """Whether anyone would take the second class as the positive one."""
    return any(list(map(loose_spelling, classes)) == list(map(loose_spelling, pair)) for pair in _OBVIOUS_PAIRS)


def obvious_pair(label: Label) -> list[Label] | None:
    """0 and 1, false and true, or no and yes, if `label` is one of those."""
    for pair in _OBVIOUS_PAIRS:
        texts = list(map(spelling, pair))
        if (text := spelling(label).casefold()) in texts:
            both: list[Label] = [*texts] if isinstance(label, str) else [*pair]
            both[texts.index(text)] = label
            return both
    return None


def _gap_test(cells: list[Any], gaps: Sequence[Label], *, as_spelt: bool) -> Callable[[Any], bool]:
    """Which cells of a label column are gaps. More are among numbers than among words, which may be any class."""
    numbers = list(map(to_number, cells))
    if None not in numbers and any(number == number for number in numbers):
        words = NUMBER_GAP_WORDS
    else:
        words = frozenset({""}) if as_spelt else GAP_WORDS
    codes = [] if as_spelt else gap_codes(np.array(numbers, np.float64))
    declared = Matcher([*gaps, *codes])
    return lambda cell: is_gap(cell, words) or declared.find(cell) is not None


def _refuse_doubled_class(name: str, classes: list[Label]) -> None:
    """Two sources often spell one answer in two ways, and a model would then learn to tell the sources apart."""
    spelt = {loose_spelling(label): label for label in classes}
    twins = [(text[:-1], text) for text in spelt if text.endswith(".") and text[:-1] in spelt]
    if len(spelt) <= _FEW_CLASSES:
        shortened = [(text[0], text) for text in spelt if len(text) > 1 and text.isalpha() and text[0] in spelt]
        is_a_habit = len({letter for letter, _ in shortened}) > 1  # M and Male beside F and Female.
        twins += [(letter, word) for letter, word in shortened if is_a_habit or word in _ANSWERS]
    if spelt.keys() <= _ANSWERS.keys():
        twins += [(one, other) for one, other in combinations(spelt, 2) if _ANSWERS[one] == _ANSWERS[other]]
    if twins:
        pairs = "; ".join(f"{quote(spelt[one])} and {quote(spelt[other])}" for one, other in dict.fromkeys(twins))
        detail = (
            f"{quote(name)} seems to spell one class in two ways: {pairs}."
            " Spell each one way or, if they do differ, list the column in 'categorical'."
        )
        raise InvalidInputError("doubled_class", detail)


def _refuse_measurement(name: str, numbers: Floats, counts: np.ndarray) -> None:
    """`numbers` are the distinct cells' values, and `counts` their rows."""
    is_number = np.isfinite(numbers) & (counts > 0)
    distinct, rows = int(is_number.sum()), int(counts[is_number].sum())
    if distinct <= _FEW_CLASSES or distinct < 0.8 * np.count_nonzero(counts):
        return
    fractions = bool((numbers[is_number] % 1).any())
    thin = np.median(counts[is_number]) < (3 if distinct <= 20 else 10 if fractions else 5)
    if thin or (fractions and distinct > 100):
        detail = (
            f"{quote(name)} looks like a measurement, not a label: {distinct:,} distinct numbers in {rows:,}"
            " rows. Cut it into classes first or, if these are classes, list it in 'categorical'."
        )
        raise InvalidInputError("continuous_target", detail)
