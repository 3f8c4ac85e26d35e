"""The area under the ROC curve, and its variance (DeLong, DeLong and Clarke-Pearson 1988).

The area is the share of pairs, of one positive row and one negative, that the scores put in the right order. Only
rows of one fold are paired: each fold's fit has an intercept of its own, which runs against that fold's labels.
"""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from models.arrays import Floats
from models.evaluation.ranking import Ranking
from models.evaluation.scored import Scored, observations, variance_of_sum

_Z_95 = NormalDist().inv_cdf(0.975)


class Auc:
    """One class against the rest."""

    def __init__(self, scored: Scored, label: int, pooled: Ranking | None = None) -> None:
        """`pooled` is the ranking of all the rows, if the caller has it."""
        self._scored, self._label = scored, label
        if pooled is not None and len(scored.folds) == 1:
            self._rankings = [pooled]
        else:
            self._rankings = [scored.ranking(label, fold) for fold in scored.folds]
        totals = np.array([ranking.totals for ranking in self._rankings])
        self._positives, self._negatives = totals.sum(axis=0).tolist()
        self._pairs = float(totals[:, 0] @ totals[:, 1])
        in_order = sum(np.einsum("n,n->", each.negatives, _positives_above(each)) for each in self._rankings)
        self.area = min(1.0, float(in_order) / self._pairs) if self._pairs else None

    @property
    def has_variance(self) -> bool:
        enough = min(self._positives, self._negatives, observations(self._scored.outcomes)) >= 2
        return enough and self.area is not None

    def interval(self) -> list[float] | None:
        """The 95% interval."""
        if self.area is None or not self.has_variance:
            return None
        margin = _Z_95 * math.sqrt(self._variance())
        return [max(0.0, self.area - margin), min(1.0, self.area + margin)]

    def influences(self) -> Floats:
        """How far each row moves the area. The area's variance is that of their sum."""
        scores, is_positive = self._scored.probabilities[self._label], self._scored.labels == self._label
        influences = np.empty(len(scores))
        for fold, (ranking, of_positive, of_negative) in zip(self._scored.folds, self._by_score(), strict=True):
            positions = ranking.positions(scores[fold])
            influences[fold] = np.where(is_positive[fold], of_positive[positions], of_negative[positions])
        return influences

    def _variance(self) -> float:
        outcomes = self._scored.outcomes
        if outcomes.sampled or outcomes.clusters is not None:
            return variance_of_sum(self.influences(), outcomes)
        # Independent rows need not be looked up one by one.
        variance = 0.0
        for ranking, of_positive, of_negative in self._by_score():
            variance += np.einsum("n,n,n->", ranking.positives, of_positive, of_positive)
            variance += np.einsum("n,n,n->", ranking.negatives, of_negative, of_negative)
        return variance

    def _by_score(self) -> Iterator[tuple[Ranking, Floats, Floats]]:
        """For each fold, the influence of a positive row and of a negative one at each distinct score."""
        area = self.area or 0.0
        for ranking in self._rankings:
            positives, negatives = ranking.totals
            of_positive = ranking.negatives / 2
            of_positive -= ranking.false_positives
            of_positive += (1 - area) * negatives  # The negatives below it, less their expected number.
            of_positive *= _bessel(self._positives) / self._pairs
            of_negative = _positives_above(ranking)
            of_negative -= area * positives
            of_negative *= _bessel(self._negatives) / self._pairs
            yield ranking, of_positive, of_negative


def mean_area(scored: Scored, positive: int | None) -> float | None:
    """The positive class's area, or with more classes the mean of those that are defined."""
    labels = range(len(scored.classes)) if positive is None else [positive]
    areas = [area for label in labels if (area := Auc(scored, label).area) is not None]
    return sum(areas) / len(areas) if areas else None


def _positives_above(ranking: Ranking) -> Floats:
    """At each score. A tie counts as a half."""
    return ranking.true_positives - ranking.positives / 2


def _bessel(count: float) -> float:
    """The factor that makes a sum of squared deviations unbiased."""
    return math.sqrt(count / (count - 1))
