"""What a sample of the training rows shows: features that give the label away, and summaries for plots."""

import operator

import numpy as np

from models.arrays import Floats, Ints, Json
from models.data.features import Frame, slots
from models.data.rows import Rows, stack
from models.data.sources import Pass
from models.errors import listing
from models.evaluation.metrics import Scored
from models.spec import Note

_SAMPLE_ROWS = 4_000
_LEAK = 0.05  # Of the disagreement between neighbouring rows that chance would give.
_MOST_FEATURES = 100
_MOST_CLASSES = 20
_SCORE_BINS = 20


def survey(rows: Rows) -> tuple[Json, list[Note]]:
    """Summaries of the number features, and a note if one feature all but determines the label."""
    sample = rows.sample(_SAMPLE_ROWS)
    frame = stack(sample.source.run(Pass(_listed, operator.iadd, 8_192), sample.labels, None))
    labels = sample.select(sample.labels)
    shuffle = np.random.default_rng(0).permutation(len(labels))
    leaks = [
        feature.name
        for feature, slot in zip(rows.features, slots(rows.features), strict=True)
        if _gives_away(
            (frame.codes if feature.levels else frame.numbers)[slot][shuffle],
            labels[shuffle],
            bool(feature.levels),
        )
    ]
    message = (
        f"{listing(leaks)} alone all but determines the label. If it is not known before the label is,"
        " exclude it: the model would look far better than it is."
    )
    notes = [Note(code="leakage", message=message)] if leaks else []
    return _number_summaries(rows, frame, labels, sample.used_weights), notes


def score_histograms(scored: Scored, positive: int | None) -> list[list[int]]:
    """For each true class, its rows by probability: of the positive class, or with more classes of their own."""
    histograms = []
    for label in range(min(len(scored.classes), _MOST_CLASSES)):
        own = scored.labels == label
        scores = scored.probabilities[label if positive is None else positive][own]
        bins = np.minimum(scores * _SCORE_BINS, _SCORE_BINS - 1).astype(np.intp)
        counts = np.bincount(bins, None if scored.weights is None else scored.weights[own], _SCORE_BINS)
        histograms.append(counts.astype(np.int64).tolist())
    return histograms


def _listed(frame: Frame, labels: Ints, weights: Floats | None) -> list[Frame]:
    return [frame]


def _gives_away(values: Floats | Ints, labels: Ints, is_category: bool) -> bool:
    """Order shuffled rows by the feature, and count how often neighbours differ in class."""
    order = np.argsort(values)
    counts = np.bincount(labels)
    changes = labels[order][1:] != labels[order][:-1]
    if is_category:
        changes, unavoidable = changes[np.diff(values[order]) == 0], 0
    else:
        unavoidable = int(np.count_nonzero(counts)) - 1
    by_chance = len(changes) * (1 - np.square(counts / len(labels)).sum())
    return bool(by_chance >= 9 and changes.sum() - unavoidable <= _LEAK * by_chance)


def _number_summaries(rows: Rows, frame: Frame, labels: Ints, weights: Floats | None) -> Json:
    indices = sorted(rows.extents)[:_MOST_FEATURES]
    extents = [rows.extents[index] for index in indices]
    middle = np.array([extent.median for extent in extents])[:, None]
    unit = np.array([(extent.high - extent.low) or 1.0 for extent in extents])[:, None]
    x = np.nan_to_num((np.reshape(frame.numbers[: len(indices)], (len(indices), frame.rows)) - middle) / unit)
    weights = np.ones(frame.rows) if weights is None else weights

    def centred(chosen: slice | Ints) -> tuple[Floats, Floats]:
        shares = weights[chosen] / max(weights[chosen].sum(), 1)
        mean = (x[:, chosen] @ shares)[:, None]
        return mean, (x[:, chosen] - mean) * np.sqrt(shares)

    deviations = centred(slice(None))[1]
    lengths = np.linalg.norm(deviations, axis=1, keepdims=True)
    deviations /= np.where(lengths > 0, lengths, 1)
    by_class = [centred(np.flatnonzero(labels == k)) for k in range(min(len(rows.classes), _MOST_CLASSES))]
    return {
        "numbers": [rows.features[index].name for index in indices],
        "ranges": (middle + unit * np.quantile(x, [0.01, 0.99], axis=1).T).tolist() if indices else [],
        "correlations": np.round(deviations @ deviations.T, 3).tolist(),
        "class_means": [(middle + unit * mean)[:, 0].tolist() for mean, _ in by_class],
        "class_deviations": [(unit[:, 0] * np.linalg.norm(rest, axis=1)).tolist() for _, rest in by_class],
    }
