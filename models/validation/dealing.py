"""Dealing rows, counts or whole groups among folds, so that each fold gets its share of each class."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints
from models.quantiles import quantiles

DEFAULT_FOLDS = 5
NEVER_HELD_OUT = -1
_MOST_DEALT_SINGLY = 2_000_000  # Counts that add up to more are drawn, which needs no memory for each copy.


@dataclass(frozen=True)
class Dealer:
    """Deals into `folds` folds or, given a `holdout` share, into that one."""

    folds: int = DEFAULT_FOLDS
    holdout: float | None = None
    seed: int = 0

    @property
    def rounds(self) -> int:
        return self.folds if self.holdout is None else 1

    def rows(self, labels: Ints) -> Ints:
        """Each row's fold."""
        return self._deal(labels, np.random.default_rng(self.seed).permutation(len(labels)))

    def counts(self, labels: Ints, counts: Floats) -> Iterator[Floats]:
        """For each fold, how much of each row's count it holds."""
        remaining = counts.astype(np.int64)
        if remaining.sum() <= _MOST_DEALT_SINGLY:
            copies = np.repeat(np.arange(len(labels)), remaining)
            fold = self.rows(labels[copies])
            for number in range(self.rounds):
                yield np.bincount(copies[fold == number], minlength=len(labels)).astype(np.float64)
            return
        random = np.random.default_rng(self.seed)
        for number in range(self.rounds):
            drawn = random.binomial(remaining, self.holdout or 1 / (self.folds - number))
            remaining -= drawn
            yield drawn.astype(np.float64)

    def groups(self, labels: Ints, groups: Ints, counts: Floats | None) -> Ints:
        """Each row's fold. A group is dealt under the rarest class in it, and into folds the largest go first."""
        groups = np.unique(groups, return_inverse=True)[1]
        sizes = np.bincount(groups, counts)
        rarity = np.argsort(np.argsort(np.bincount(labels, counts), kind="stable"))
        rarest = np.full(len(sizes), len(rarity))
        np.minimum.at(rarest, groups, rarity[labels])
        order = np.random.default_rng(self.seed).permutation(len(sizes))
        if self.holdout is None:
            order = order[np.argsort(-sizes[order], kind="stable")]
        return self._deal(rarest, order)[groups]

    def last(self, keys: Floats, counts: Floats | None) -> Ints:
        """Each row's fold, holding out the last share by these keys. Equal keys stay together."""
        total = len(keys) if counts is None else float(counts.sum())
        kept = total - math.ceil((self.holdout or 0) * total - 1e-9)
        # Just short of the first row to hold out, so that rounding cannot carry the cut beyond it.
        (cut,) = quantiles(keys, counts, [min(1, max(0, kept - 1e-3) / max(1, total - 1))])
        return np.where(keys >= cut if cut > keys.min() else keys > cut, 0, NEVER_HELD_OUT)

    def _deal(self, classes: Ints, order: Ints) -> Ints:
        """Each unit's fold, when each class's units are dealt in this order."""
        shuffled = classes[order].astype(np.min_scalar_type(classes.max(initial=0)))  # Short integers sort quickest.
        by_class = order[np.argsort(shuffled, kind="stable")]
        members = np.split(by_class, np.cumsum(np.bincount(shuffled))[:-1])
        fold = np.full(len(classes), NEVER_HELD_OUT, np.int32)
        dealt = 0
        for units in sorted(filter(len, members), key=np.min):  # Not by class, so that names do not matter.
            if self.holdout is None:
                fold[units] = np.arange(dealt, dealt + len(units)) % self.folds
            else:
                share = max(1, round(self.holdout * len(units)))
                fold[units[: min(share, len(units) - 1)]] = 0
            dealt += len(units)
        return fold
