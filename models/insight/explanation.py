"""Why each row got its score."""

import numpy as np

from models.arrays import Floats, Json
from models.classifiers.base import Additive
from models.classifiers.knn.fit import Neighbours
from models.features.feature import Frame
from models.model import Model
from models.parallel import spans


def shows_training_rows(model: Model) -> bool:
    return isinstance(model.classifier, Neighbours)


def explain(model: Model, frame: Frame) -> list[Json]:
    """For each row, the positive class against the other, or the most probable against the runner-up."""
    explanations = []
    for rows in spans(frame.rows, 1_024):
        x = model.encoding.expand(frame.take(rows))
        if isinstance(model.classifier, Additive):
            explanations += _contributions(model, model.classifier, x)
        elif isinstance(model.classifier, Neighbours):
            explanations += _neighbours(model, model.classifier, x)
    return explanations


def _pairs(model: Model, scores: Floats) -> np.ndarray:
    """2 × rows: the class explained, and the one that it is set against."""
    if model.positive is None:
        return np.argsort(-scores, axis=0, kind="stable")[:2]
    return np.repeat([[model.positive], [1 - model.positive]], scores.shape[1], axis=1)


def _contributions(model: Model, classifier: Additive, x: Floats) -> list[Json]:
    encoding = model.encoding
    labels = range(len(model.classes))
    # Scores, not probabilities, so that classes whose probabilities underflow are still ranked.
    scores = np.array([base + parts.sum(axis=0) for base, parts in (classifier.attribute(x, k) for k in labels)])
    pairs = _pairs(model, scores)
    baselines, by_term = np.zeros(x.shape[1]), np.zeros_like(x)
    for sign, chosen in zip((1, -1), pairs, strict=True):
        for label in np.unique(chosen).tolist():
            rows = np.flatnonzero(chosen == label)
            base, parts = classifier.attribute(x[:, rows], label)
            baselines[rows] += sign * base
            by_term[:, rows] += sign * parts
    by_feature = np.zeros((len(encoding.features), x.shape[1]))
    for group, span in zip(encoding.groups, encoding.spans, strict=True):
        for index in group.features:  # An interaction is shared evenly among its features.
            by_feature[index] += by_term[span].sum(axis=0) / len(group.factors)
    orders = np.argsort(-np.abs(by_feature), axis=0, kind="stable").T.tolist()
    return [
        {
            "class": model.classes[label],
            "against": model.classes[other],
            "log_odds": baseline + sum(parts),
            "baseline": baseline,
            "contributions": {encoding.names[index]: parts[index] for index in order},
        }
        for (label, other), baseline, parts, order in zip(
            pairs.T.tolist(), baselines.tolist(), by_feature.T.tolist(), orders, strict=True
        )
    ]


def _neighbours(model: Model, classifier: Neighbours, x: Floats) -> list[Json]:
    shares = classifier.probabilities(x)
    explanations = []
    for (label, other), share, found in zip(
        _pairs(model, shares).T.tolist(), shares.T, classifier.neighbours(x), strict=True
    ):
        neighbours = [
            {
                "row": int(classifier.row_numbers[i]),
                "label": model.classes[classifier.labels[i]],
                "distance": d,
            }
            for i, d in found
        ]
        log_odds = float(np.log(share[label] / share[other])) if share[label] and share[other] else None
        explanations.append(
            {
                "class": model.classes[label],
                "against": model.classes[other],
                "log_odds": log_odds,
                "neighbors": neighbours,
            }
        )
    return explanations
