"""What a model keeps of its training rows: summaries for plots, and which numbers are near copies of each other."""

import numpy as np

from models.account.notes import Note
from models.account.profile import Profile
from models.arrays import Floats, Ints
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
    shown = slice(_MOST_FEATURES)
    correlations = _correlations(x[shown], weights)
    near_copies = _near_copies(x, weights, correlations)

    x, middle, unit = x[shown], middle[shown], unit[shown]
    tail = (sample.frame.rows - 1) // 100
    percentiles = np.sort(x)[:, [tail, -1 - tail]].T
    means, deviations = _class_moments(x, sample.outcomes.labels, weights, min(len(rows.classes), _MOST_CLASSES))
    return Profile(
        numbers=names[shown],
        ranges=(middle + unit * percentiles).T.tolist(),
        correlations=correlations.round(3).tolist(),
        class_means=(middle + unit * means).tolist(),
        class_deviations=(unit * deviations).tolist(),
        near_copies=[[names[member] for member in group] for group in near_copies],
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


def _near_copies(x: Floats, weights: Floats, known: Floats) -> list[list[int]]:
    """Groups of columns, each correlated almost perfectly with its group's first. `known` covers the first columns."""
    if weights.sum() < _LEAST_ROWS_FOR_COPIES:
        return []
    columns, correlations = np.arange(len(x)), known
    if len(known) < len(x):
        columns = _possible_copies(x, weights)
        correlations = _correlations(x[columns], weights)
    copies = np.abs(correlations) > _NEAR_COPY
    groups, ungrouped = [], copies.sum(axis=1) > 1
    for first in np.flatnonzero(ungrouped):
        members = np.flatnonzero(copies[first] & ungrouped)
        if ungrouped[first] and len(members) > 1:
            groups.append(columns[members].tolist())
            ungrouped[members] = False
    return groups


def _possible_copies(x: Floats, weights: Floats) -> Ints:
    """Of many columns, those that a few of the rows do not clear."""
    some = slice(None, None, max(1, len(weights) // _SCREENING_ROWS))
    alike = np.abs(_correlations(x[:, some], weights[some])) > _SCREENING_CORRELATION
    return np.flatnonzero(alike.sum(axis=1) != 1)  # One that is constant in those rows is not even like itself.


def _correlations(x: Floats, weights: Floats) -> Floats:
    """A constant column's are all zero."""
    centred = x - (x @ weights / weights.sum())[:, None]
    centred *= np.sqrt(weights)
    products = centred @ centred.T
    lengths = np.sqrt(products.diagonal())
    lengths[lengths == 0] = 1
    return np.asarray(products / lengths / lengths[:, None])


def _class_moments(x: Floats, labels: Ints, weights: Floats, classes: int) -> tuple[Floats, Floats]:
    """The means and standard deviations, each class × column."""
    shares = (labels == np.arange(classes)[:, None]) * weights
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    means = shares @ x.T
    return means, np.sqrt(np.maximum(shares @ np.square(x).T - np.square(means), 0))
