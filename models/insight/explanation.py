"""Why each row got its score. A row's explanation does not depend, to the last digit, on the rest of its batch."""

import itertools
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from models.arrays import Floats, Ints
from models.classifiers.base import Additive
from models.classifiers.gam.classifier import Gam
from models.classifiers.knn.fit import Neighbours
from models.classifiers.rowwise import row_sums
from models.features.feature import Frame
from models.insight.sharing import Sharing
from models.model import Model
from models.parallel import spans
from models.tables.cells import Label

_BLOCK_CELLS = 2**18  # Terms, or a gam's effects, that are held at once.
_MOST_BLOCK_ROWS = 1_024


class Voter(TypedDict):
    """A training row among the nearest neighbours."""

    row: int
    label: Label
    distance: float


Explanation = TypedDict(
    "Explanation",
    {
        "class": Label,
        "against": Label,
        "log_odds": float | None,
        "baseline": NotRequired[float],
        "contributions": NotRequired[dict[str, float]],
        "neighbors": NotRequired[list[Voter]],
    },
)


class _Contrast(NamedTuple):
    """For each row, one class's score less another's."""

    classes: list[list[int]]
    """Rows × 2: the class explained, and the one that it is set against."""
    baselines: list[float]
    parts: Floats
    """Terms × rows; for a gam, groups × rows."""


def shows_training_rows(model: Model) -> bool:
    return isinstance(model.classifier, Neighbours)


def explain(model: Model, frame: Frame) -> list[Explanation]:
    """For each row, the positive class against the other, or the most probable against the runner-up."""
    if frame.rows == 1:
        return _explain_block(model, frame)
    encoding = model.encoding
    cells = len(encoding.groups) * len(model.classes) if isinstance(model.classifier, Gam) else encoding.terms
    blocks = spans(frame.rows, min(_MOST_BLOCK_ROWS, _BLOCK_CELLS // (1 + cells)))
    return list(itertools.chain.from_iterable(_explain_block(model, frame.take(rows)) for rows in blocks))


def _explain_block(model: Model, frame: Frame) -> list[Explanation]:
    classifier = model.classifier
    if isinstance(classifier, Gam):
        return _contributions(model, _contrast_effects(model, classifier, frame))
    if isinstance(classifier, Additive):
        return _contributions(model, _contrast_terms(model, classifier, model.encoding.expand(frame)))
    assert isinstance(classifier, Neighbours)
    return _neighbours(model, classifier, model.encoding.expand(frame))


def _best_two(scores: Floats) -> Ints:
    """2 × rows. Scores, unlike probabilities, still rank the classes that are all but impossible."""
    return np.argsort(-scores, axis=0, kind="stable")[:2]


def _of_positive(positive: int, baseline: float, parts: Floats) -> _Contrast:
    rows = parts.shape[1]
    return _Contrast([[positive, 1 - positive]] * rows, [baseline] * rows, parts)


def _contrast_effects(model: Model, classifier: Gam, frame: Frame) -> _Contrast:
    effects, intercepts = classifier.tables(model.encoding).effects(frame), classifier.intercepts
    if model.positive is not None:
        sign = 1.0 if model.positive else -1.0
        return _of_positive(model.positive, sign * float(intercepts[1]), sign * effects[0])
    own, other = best = _best_two(row_sums(effects) + intercepts[:, None])
    rows = np.arange(frame.rows)
    parts = effects[own, :, rows] - effects[other, :, rows]
    return _Contrast(best.T.tolist(), (intercepts[own] - intercepts[other]).tolist(), parts.T)


def _contrast_terms(model: Model, classifier: Additive, x: Floats) -> _Contrast:
    if model.positive is not None:
        own_baseline, own_parts = classifier.attribute(x, model.positive)
        other_baseline, other_parts = classifier.attribute(x, 1 - model.positive)
        return _of_positive(model.positive, own_baseline - other_baseline, own_parts - other_parts)
    # One class at a time, and those chosen once more, so that memory does not grow with the classes.
    by_class = (classifier.attribute(x, label) for label in range(len(model.classes)))
    best = _best_two(np.array([baseline + row_sums(parts) for baseline, parts in by_class]))
    baselines, differences = np.zeros(x.shape[1]), np.zeros_like(x)
    for sign, chosen in zip((1, -1), best, strict=True):
        for label in set(chosen.tolist()):
            rows = np.flatnonzero(chosen == label)
            baseline, parts = classifier.attribute(x.take(rows, axis=1), label)
            baselines[rows] += sign * baseline
            differences[:, rows] += sign * parts
    return _Contrast(best.T.tolist(), baselines.tolist(), differences)


def _contributions(model: Model, contrast: _Contrast) -> list[Explanation]:
    sharing = Sharing.of(model)
    by_feature = sharing.by_feature(contrast.parts)
    order = np.argsort(-np.abs(by_feature), axis=1, kind="stable")
    names = sharing.names.take(order).tolist()
    amounts = by_feature[np.arange(len(order))[:, None], order].tolist()
    return [
        {
            "class": model.classes[label],
            "against": model.classes[other],
            "log_odds": baseline + sum(parts),
            "baseline": baseline,
            "contributions": dict(zip(features, parts, strict=True)),
        }
        for (label, other), baseline, features, parts in zip(
            contrast.classes, contrast.baselines, names, amounts, strict=True
        )
    ]


def _neighbours(model: Model, classifier: Neighbours, x: Floats) -> list[Explanation]:
    shares = classifier.probabilities(x)
    if model.positive is None:
        classes = _best_two(shares).T.tolist()
    else:
        classes = [[model.positive, 1 - model.positive]] * x.shape[1]
    explanations: list[Explanation] = []
    for (label, other), share, found in zip(classes, shares.T, classifier.neighbours(x), strict=True):
        voters = [
            Voter(row=int(classifier.row_numbers[row]), label=model.classes[classifier.labels[row]], distance=distance)
            for row, distance in found
        ]
        log_odds = float(np.log(share[label] / share[other])) if share[label] and share[other] else None
        explanations.append(
            {"class": model.classes[label], "against": model.classes[other], "log_odds": log_odds, "neighbors": voters}
        )
    return explanations
