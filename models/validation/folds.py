"""Which rows are held out together."""

import math
import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.blocks.outcomes import Outcomes
from models.errors import InvalidInputError, over_limit, quote
from models.features.feature import GAP
from models.features.types import compact, read_levels, refuse_cells
from models.quantiles import quantiles
from models.spec import Limits, Validation
from models.tables.cells import spelling
from models.tables.columns import as_numbers
from models.tables.table import Table

DEFAULT_FOLDS = 5
DEFAULT_HOLDOUT = 0.2
HOLDOUT_ABOVE_ROWS = 100_000
_ISO_DATE = re.compile(r"\d{4}(-\d\d|[-/]\d\d[-/]\d\d([T ]\d\d:.*)?|[- ]?Q\d|-?W\d\d)")


@dataclass(frozen=True)
class Plan:
    """A way to split rows. It applies to any subset of them, so that tuning can split a fold again."""

    folds: int = DEFAULT_FOLDS
    holdout: float | None = None
    seed: int = 0
    role: Literal["group", "order", "fold"] | None = None
    keys: Floats | Ints | None = None
    """Each row's group, place in the order, or fold."""

    def describe(self) -> str:
        if self.holdout is not None:
            which = "last" if self.role == "order" else "random"
            scheme = f"one holdout of {'the' if which == 'last' else 'a'} {which} {self.holdout:.0%} of rows"
        else:
            scheme = f"{self.folds} {'given' if self.role == 'fold' else 'stratified'} folds"
        return scheme + (", with groups kept whole" if self.role == "group" else "")

    def obstacle(self, labels: Ints) -> tuple[int | None, int] | None:
        """Why these rows are too few: a class and its rows, or None and the number of groups."""
        needed = self.folds if self.holdout is None else 2
        if self.role == "group" and self.keys is not None:
            groups = np.count_nonzero(np.bincount(self.keys[labels > GAP].astype(np.intp)))
            if groups < needed:
                return None, int(groups)
        counts = np.bincount(labels[labels > GAP])
        if self.role in ("fold", "order") or counts.min() >= needed:
            return None
        return int(counts.argmin()), int(counts.min())

    def split(self, labels: Ints, weights: Floats | None) -> list[Ints]:
        """The rows held out by each fold, among those whose label is not GAP."""
        rows = np.flatnonzero(labels > GAP)
        keys = None if self.keys is None else self.keys[rows]
        if keys is not None and self.role == "fold":
            fold = np.unique(keys, return_inverse=True)[1] % self.folds
        elif keys is not None and self.role == "order":
            fold = self._last(keys.astype(np.float64), None if weights is None else weights[rows])
        elif keys is not None:
            fold = self._grouped(labels[rows], np.unique(keys, return_inverse=True)[1])
        else:
            fold = self._deal(labels[rows], np.random.default_rng(self.seed).permutation(len(rows)))
        held = [rows[fold == number] for number in range(1 if self.holdout else self.folds)]
        return [part for part in held if 0 < len(part) < len(rows)]

    def tuning_split(self, outcomes: Outcomes) -> list[Ints]:
        """A split for choosing among candidates: at most five folds, each leaving every class to learn."""
        labels, weights = outcomes.labels, outcomes.weights
        inner = replace(self, folds=min(self.folds, DEFAULT_FOLDS))
        counts = np.bincount(labels[labels > GAP])
        labels = np.where(counts[labels] > 1, labels, GAP)
        if labels.max() == GAP:
            return []
        for plan in (inner, Plan(seed=self.seed)):
            held = plan.split(labels, weights)
            held = [h for h in held if (np.bincount(labels[h], minlength=len(counts)) < counts).all()]
            if held:
                return held
        return []

    def _deal(self, classes: Ints, order: Ints) -> Ints:
        """Deal units, in this order, so that each fold gets its share of each class."""
        shuffled = classes[order]
        by_class = order[np.argsort(shuffled, kind="stable")]
        members = np.split(by_class, np.cumsum(np.bincount(shuffled))[:-1])
        fold = np.full(len(classes), -1, np.int16)
        dealt = 0
        for units in sorted(filter(len, members), key=np.min):  # Not by class, so that names do not matter.
            if self.holdout is None:
                fold[units] = np.arange(dealt, dealt + len(units)) % self.folds
            else:
                fold[units[: min(len(units) - 1, max(1, round(self.holdout * len(units))))]] = 0
            dealt += len(units)
        return fold

    def _grouped(self, labels: Ints, groups: Ints) -> Ints:
        """Deal whole groups, each under the rarest class in it, and for folds the largest first."""
        rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
        sizes = np.bincount(groups)
        rarest = np.full(len(sizes), len(rarity))
        np.minimum.at(rarest, groups, rarity[labels])
        order = np.random.default_rng(self.seed).permutation(len(sizes))
        if self.holdout is None:
            order = order[np.argsort(-sizes[order], kind="stable")]
        return self._deal(rarest, order)[groups]

    def _last(self, keys: Floats, weights: Floats | None) -> Ints:
        total = len(keys) if weights is None else float(weights.sum())
        first_held = total - math.ceil((self.holdout or 0) * total - 1e-9)
        (cut,) = quantiles(keys, weights, [min(1, max(0, first_held - 1e-3) / max(1, total - 1))])
        return np.where(keys >= cut if cut > keys.min() else keys > cut, 0, -1)


def make_plan(table: Table, asked: Validation, used: Bools, limits: Limits) -> Plan:
    """The plan that a request asks for, with its column read."""
    large = asked.folds is None and asked.fold_column is None and used.sum() > HOLDOUT_ABOVE_ROWS
    holdout = asked.holdout or (DEFAULT_HOLDOUT if large or asked.order_by is not None else None)
    plan = Plan(asked.folds or DEFAULT_FOLDS, holdout, asked.seed)
    if asked.column is not None:
        (name,) = table.find([asked.column], "named in 'validation'")
        keys = _read_keys(table, name, used, ordered=asked.order_by is not None)
        if asked.group_by is not None:
            plan = replace(plan, role="group", keys=keys)
        elif keys[used].min() == keys[used].max():
            detail = f"Every row has the same {quote(name)}, so it cannot split them. Choose another column."
            raise InvalidInputError("invalid_validation", detail)
        elif asked.order_by is not None:
            plan = replace(plan, role="order", keys=keys)
        else:
            plan = replace(plan, role="fold", keys=keys, folds=int(keys.max()) + 1)
    if plan.folds > limits.max_folds:
        what = f"Validation{f' by {quote(asked.fold_column)}' if asked.fold_column else ''} has"
        raise over_limit(f"{what} {plan.folds:,} folds", limits.max_folds, "max_folds", "Use fewer.")
    return plan


def _read_keys(table: Table, name: str, used: Bools, *, ordered: bool) -> Floats | Ints:
    column = table.column(name)
    numbers, words = as_numbers(compact(column)) if ordered else (None, ())
    if numbers is not None and not len(words):
        keys: Floats | Ints = numbers
        gaps = ~np.isfinite(numbers)
    else:
        levels = read_levels(name, column, used, merge_case=False, gap_words=())
        keys, gaps = levels.codes, levels.codes == GAP
        undated = [code for code, label in enumerate(levels.labels) if not _ISO_DATE.fullmatch(spelling(label))]
        if ordered and undated:
            fault = "has no sure place in an order"
            remedy = "Order by numbers, or by dates written as 2027-01-31."
            raise refuse_cells(name, column, np.flatnonzero(np.isin(keys, undated)), fault, remedy)
    if (gaps & used).any():
        remedy = "A column that steers validation needs a value in every row."
        raise refuse_cells(name, column, np.flatnonzero(gaps & used), "is a gap", remedy)
    return keys
