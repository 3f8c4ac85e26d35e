"""How good a set of probabilities or predictions is."""

import functools
import math
from collections.abc import Mapping

from models.account.metrics import ClassMetrics, Metrics
from models.arrays import Ints
from models.blocks.outcomes import Outcomes
from models.evaluation.auc import Auc
from models.evaluation.confusion import Confusion, decide, macro
from models.evaluation.curves import curves, gains
from models.evaluation.scored import Scored
from models.evaluation.thresholds import Cut, choose_threshold
from models.parallel import by_column
from models.tables.cells import Label, Matcher

# Each class's own curves are small and few, so that the answer stays of a size to read.
_CURVES_UP_TO_CLASSES = 20
_POINTS_FOR_A_CLASS = 100


def evaluate(scored: Scored, positive: int | None, cut: Cut) -> Metrics:
    """Every figure. With two classes `positive` is one of them; with more it is None."""
    metrics = _of_many_classes(scored) if positive is None else _of_two_classes(scored, positive, cut)
    metrics.log_loss = scored.log_loss()
    metrics.brier = scored.brier()
    return metrics


def evaluate_predictions(classes: list[Label], outcomes: Outcomes, predicted: Ints, positive: int | None) -> Metrics:
    """The figures that need no probabilities; the others are None."""
    confusion = Confusion(outcomes, predicted, len(classes))
    means = confusion.macro_rates()
    supports = confusion.matrix.sum(axis=1).tolist()
    per_class = [
        ClassMetrics(label=label, support=support, **rates._asdict(), roc_auc=None, average_precision=None)
        for label, support, rates in zip(classes, supports, map(confusion.rates, range(len(classes))), strict=True)
    ]
    return Metrics(
        rows=len(predicted) if outcomes.weights is None else round(outcomes.weights.sum()),
        classes=classes,
        positive=None if positive is None else classes[positive],
        confusion_matrix=confusion.matrix.tolist(),
        accuracy=confusion.accuracy(),
        error_rate=confusion.error_rate(),
        null_accuracy=confusion.null_accuracy(),
        balanced_accuracy=means.recall,
        mcc=confusion.mcc(),
        kappa=confusion.kappa(),
        **(means if positive is None else confusion.rates(positive))._asdict(),
        per_class=per_class,
        threshold=None,
        log_loss=None,
        brier=None,
        roc_auc=None,
        roc_auc_ci=None,
        average_precision=None,
        ks=None,
        gains=None,
        curves=None,
    )


def _of_two_classes(scored: Scored, positive: int, cut: Cut) -> Metrics:
    ranking = scored.ranking(positive)
    threshold = choose_threshold(ranking, cut)
    predicted = decide(scored.probabilities, positive, threshold)
    auc = Auc(scored, positive, ranking)

    metrics = evaluate_predictions(scored.classes, scored.outcomes, predicted, positive)
    metrics.threshold = threshold
    metrics.roc_auc = metrics.per_class[0].roc_auc = metrics.per_class[1].roc_auc = auc.area
    metrics.roc_auc_ci = auc.interval()
    metrics.average_precision = metrics.per_class[positive].average_precision = ranking.average_precision()
    metrics.ks = ranking.ks()
    metrics.gains = gains(ranking)
    metrics.curves = curves(ranking)
    return metrics


def _of_many_classes(scored: Scored) -> Metrics:
    metrics = evaluate_predictions(scored.classes, scored.outcomes, decide(scored.probabilities, None, None), None)
    with_areas = functools.partial(_with_areas, scored)
    metrics.per_class = list(by_column(with_areas, list(enumerate(metrics.per_class)), len(scored.labels)))
    metrics.roc_auc = macro(each.roc_auc for each in metrics.per_class)
    metrics.average_precision = macro(each.average_precision for each in metrics.per_class)
    metrics.curves = curves(scored.pooled_ranking())
    return metrics


def _with_areas(scored: Scored, numbered: tuple[int, ClassMetrics]) -> ClassMetrics:
    """One class's rates, with the figures of its scores against the rest."""
    label, metrics = numbered
    ranking = scored.ranking(label)
    auc = Auc(scored, label, ranking)
    metrics.roc_auc = auc.area
    metrics.roc_auc_ci = auc.interval()
    metrics.average_precision = ranking.average_precision()
    if len(scored.classes) <= _CURVES_UP_TO_CLASSES:
        metrics.curves = curves(ranking, _POINTS_FOR_A_CLASS)
    return metrics


def loss_to_beat(validation: Metrics, priors: Mapping[str, float] | None) -> float | None:
    """The null classifier's log loss. Priors move probabilities away from these rows' shares, so it gets them too."""
    if priors is None:
        return validation.null_log_loss
    matcher, total = Matcher(validation.classes), sum(priors.values())
    supports = [each.support for each in validation.per_class]
    losses = (-math.log(share / total) * supports[matcher.find(name) or 0] for name, share in priors.items())
    return sum(losses) / sum(supports)
