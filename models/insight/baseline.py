"""Learning how the training rows are spread, so that later rows can be compared with them."""

from dataclasses import replace

import numpy as np

from models.arrays import Floats, Ints
from models.evaluation.bins import EDGES, LINE_WIDTH, OWN_BINS, Baseline, Bins
from models.evaluation.scored import Scored
from models.features.feature import MISSING_LEVEL, Feature, Frame
from models.insight.explanation import shows_training_rows
from models.model import Model

_DRAWN_ROWS = 8_000
"""Weighted rows are turned into at most so many plain ones."""
_FEW_ROWS_A_TERM = 20
"""With fewer, a fit is plainly surer of its own rows than it will be of new ones."""
_SCORE_DECIMALS = 10
"""Scores that differ only by rounding must not be parted by an edge."""
_DECILES = np.arange(1, EDGES + 1) / (EDGES + 1)
_LAST_NUMBER = np.finfo(np.float64).max


def learn_baseline(model: Model, frame: Frame, weights: Floats | None, validated: Scored | None) -> Baseline:
    """From the training rows, or from a sample of them whose `weights` make it stand for all."""
    total, sample_size = _sizes(model, frame, weights)
    drawn = frame if weights is None else frame.take(_in_proportion(weights, total))
    probabilities = _typical_scores(model, frame, weights, total, validated)

    features = model.encoding.features
    categories = [features[index] for index in model.encoding.categories]
    edges = _deciles(np.reshape(drawn.numbers, (len(drawn.numbers), drawn.rows)))
    is_date = [features[index].is_date for index in model.encoding.numbers]
    edges[is_date] = _LAST_NUMBER  # Time passes, so all dates share one bin and only their gaps can drift.
    levels = [_commonest_levels(feature, codes) for feature, codes in zip(categories, drawn.codes, strict=True)]
    baseline = Baseline(
        edges=edges,
        levels=np.array(levels, np.int64).reshape(-1, OWN_BINS),
        score_edges=_deciles(probabilities[[model.positive or 0]].round(_SCORE_DECIMALS))[0],
        classes=_commonest(np.bincount(probabilities.argmax(axis=0), minlength=len(model.classes))),
        counts=np.zeros((len(features) + 1, LINE_WIDTH)),
        sample_size=np.array(sample_size),
    )

    bins = Bins(baseline, features, len(model.classes), model.positive)
    counts = bins.count_features(drawn).astype(np.float64) * (total / drawn.rows)
    counts[-1] = bins.count_scores(probabilities) * (total / probabilities.shape[1])
    return replace(baseline, counts=counts)


def _sizes(model: Model, frame: Frame, weights: Floats | None) -> tuple[float, float]:
    """How many rows the frame stands for, and how many independent rows it is as certain as."""
    if weights is None:
        return float(frame.rows), float(frame.rows)
    shares = weights / weights.sum()
    kish_size = float(1 / (shares @ shares))
    if (model.account.request or {}).get("sampling_weights"):
        return float(model.account.rows or frame.rows), kish_size
    total = float(weights.sum())
    is_whole_table = frame.rows == model.account.rows
    return total, min(total, _DRAWN_ROWS) if is_whole_table else kish_size


def _in_proportion(weights: Floats, total: float) -> Ints:
    """Rows, each as often as its weight says (systematic sampling). Small counts come out exactly."""
    count = min(round(total), _DRAWN_ROWS)
    ends = np.cumsum(weights)
    rows: Ints = np.searchsorted(ends, (np.arange(count) + 0.5) * (ends[-1] / count))
    return rows


def _typical_scores(
    model: Model, frame: Frame, weights: Floats | None, total: float, validated: Scored | None
) -> Floats:
    """Classes × rows: the probabilities that new rows like the training rows would get.

    The model's own scores are the better guide unless it overfits: the folds' fits each give slightly other values,
    which matters where scores take few values or hardly vary.
    """
    overfits = shows_training_rows(model) or total < _FEW_ROWS_A_TERM * model.encoding.terms
    if validated is None or not overfits:
        probabilities = model.probabilities(frame)
    else:
        probabilities, weights = validated.probabilities, validated.weights
    return probabilities if weights is None else probabilities[:, _in_proportion(weights, total)]


def _deciles(numbers: Floats) -> Floats:
    """Features × 9 edges, each halfway between two distinct values, so that ties stay in one bin."""
    ordered = np.sort(numbers)
    present = np.count_nonzero(ordered == ordered, axis=1)[:, None]
    ranks = (present * _DECILES).astype(np.intp)
    line = np.arange(len(ordered))[:, None]
    deciles = ordered[line, ranks]

    # The values tied with a decile have the ranks from `first` to before `after`. The edge goes at the nearer end.
    first, after = np.empty_like(ranks), np.empty_like(ranks)
    for index, values in enumerate(ordered):
        first[index] = values.searchsorted(deciles[index], "left")
        after[index] = values.searchsorted(deciles[index], "right")
    goes_below = (first > 0) & ((after >= present) | (ranks - first <= after - ranks))
    cuts = np.where(goes_below, first, after)

    below = ordered[line, np.maximum(cuts - 1, 0)]
    above = ordered[line, np.minimum(cuts, present - 1)]
    has_spread = below < above
    # A value that never varies gets an edge just over it.
    halfway = np.where(has_spread, below / 2 + above / 2, below + 10.0**-_SCORE_DECIMALS)
    return np.sort(np.nan_to_num(halfway))


def _commonest_levels(feature: Feature, codes: Ints) -> Ints:
    levels = feature.levels or []
    counts = np.bincount(codes, minlength=len(levels))
    return _commonest(counts[:-1] if levels[-1] == MISSING_LEVEL else counts)


def _commonest(counts: Ints) -> Ints:
    """The codes that get bins of their own, in their order, and then -1."""
    own = np.full(OWN_BINS, -1, np.int64)
    own[: len(counts)] = np.sort(np.argsort(-counts, kind="stable")[:OWN_BINS])
    return own
