"""The confusion matrix and its rates."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints
from models.blocks.outcomes import Outcomes

_PARTS_OF_A_ROW = 2**30  # Sampling weights are counted in whole parts, so that an empty cell's sums cancel exactly.


class ClassRates(NamedTuple):
    """One class against the rest."""

    precision: float | None
    recall: float | None
    specificity: float | None
    false_positive_rate: float | None
    negative_predictive_value: float | None
    f1: float | None


class Confusion:
    """Rows by actual and predicted class. Its sums are Python's integers, which neither round nor overflow."""

    def __init__(self, outcomes: Outcomes, predicted: Ints, classes: int) -> None:
        cells = outcomes.labels.astype(np.intp) * classes + predicted
        matrix = np.bincount(cells, outcomes.weights, classes**2).reshape(classes, classes)
        self.matrix: Ints = np.rint(matrix).astype(np.int64)
        """Actual × predicted, in whole rows."""
        exact = np.rint(matrix * _PARTS_OF_A_ROW).astype(np.int64) if outcomes.sampled else self.matrix
        self._hits: list[int] = np.diag(exact).tolist()
        self._actual: list[int] = exact.sum(axis=1).tolist()
        self._predicted: list[int] = exact.sum(axis=0).tolist()
        self._total, self._right = sum(self._actual), sum(self._hits)

    def rates(self, label: int) -> ClassRates:
        hits, actual, predicted = self._hits[label], self._actual[label], self._predicted[label]
        rejections = self._total - actual - predicted + hits
        return ClassRates(
            precision=_ratio(hits, predicted),
            recall=_ratio(hits, actual),
            specificity=_ratio(rejections, self._total - actual),
            false_positive_rate=_ratio(predicted - hits, self._total - actual),
            negative_predictive_value=_ratio(rejections, self._total - predicted),
            f1=_ratio(2 * hits, actual + predicted),
        )

    def macro_rates(self) -> ClassRates:
        """The means over the classes. One that has rows but is never predicted has a precision of 0 here."""
        each = [self.rates(label) for label in range(len(self._hits))]
        each = [rates._replace(precision=0.0) if rates.recall == 0 else rates for rates in each]
        return ClassRates(*map(macro, zip(*each, strict=True)))

    def accuracy(self) -> float:
        return self._right / self._total

    def error_rate(self) -> float:
        return (self._total - self._right) / self._total

    def null_accuracy(self) -> float:
        return max(self._actual) / self._total

    def kappa(self) -> float | None:
        return _ratio(self._beyond_chance(), self._total**2 - _dot(self._actual, self._predicted))

    def mcc(self) -> float | None:
        """Gorodkin's correlation, which with two classes is Matthews'."""
        spreads = (self._total**2 - _dot(sums, sums) for sums in (self._actual, self._predicted))
        return _ratio(self._beyond_chance(), math.sqrt(math.prod(spreads)))

    def _beyond_chance(self) -> int:
        return self._right * self._total - _dot(self._actual, self._predicted)


def decide(probabilities: Floats, positive: int | None, threshold: float | None) -> Ints:
    """Each row's class, from classes × rows: by the threshold with two, or else the first most probable."""
    if positive is None or threshold is None:
        return np.asarray(probabilities.argmax(axis=0))
    is_positive = probabilities[positive] >= threshold
    return np.asarray((is_positive if positive else ~is_positive).view(np.int8))


def macro(values: Iterable[float | None]) -> float | None:
    """The mean over the classes for which a figure is defined."""
    defined = [value for value in values if value is not None]
    return _ratio(sum(defined), len(defined))


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _dot(left: list[int], right: list[int]) -> int:
    return sum(a * b for a, b in zip(left, right, strict=True))
