"""Rows of one class against the rest, ordered by score. Every two-class figure follows from this."""

import functools
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from models.arrays import Bools, Floats, Ints, Json
from models.errors import InvalidInputError
from models.spec import ThresholdRule

TIE = 1e-12
_MOST_POINTS = 500
_CALIBRATION_BINS = 10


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
    def precision(self) -> Floats:
        return self.true_positives / (self.true_positives + self.false_positives)

    @property
    def totals(self) -> tuple[float, float]:
        """The positive rows and the negative."""
        return float(self.true_positives[-1]), float(self.false_positives[-1])

    def auc(self) -> tuple[float | None, list[float] | None]:
        """The area under the ROC curve and its 95% interval (DeLong, DeLong and Clarke-Pearson 1988)."""
        positives, negatives = self.totals
        if not positives or not negatives:
            return None, None
        outranked = (self.true_positives - self.positives / 2) / positives
        area = float(np.einsum("n,n->", self.negatives, outranked)) / negatives
        if min(positives, negatives) < 2:
            return area, None
        outranking = 1 - (self.false_positives - self.negatives / 2) / negatives
        variance = 0.0
        for counts, shares, total in (
            (self.positives, outranking, positives),
            (self.negatives, outranked, negatives),
        ):
            shares -= area
            variance += float(np.einsum("n,n,n->", counts, shares, shares)) / (total - 1) / total
        margin = NormalDist().inv_cdf(0.975) * variance**0.5
        return area, [max(0.0, area - margin), min(1.0, area + margin)]

    def average_precision(self) -> float | None:
        positives, _ = self.totals
        return float(np.einsum("n,n->", self.positives, self.precision)) / positives if positives else None

    def curves(self, most: int = _MOST_POINTS) -> Json:
        positives, negatives = self.totals
        points = self._spread_points(most - 1)
        recall, thresholds = self.true_positives[points] / (positives or 1), self.scores[points].tolist()
        roc = {
            "false_positive_rate": [0.0, *(self.false_positives[points] / (negatives or 1)).tolist()],
            "true_positive_rate": [0.0, *recall.tolist()],
            "threshold": [None, *thresholds],
        }
        precision_recall = {
            "recall": recall.tolist(),
            "precision": self.precision[points].tolist(),
            "threshold": thresholds,
        }
        return {
            "roc": roc if positives and negatives else None,
            "precision_recall": precision_recall if positives else None,
            "calibration": self._calibration(),
        }

    def histogram(self, bins: int) -> tuple[Floats, Floats, Floats]:
        """For equal bins of score, lowest first: positive rows, negative rows, and the sum of their scores."""
        edges = len(self.scores) - np.searchsorted(self.scores[::-1], np.arange(bins) / bins)
        parts = [slice(start, stop) for start, stop in zip(np.append(edges[1:], 0), edges, strict=True)]
        positives, negatives = (np.array([a[part].sum() for part in parts]) for a in (self.positives, self.negatives))
        weighted = self.scores * (self.positives + self.negatives)
        return positives, negatives, np.array([weighted[part].sum() for part in parts])

    def choose_threshold(self, rule: ThresholdRule) -> float:
        """The distinct score that a rule picks; of several that are equally good, the highest."""
        hits, alarms = self.true_positives, self.false_positives
        positives, negatives = self.totals
        if not positives or not negatives:
            raise InvalidInputError("unreachable_threshold", "A threshold rule needs rows of both classes.")
        if rule.min_recall is not None:
            return float(self.scores[np.argmax(hits / positives >= rule.min_recall - TIE)])
        if rule.min_precision is not None:
            reached = np.flatnonzero(self.precision >= rule.min_precision - TIE)
            if not len(reached):
                detail = (
                    f"No threshold reaches a precision of {rule.min_precision:g}; the best is"
                    f" {self.precision.max():.4g}. Lower 'min_precision'."
                )
                raise InvalidInputError("unreachable_threshold", detail)
            return float(self.scores[reached[-1]])
        if rule.costs is not None:
            merit = -(rule.costs.false_positive * alarms + rule.costs.false_negative * (positives - hits))
        elif rule.maximize == "f1":
            merit = 2 * hits / (hits + alarms + positives)
        else:
            merit = hits * negatives - alarms * positives if rule.maximize == "youden" else hits - alarms
        return float(self.scores[np.argmax(merit >= merit.max() - TIE * abs(merit.max()))])

    def _spread_points(self, most: int) -> Ints:
        """Thresholds evenly spaced along each axis of the ROC curve, with the first and the last."""
        if len(self.scores) <= most:
            return np.arange(len(self.scores))
        shares = np.linspace(0, 1, most // 2 - 1)
        along = [np.searchsorted(counts, shares * counts[-1]) for counts in (self.true_positives, self.false_positives)]
        return np.unique(np.concatenate([*along, [len(self.scores) - 1]]))

    def _calibration(self) -> Json:
        positives, negatives, scores = self.histogram(_CALIBRATION_BINS)
        rows = positives + negatives
        filled = rows > 0
        return {
            "predicted": (scores[filled] / rows[filled]).tolist(),
            "observed": (positives[filled] / rows[filled]).tolist(),
            "rows": rows[filled].astype(np.int64).tolist(),
        }
