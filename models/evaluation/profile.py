"""What a sample of the training rows shows: features that give the label away, and summaries for plots."""

import operator

import numpy as np

from models.account.notes import Note
from models.arrays import Floats, Ints, Json
from models.blocks.outcomes import Outcomes
from models.blocks.rows import Rows, stack
from models.blocks.sources import Pass
from models.errors import listing
from models.evaluation.metrics import Scored
from models.features.feature import Feature, Frame, slots

_SAMPLE_ROWS = 4_000
_LEAK = 0.05  # Of the disagreement between neighbouring rows that chance would give.
_MOST_FEATURES = 100
_MOST_CLASSES = 20
_SCORE_BINS = 20


def survey(rows: Rows) -> tuple[Json, list[Note]]:
    """Summaries of the number features, and a note if one feature all but determines the label."""
    sample = rows.sample(_SAMPLE_ROWS)
    frame = stack(sample.source.run(Pass(_listed, operator.iadd, 8_192), sample.outcomes))
    labels = sample.select(sample.labels)
    shuffle = np.random.default_rng(0).permutation(len(labels))
    counts = np.bincount(labels)
    unavoidable, chance = int(np.count_nonzero(counts)) - 1, 1 - np.square(counts / len(labels)).sum()

    def gives_away(feature: Feature, slot: int) -> bool:
        """Order shuffled rows by the feature, and count how often neighbours differ in class."""
        values = (frame.codes if feature.levels else frame.numbers)[slot]
        if feature.levels:
            order = shuffle[np.argsort(values[shuffle])]
            changes = np.diff(labels[order])[np.diff(values[order]) == 0]
            return _are_few(np.count_nonzero(changes), len(changes) * chance)
        # Some of the rows cannot have more changes than all of them, so an eighth clears most features.
        orders = (some[np.argsort(values[some])] for some in (shuffle[: len(shuffle) // 8], shuffle))
        by_chance = (len(labels) - 1) * chance
        return all(_are_few(np.count_nonzero(np.diff(labels[order])) - unavoidable, by_chance) for order in orders)

    leaks = [f.name for f, slot in zip(rows.features, slots(rows.features), strict=True) if gives_away(f, slot)]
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


def _listed(frame: Frame, outcomes: Outcomes) -> list[Frame]:
    return [frame]


def _are_few(changes: int | np.integer, by_chance: float) -> bool:
    return bool(by_chance >= 9 and changes <= _LEAK * by_chance)


def _number_summaries(rows: Rows, frame: Frame, labels: Ints, weights: Floats | None) -> Json:
    indices = sorted(rows.extents)[:_MOST_FEATURES]
    extents = [rows.extents[index] for index in indices]
    middle = np.array([extent.median for extent in extents])[:, None]
    unit = np.array([(extent.high - extent.low) or 1.0 for extent in extents])[:, None]
    x = np.reshape(frame.numbers[: len(indices)], (len(indices), frame.rows)) - middle
    x /= unit
    x[~np.isfinite(x)] = 0
    tail = (frame.rows - 1) // 100
    weights = np.ones(frame.rows) if weights is None else weights

    def centred(chosen: Ints) -> tuple[Floats, Floats]:
        shares = weights[chosen] / max(weights[chosen].sum(), 1)
        own = x.take(chosen, axis=1)
        mean = (own @ shares)[:, None]
        own -= mean
        own *= np.sqrt(shares)
        return mean, own

    deviations = centred(np.arange(frame.rows))[1]
    covariances = deviations @ deviations.T
    lengths = np.sqrt(np.diag(covariances))
    lengths = np.where(lengths > 0, lengths, 1)
    by_class = [centred(np.flatnonzero(labels == k)) for k in range(min(len(rows.classes), _MOST_CLASSES))]
    return {
        "numbers": [rows.features[index].name for index in indices],
        "ranges": (middle + unit * np.sort(x)[:, [tail, -1 - tail]]).tolist(),
        "correlations": np.round(covariances / lengths / lengths[:, None], 3).tolist(),
        "class_means": [(middle + unit * mean)[:, 0].tolist() for mean, _ in by_class],
        "class_deviations": [(unit[:, 0] * np.sqrt(np.vecdot(rest, rest))).tolist() for _, rest in by_class],
    }
