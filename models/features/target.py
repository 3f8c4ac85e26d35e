"""The labels and counts of training rows."""

from typing import Any

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.errors import InvalidInputError, listing, over_limit, quote
from models.features.feature import GAP, UNKNOWN
from models.features.types import Levels, read_levels, refuse_cells
from models.tables.cells import GAP_WORDS, Label, Matcher, is_gap, loose_spelling, to_number
from models.tables.columns import Column, as_coded, as_numbers
from models.tables.table import Table

_OBVIOUS_PAIRS = (["0", "1"], ["false", "true"], ["no", "yes"])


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


def read_labels(name: str, column: Column, used: Bools, most: int, *, as_spelt: bool = False) -> Levels:
    """The classes that a column holds. A measurement is refused unless it is to be taken `as_spelt`."""
    coded = as_coded(column)
    if len(coded.values) > 10 and not as_spelt:
        _refuse_measurement(name, coded.values, np.bincount(coded.codes[used], minlength=len(coded.values)))
    found = len(coded.values)
    if found <= 20 * most:
        levels = read_levels(name, coded, used, merge_case=not as_spelt, gap_words=GAP_WORDS)
        found = len(levels.labels)
        if found <= most:
            return levels
    raise over_limit(f"{quote(name)} has {found:,} classes", most, "max_classes", "Merge the rare ones.")


def match_labels(name: str, column: Column, classes: list[Label]) -> Ints:
    """Each row's position among known classes, or GAP."""
    coded, matcher = as_coded(column), Matcher(classes)

    def code(cell: Any) -> int:
        found = matcher.find(cell)
        gap = is_gap(cell) or (isinstance(cell, str) and cell.strip() in GAP_WORDS)
        return found if found is not None else GAP if gap else UNKNOWN

    codes = np.array(list(map(code, coded.values)), np.int32)[coded.codes]
    if len(unknown := np.flatnonzero(codes == UNKNOWN)):
        raise refuse_cells(name, coded, unknown, f"is not one of the classes {listing(classes)}")
    return codes


def read_weights(name: str, column: Column) -> Floats:
    """A column of counts."""
    counts, _ = as_numbers(column)
    wrong = np.flatnonzero(~((counts >= 0) & (counts <= 1e12) & (counts == np.floor(counts))))
    if len(wrong):
        remedy = "Weights say how many times a row occurs: round them to whole numbers from 0 up."
        raise refuse_cells(name, column, wrong, "is not a count", remedy)
    return counts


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
    return list(map(loose_spelling, classes)) in _OBVIOUS_PAIRS


def obvious_pair(label: Label) -> list[Label] | None:
    """0 and 1, false and true, or no and yes, if `label` is one of those."""
    for pair, typed in zip(_OBVIOUS_PAIRS, ([0, 1], [False, True], ["no", "yes"]), strict=True):
        if loose_spelling(label) in pair:
            both: list[Label] = list(pair if isinstance(label, str) else typed)  # type: ignore[call-overload]
            both[pair.index(loose_spelling(label))] = label
            return both
    return None


def _refuse_measurement(name: str, values: list[Any], counts: Ints) -> None:
    numbers = np.array([to_number(value) for value in values], np.float64)
    is_number = np.isfinite(numbers) & (counts > 0)
    distinct, rows = int(is_number.sum()), int(counts[is_number].sum())
    if distinct <= 10 or distinct < 0.8 * np.count_nonzero(counts):
        return
    fractions = bool((numbers[is_number] % 1).any())
    thin = np.median(counts[is_number]) < (3 if distinct <= 20 else 10 if fractions else 5)
    if thin or (fractions and distinct > 100):
        detail = (
            f"{quote(name)} looks like a measurement, not a label: {distinct:,} distinct numbers in {rows:,}"
            " rows. Cut it into classes first or, if these are classes, list it in 'categorical'."
        )
        raise InvalidInputError("continuous_target", detail)
