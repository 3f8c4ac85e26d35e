"""How good a set of probabilities or predictions is."""

import functools
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints, Json
from models.evaluation.confusion import RATES, agreement, class_rates, confusion_matrix, decide, macro
from models.evaluation.ranking import Ranking
from models.parallel import by_column
from models.spec import ThresholdRule
from models.tables.cells import Label

DEFAULT_THRESHOLD = 0.5
_FLOOR = 1e-15
_CURVES_UP_TO_CLASSES = 20


@dataclass(frozen=True)
class Scored:
    """Labelled rows with their classes × rows probabilities."""

    classes: list[Label]
    labels: Ints
    probabilities: Floats
    weights: Floats | None = None

    @functools.cached_property
    def _own(self) -> Floats:
        """The probability of each row's own class."""
        return np.asarray(np.take_along_axis(self.probabilities, self.labels[None], axis=0)[0])

    def log_loss(self) -> float:
        return float(-np.average(np.log(np.maximum(self._own, _FLOOR)), weights=self.weights)) + 0.0

    def brier(self) -> float:
        errors = np.square(1 - self._own)
        if len(self.classes) > 2:
            errors += np.einsum("kn,kn->n", self.probabilities, self.probabilities) - np.square(self._own)
        return float(np.average(errors, weights=self.weights))

    def ranking(self, label: int) -> Ranking:
        return Ranking.of(self.probabilities[label], self.labels == label, self.weights)

    def pooled_ranking(self) -> Ranking:
        """Every row against every class, as one two-class problem; of very many, an even selection of rows."""
        rows = slice(None, None, max(1, self.probabilities.size // 200_000))
        is_own = self.labels[rows] == np.arange(len(self.classes))[:, None]
        weights = None if self.weights is None else np.tile(self.weights[rows], len(self.classes))
        return Ranking.of(self.probabilities[:, rows].ravel(), is_own.ravel(), weights)


def evaluate(scored: Scored, positive: int | None, threshold: float | ThresholdRule | None) -> Json:
    """Every figure. With two classes `positive` is one of them; with more it is None."""
    classes = scored.classes
    if positive is not None:
        ranking = scored.ranking(positive)
        if isinstance(threshold, ThresholdRule):
            threshold = ranking.choose_threshold(threshold)
        cut = DEFAULT_THRESHOLD if threshold is None else threshold
        area, interval = ranking.auc()
        areas: list[Json] = [{"roc_auc": area}, {"roc_auc": area}]
        areas[positive]["average_precision"] = ranking.average_precision()
        overall = areas[positive] | {"roc_auc_ci": interval, "curves": ranking.curves()}
    else:
        cut = None
        areas = list(by_column(functools.partial(_against_the_rest, scored), range(len(classes)), len(scored.labels)))
        overall = {name: macro(each[name] for each in areas) for name in ("roc_auc", "average_precision")}
        overall["curves"] = scored.pooled_ranking().curves()
    predicted = decide(scored.probabilities, positive, cut)
    figures = evaluate_predictions(classes, scored.labels, predicted, positive, scored.weights)
    for own, more in zip(figures["per_class"], areas, strict=True):
        own.update(more)
    return figures | overall | {"threshold": cut, "log_loss": scored.log_loss(), "brier": scored.brier()}


def evaluate_predictions(
    classes: list[Label], labels: Ints, predicted: Ints, positive: int | None, weights: Floats | None = None
) -> Json:
    """The figures that need no probabilities; the others are None."""
    matrix = confusion_matrix(labels, predicted, weights, len(classes))
    per_class = class_rates(matrix)
    chosen = per_class if positive is None else [per_class[positive]]
    return {
        "rows": int(matrix.sum()),
        "classes": classes,
        "positive": None if positive is None else classes[positive],
        "threshold": None,
        "confusion_matrix": matrix.tolist(),
        **agreement(matrix),
        "balanced_accuracy": macro(rates["recall"] for rates in per_class),
        **{name: macro(rates[name] for rates in chosen) for name in RATES},
        **dict.fromkeys(("log_loss", "brier", "roc_auc", "roc_auc_ci", "average_precision")),
        "per_class": [
            {"class": label, **rates, "roc_auc": None, "average_precision": None}
            for label, rates in zip(classes, per_class, strict=True)
        ],
        "curves": None,
    }


def _against_the_rest(scored: Scored, label: int) -> Json:
    ranking = scored.ranking(label)
    area, interval = ranking.auc()
    figures: Json = {
        "roc_auc": area,
        "roc_auc_ci": interval,
        "average_precision": ranking.average_precision(),
    }
    if len(scored.classes) <= _CURVES_UP_TO_CLASSES:
        figures["curves"] = ranking.curves(100)
    return figures
