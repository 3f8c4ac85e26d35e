"""Rows of one class against the rest, ordered by score. Every two-class figure follows from this."""

import functools
from dataclasses import dataclass

import numpy as np

from models.arrays import Bools, Floats, Ints

TIE = 1e-12
"""Scores this close, relative to their size, differ only by rounding."""


@dataclass(frozen=True)
class Ranking:
    """Distinct scores, highest first, with the rows of each kind that have them."""

    scores: Floats
    positives: Floats
    negatives: Floats

    @classmethod
    def of(cls, scores: Floats, is_positive: Bools, weights: Floats | None) -> "Ranking":
        if weights is None:
            # Non-negative floats sort as their bits do, so the label can ride in the last one.
            keys = np.ascontiguousarray(scores).view(np.uint64) << np.uint64(1)
            keys |= is_positive
            keys.sort()
            ordered = (keys >> np.uint64(1)).view(np.float64)
            positives = (keys & np.uint64(1)).astype(np.float64)
            negatives = 1 - positives
        else:
            order = np.argsort(scores)
            ordered, positives = scores[order], (weights * is_positive)[order]
            negatives = weights[order] - positives
        distinct = ordered[1:] * (1 - TIE) > ordered[:-1]
        if not distinct.all():
            starts = np.append(0, np.flatnonzero(distinct) + 1)
            ordered = ordered[starts]
            positives, negatives = np.add.reduceat(positives, starts), np.add.reduceat(negatives, starts)
        return cls(ordered[::-1], positives[::-1], negatives[::-1])

    @functools.cached_property
    def true_positives(self) -> Floats:
        """With each score as the threshold."""
        return np.cumsum(self.positives)

    @functools.cached_property
    def false_positives(self) -> Floats:
        return np.cumsum(self.negatives)

    @functools.cached_property
    def flagged(self) -> Floats:
        return self.true_positives + self.false_positives

    @functools.cached_property
    def precision(self) -> Floats:
        return self.true_positives / self.flagged

    @property
    def totals(self) -> tuple[float, float]:
        """The positive rows and the negative."""
        return float(self.true_positives[-1]), float(self.false_positives[-1])

    def positions(self, scores: Floats) -> Ints:
        """Where each of the rows that were ranked stands among the distinct scores."""
        return len(self.scores) - np.searchsorted(self.scores[::-1], scores, side="right")

    def average_precision(self) -> float | None:
        positives, _ = self.totals
        return float(np.einsum("n,n->", self.positives, self.precision)) / positives if positives else None

    def ks(self) -> float | None:
        """The Kolmogorov-Smirnov statistic: the widest gap between the two kinds' distributions of scores."""
        positives, negatives = self.totals
        if not positives or not negatives:
            return None
        gaps = self.true_positives - self.false_positives * (positives / negatives)
        return float(max(gaps.max(), -gaps.min())) / positives
