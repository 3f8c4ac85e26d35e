"""Which rows are held out together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from models.arrays import Floats, Ints
from models.blocks.outcomes import Outcomes
from models.blocks.rows import Fold, Rows
from models.errors import InvalidInputError, over_limit, quote
from models.features.feature import GAP
from models.features.levels import read_groups
from models.features.ordering import read_order
from models.spec import Limits, Spec, Validation
from models.tables.dates import iso_date
from models.tables.table import Table
from models.validation.copies import NO_COPY, Likeness
from models.validation.dealing import DEFAULT_FOLDS, NEVER_HELD_OUT, Dealer

DEFAULT_HOLDOUT = 0.2
HOLDOUT_ABOVE_ROWS = 100_000


@dataclass(frozen=True)
class Steering:
    """A column that steers the split."""

    role: Literal["group", "order", "fold"]
    name: str
    keys: Floats | Ints
    """Each row's group, place in the order, or fold."""
    spell: Callable[[float], str] = lambda key: f"{key:.15g}"


@dataclass(frozen=True)
class Plan:
    """A way to split rows. It applies to any subset of them, so that tuning can split a fold again."""

    dealer: Dealer
    likeness: Likeness
    steering: Steering | None = None

    @property
    def role(self) -> str | None:
        return self.steering.role if self.steering else None

    @property
    def copies(self) -> Ints | None:
        """The sets of copies that this plan keeps whole. A column that steers has the last word."""
        return None if self.steering else self.likeness.copies

    def split(self, outcomes: Outcomes) -> list[Fold]:
        """What each fold holds out, of the rows whose label is not GAP. None is empty, and none holds them all."""
        folds = self._steered(self.steering, outcomes) if self.steering else self._shuffled(outcomes)
        total = _size(outcomes)
        return [fold for fold in folds if 0 < fold.size < total]

    def tuning_split(self, outcomes: Outcomes) -> list[Fold]:
        """A split for choosing among settings: at most five folds, each leaving every class to learn."""
        sizes = _class_sizes(outcomes)
        outcomes = replace(outcomes, labels=np.where(sizes[outcomes.labels] > 1, outcomes.labels, GAP))
        if outcomes.labels.max() == GAP:
            return []

        def leaves_every_class(fold: Fold) -> bool:
            held_out = np.bincount(outcomes.labels[fold.rows], fold.counts, len(sizes))
            return bool(((held_out < sizes) | (sizes == 0)).all())

        like_this = replace(self, dealer=replace(self.dealer, folds=min(self.dealer.folds, DEFAULT_FOLDS)))
        for plan in (like_this, Plan(Dealer(seed=self.dealer.seed), self.likeness)):
            if folds := list(filter(leaves_every_class, plan.split(outcomes))):
                return folds
        return []

    def subdivide(self, outcomes: Outcomes) -> list[Fold]:
        """Held-out rows in five random parts, with groups whole."""
        steering = self.steering if self.role == "group" else None
        return Plan(Dealer(seed=self.dealer.seed), self.likeness, steering).split(outcomes)

    def shortfall(self, rows: Rows) -> str | None:
        """Why these rows are too few to split, if they are."""
        needed = self.dealer.folds if self.dealer.holdout is None else 2
        if self.steering and self.role == "group":
            groups = len(np.unique(rows.select(self.steering.keys)))
            if groups < needed:
                return f"there are only {groups} group(s)"
        sizes = _class_sizes(rows.outcomes)
        if self.role in ("fold", "order") or sizes.min() >= needed:
            return None
        return f"class {quote(rows.classes[sizes.argmin()])} has only {sizes.min():.0f} row(s)"

    def clusters(self, outcomes: Outcomes) -> Ints | None:
        """Each row's group, for intervals and tests, if the rows are not independent."""
        if self.steering and self.role == "group":
            return np.asarray(self.steering.keys, np.intp)
        if self.copies is None or outcomes.counts is not None:
            return outcomes.clusters
        rows = len(self.copies)
        return np.where(self.copies == NO_COPY, np.arange(rows), rows + self.copies)

    def describe(self, outcomes: Outcomes, folds: list[Fold]) -> str:
        """The method in words: as it turned out in these folds or, without any, as it was asked for."""
        whole = ", with groups kept whole" if self.role == "group" else ""
        if self.dealer.holdout is None:
            return f"{len(folds) or self.dealer.folds} {'given' if self.role == 'fold' else 'stratified'} folds{whole}"
        share = folds[0].size / _size(outcomes) if folds else self.dealer.holdout
        percent = f"{100 * share:.2g}%" if share < 0.99 else "99%"
        if self.steering is None or self.role != "order":
            return f"one holdout of a random {percent} of rows{whole}"
        method = f"one holdout of the last {percent} of rows by {quote(self.steering.name)}"
        return f"{method}, from {self.steering.spell(self.steering.keys[folds[0].rows].min())}" if folds else method

    def _steered(self, steering: Steering, outcomes: Outcomes) -> list[Fold]:
        rows = np.flatnonzero(outcomes.labels > GAP)
        keys, chosen = steering.keys[rows], outcomes.take(rows)
        if steering.role == "fold":
            numbers = np.unique(keys, return_inverse=True)[1] % self.dealer.folds
        elif steering.role == "order":
            numbers = self.dealer.last(keys.astype(np.float64), chosen.counts)
        else:
            numbers = self.dealer.groups(chosen.labels, keys.astype(np.intp), chosen.counts)
        folds = (rows[numbers == number] for number in range(self.dealer.rounds))
        return [Fold(fold, None if outcomes.counts is None else outcomes.counts[fold]) for fold in folds]

    def _shuffled(self, outcomes: Outcomes) -> list[Fold]:
        """Sets of copies are dealt whole, and the other rows one by one."""
        labels, counts, copies = outcomes.labels, outcomes.counts, self.copies
        singles = self.likeness.order
        if np.count_nonzero(labels > GAP) < len(singles):
            singles = singles[labels[singles] > GAP]
        numbers = np.full(len(labels), NEVER_HELD_OUT, np.int32)
        if copies is not None:
            copied, singles = singles[copies[singles] != NO_COPY], singles[copies[singles] == NO_COPY]
            their_counts = None if counts is None else counts[copied]
            numbers[copied] = self.dealer.groups(labels[copied], copies[copied], their_counts)
        if counts is None:
            numbers[singles] = self.dealer.rows(labels[singles])
            return [Fold(np.flatnonzero(numbers == number)) for number in range(self.dealer.rounds)]
        folds = []
        for number, parts in enumerate(self.dealer.counts(labels[singles], counts[singles])):
            held_out = np.where(numbers == number, counts, 0)
            held_out[singles] = parts
            folds.append(Fold(np.flatnonzero(held_out), held_out[held_out > 0]))
        return folds


def make_plan(table: Table, spec: Spec, rows: Rows, limits: Limits) -> Plan:
    """The plan that a request asks for. Without validation it is still the plan for tuning."""
    asked = spec.validation or Validation()
    with table.located():
        steering = _read_steering(table, spec, asked, rows)
    folds, holdout = asked.folds or DEFAULT_FOLDS, asked.holdout
    if steering and steering.role == "fold":
        folds = int(rows.select(steering.keys).max()) + 1
    elif asked.order_by is not None or (asked.folds is None and rows.class_weights.sum() >= HOLDOUT_ABOVE_ROWS + 0.5):
        holdout = holdout or DEFAULT_HOLDOUT
    if folds > limits.max_folds:
        what = f"Validation{f' by {quote(asked.fold_column)}' if asked.fold_column else ''} has"
        raise over_limit(f"{what} {folds:,} folds", limits.max_folds, "max_folds", "Use fewer.")
    return Plan(Dealer(folds, holdout, asked.seed), Likeness(rows), steering)


def _read_steering(table: Table, spec: Spec, asked: Validation, rows: Rows) -> Steering | None:
    if asked.column is None:
        clusters = rows.outcomes.clusters
        return None if clusters is None else Steering("group", spec.cluster or "", clusters)
    (name,) = table.find([asked.column], "named in 'validation'")
    if asked.group_by is not None:
        return Steering("group", name, read_groups(name, table.column(name), rows.used))
    if asked.order_by is None:
        steering = Steering("fold", name, read_groups(name, table.column(name), rows.used))
    else:
        keys, is_date = read_order(name, table.column(name), rows.used, spec.date_order)
        steering = Steering("order", name, keys, iso_date) if is_date else Steering("order", name, keys)
    if np.ptp(rows.select(steering.keys)) == 0:
        detail = f"Every row has the same {quote(name)}, so it cannot split them. Choose another column."
        raise InvalidInputError("invalid_validation", detail)
    return steering


def _class_sizes(outcomes: Outcomes) -> Floats:
    """The observations of each class: a count is so many, and a row with a sampling weight is one."""
    used = outcomes.labels > GAP
    counts = None if outcomes.counts is None else outcomes.counts[used]
    return np.bincount(outcomes.labels[used], counts).astype(np.float64)


def _size(outcomes: Outcomes) -> float:
    used = outcomes.labels > GAP
    return float(np.count_nonzero(used) if outcomes.counts is None else outcomes.counts[used].sum())
