"""What a model keeps of its training rows: summaries for plots, and which numbers are near copies of each other."""

import numpy as np

from models.account.notes import Note
from models.account.profile import Profile
from models.arrays import Floats
from models.blocks.rows import Rows, Sample
from models.errors import listing
from models.evaluation.scored import Scored

_MOST_FEATURES = 100
_MOST_CLASSES = 20
_SCORE_BINS = 20
_NEAR_COPY = 0.999
_LEAST_ROWS_FOR_COPIES = 10  # Among fewer rows, unrelated columns can line up by chance.
_MOST_COPIES_NAMED = 10
_SCREENING_ROWS = 256  # Enough to show that most pairs of columns are nothing like copies.
_SCREENING_CORRELATION = 0.9


def profile(rows: Rows, sample: Sample) -> Profile:
    indices = sorted(rows.extents)
    names = [rows.features[index].name for index in indices]
    extents = [rows.extents[index] for index in indices]
    middle = np.array([extent.median for extent in extents])
    unit = np.array([(extent.high - extent.low) or 1.0 for extent in extents])
    weights = np.ones(sample.frame.rows) if sample.outcomes.weights is None else sample.outcomes.weights

    # Numbers × rows, within ±1 so that their squares are finite, with gaps at the median.
    x = np.reshape(sample.frame.numbers, (len(indices), sample.frame.rows)) - middle[:, None]
    x /= unit[:, None]
    x[~np.isfinite(x)] = 0
    near_copies = [[names[member] for member in group] for group in _near_copies(x, weights)]

    x, middle, unit = x[:_MOST_FEATURES], middle[:_MOST_FEATURES], unit[:_MOST_FEATURES]
    tail = (sample.frame.rows - 1) // 100
    percentiles = np.sort(x)[:, [tail, -1 - tail]]
    means, deviations = [], []
    for label in range(min(len(rows.classes), _MOST_CLASSES)):
        own = np.flatnonzero(sample.outcomes.labels == label)
        mean, centred = _centre(x.take(own, axis=1), weights[own])
        means.append((middle + unit * mean).tolist())
        deviations.append((unit * np.sqrt(np.vecdot(centred, centred))).tolist())
    return Profile(
        numbers=names[:_MOST_FEATURES],
        ranges=(middle[:, None] + unit[:, None] * percentiles).tolist(),
        correlations=np.round(_correlations(x, weights), 3).tolist(),
        class_means=means,
        class_deviations=deviations,
        near_copies=near_copies,
    )


def collinear_notes(found: Profile) -> list[Note]:
    if not found.near_copies:
        return []
    groups = "; ".join(listing(group) for group in found.near_copies[:_MOST_COPIES_NAMED])
    more = len(found.near_copies) - _MOST_COPIES_NAMED
    message = (
        f"These are near copies of each other (correlation over {_NEAR_COPY}): {groups}"
        f"{f'; and {more:,} more groups' if more > 0 else ''}. Their separate effects mean little, so explanations"
        " share their joint effect evenly. Exclude all but one of a group to read its effect."
    )
    return [Note(code="collinear", message=message)]


def score_histograms(scored: Scored, positive: int | None) -> list[list[int]]:
    """For each true class, its rows by probability: of the positive class, or with more classes of their own."""
    histograms = []
    for label in range(min(len(scored.classes), _MOST_CLASSES)):
        own = np.flatnonzero(scored.labels == label)
        scores = scored.probabilities[label if positive is None else positive][own]
        bins = np.minimum(scores * _SCORE_BINS, _SCORE_BINS - 1).astype(np.intp)
        counts = np.bincount(bins, None if scored.weights is None else scored.weights[own], _SCORE_BINS)
        histograms.append(np.rint(counts).astype(np.int64).tolist())
    return histograms


def _near_copies(x: Floats, weights: Floats) -> list[list[int]]:
    """Groups of columns, each of which is correlated almost perfectly with its group's first."""
    if weights.sum() < _LEAST_ROWS_FOR_COPIES:
        return []
    some = slice(None, None, max(1, len(weights) // _SCREENING_ROWS))
    alike = np.abs(_correlations(x[:, some], weights[some])) > _SCREENING_CORRELATION
    # A column that is constant in the screening rows is not even like itself there, and needs the full look too.
    suspects = np.flatnonzero(np.count_nonzero(alike, axis=1) != 1)
    if len(suspects) < 2:
        return []
    copies = np.abs(_correlations(x[suspects], weights)) > _NEAR_COPY
    groups, ungrouped = [], np.ones(len(suspects), bool)
    for first in range(len(suspects)):
        members = np.flatnonzero(copies[first] & ungrouped)
        if ungrouped[first] and len(members) > 1:
            groups.append(suspects[members].tolist())
            ungrouped[members] = False
    return groups


def _centre(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each column's mean, and its deviations, scaled so that their squares sum to its variance."""
    shares = weights / (weights.sum() or 1)
    mean = x @ shares
    centred = x - mean[:, None]
    centred *= np.sqrt(shares)
    return mean, centred


def _correlations(x: Floats, weights: Floats) -> Floats:
    """A constant column's are all zero."""
    _, centred = _centre(x, weights)
    covariances = centred @ centred.T
    deviations = np.sqrt(np.diag(covariances))
    deviations = np.where(deviations > 0, deviations, 1)
    return np.asarray(covariances / deviations / deviations[:, None])
