"""The confusion matrix and its rates."""

import math
from collections.abc import Iterable

import numpy as np

from models.arrays import Floats, Ints, Json

RATES = ("precision", "recall", "specificity", "false_positive_rate", "negative_predictive_value", "f1")


def decide(probabilities: Floats, positive: int | None, threshold: float | None) -> Ints:
    """Each row's class, from classes × rows: by the threshold with two, or else the first most probable."""
    if positive is None or threshold is None:
        return np.asarray(probabilities.argmax(axis=0))
    is_positive = probabilities[positive] >= threshold
    return np.asarray((is_positive if positive else ~is_positive).view(np.int8))


def confusion_matrix(actual: Ints, predicted: Ints, weights: Floats | None, classes: int) -> Ints:
    cells = actual.astype(np.intp) * classes + predicted
    return np.bincount(cells, weights, classes**2).astype(np.int64).reshape(classes, classes)


def class_rates(matrix: Ints) -> list[Json]:
    """Each class against the rest."""
    total = int(matrix.sum())
    figures = []
    for hits, actual, predicted in zip(
        np.diag(matrix).tolist(), matrix.sum(axis=1).tolist(), matrix.sum(axis=0).tolist(), strict=True
    ):
        rejections = total - actual - predicted + hits
        rates = (
            ratio(hits, predicted),
            ratio(hits, actual),
            ratio(rejections, total - actual),
            ratio(predicted - hits, total - actual),
            ratio(rejections, total - predicted),
            ratio(2 * hits, actual + predicted),
        )
        figures.append({"support": actual, **dict(zip(RATES, rates, strict=True))})
    return figures


def agreement(matrix: Ints) -> Json:
    """The figures that belong to the whole matrix. `mcc` is Gorodkin's, which with two classes is Matthews'."""
    actual, predicted = (
        matrix.sum(axis=1).astype(object),
        matrix.sum(axis=0).astype(object),
    )  # Exact integers.
    total, right, chance = int(matrix.sum()), int(np.trace(matrix)), actual @ predicted
    spread = math.sqrt((total**2 - predicted @ predicted) * (total**2 - actual @ actual))
    return {
        "accuracy": ratio(right, total),
        "error_rate": ratio(total - right, total),
        "null_accuracy": ratio(actual.max(), total),
        "mcc": ratio(right * total - chance, spread),
        "kappa": ratio(right * total - chance, total**2 - chance),
    }


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def macro(values: Iterable[float | None]) -> float | None:
    """The mean over the classes for which a figure is defined."""
    defined = [value for value in values if value is not None]
    return ratio(sum(defined), len(defined))
