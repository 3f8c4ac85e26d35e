"""Learning how the training rows are spread, so that later rows can be compared with them."""

import numpy as np

from models.arrays import Floats, Ints
from models.blocks.rows import Rows, Sample
from models.evaluation.bins import EDGES, GAPS, LINE_WIDTH, OTHER_LEVELS, OWN_BINS, UNSEEN, Baseline, lines_of_counts
from models.evaluation.scored import Scored
from models.features.feature import MISSING_LEVEL, Frame
from models.insight.explanation import shows_training_rows
from models.model import Model

_DRAWN_ROWS = 8_000
"""Weighted rows are turned into at most so many plain ones."""
_FEW_ROWS_A_TERM = 20
"""With fewer, a fit is plainly surer of its own rows than it will be of new ones."""
_MANY_COPIES = 10
"""Where each row has about this many copies, new rows repeat the training rows, and so get their very scores."""
_SCORE_DECIMALS = 10
"""Scores that differ only by rounding must not be parted by an edge."""
_DECILES = np.arange(1, EDGES + 1) / (EDGES + 1)
_LAST_NUMBER = np.finfo(np.float64).max


def learn_baseline(
    model: Model, rows: Rows, sample: Sample, validated: Scored | None, dropped_gaps: dict[str, float]
) -> Baseline:
    """From a sample of the training rows, whose weights make it stand for all."""
    frame, weights = sample.frame, sample.outcomes.weights
    total, sample_size = _sizes(model, frame, weights)
    drawn = frame if weights is None else frame.take(_in_proportion(weights, total))
    encoding, numbers = model.encoding, len(model.encoding.numbers)
    counts = np.zeros((len(encoding.features) + 1, LINE_WIDTH))

    edges, counts[:numbers] = _deciles(np.reshape(drawn.numbers, (numbers, drawn.rows)))
    for line, index in enumerate(encoding.numbers):
        if encoding.features[index].is_date:  # Time passes, so all dates share one bin and only their gaps can drift.
            edges[line] = _LAST_NUMBER
            counts[line, 0], counts[line, 1:GAPS] = counts[line, :GAPS].sum(), 0

    levels = np.empty((len(encoding.categories), OWN_BINS), np.int64)
    for slot, (index, codes) in enumerate(zip(encoding.categories, drawn.codes, strict=True)):
        names = encoding.features[index].levels or []
        levels[slot], counts[numbers + slot] = _commonest(codes, len(names) - (names[-1] == MISSING_LEVEL))
        if encoding.features[index].unseen == len(names):
            _expect_unseen(counts[numbers + slot], rows.level_counts(index))

    for line, index in enumerate([*encoding.numbers, *encoding.categories]):
        if share := dropped_gaps.get(encoding.names[index]):
            counts[line, GAPS] = counts[line].sum() * share / (1 - share)

    score_edges, classes = np.zeros((1, EDGES)), np.full(OWN_BINS, -1, np.int64)
    probabilities = _typical_scores(model, frame, weights, total, validated)
    if probabilities is not None and model.positive is None:
        classes, counts[-1] = _commonest(probabilities.argmax(axis=0), len(model.classes))
    elif probabilities is not None:
        score_edges, counts[-1:] = _deciles(probabilities[model.positive, None].round(_SCORE_DECIMALS))

    counts *= total / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return Baseline(edges, levels, score_edges[0], classes, counts, np.array(sample_size))


def _expect_unseen(line: Floats, level_counts: Floats) -> None:
    """New rows bring new levels about as often as a training row was alone at its level (Good 1953)."""
    alone = np.count_nonzero(np.rint(level_counts) == 1) / level_counts.sum()
    unseen = min(alone * line.sum(), line[OTHER_LEVELS])
    line[OTHER_LEVELS] -= unseen
    line[UNSEEN] += unseen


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
) -> Floats | None:
    """Classes × rows: the probabilities that new rows like the training rows would get, if that can be told.

    The model's own scores are the better guide unless it overfits: the folds' fits each give slightly other values,
    which matters where scores take few values or hardly vary.
    """
    is_own_neighbour = shows_training_rows(model)
    may_overfit = is_own_neighbour or total < _FEW_ROWS_A_TERM * model.encoding.terms
    overfits = may_overfit and total < _MANY_COPIES * _distinct_rows(frame)
    if overfits and validated is not None:
        probabilities, weights = validated.probabilities, validated.weights
    elif overfits and is_own_neighbour:
        return None
    else:
        probabilities = model.probabilities(frame)
    return probabilities if weights is None else probabilities[:, _in_proportion(weights, total)]


def _distinct_rows(frame: Frame) -> int:
    """Rows that differ almost surely differ in a random mix of their cells."""
    columns = [*frame.numbers, *frame.codes]
    factors = np.random.default_rng(0).random(len(columns)) / max(len(columns), 1)
    return len(np.unique(factors @ np.nan_to_num(np.reshape(columns, (len(columns), frame.rows)))))


def _deciles(numbers: Floats) -> tuple[Floats, Ints]:
    """Each feature's 9 edges, and its line of counts. An edge is halfway between two values, so ties share a bin."""
    ordered = np.sort(numbers)  # Gaps come last.
    features, rows = ordered.shape
    present = np.full((features, 1), rows)
    for index in np.flatnonzero(np.isnan(ordered[:, -1])):
        present[index] = ordered[index].searchsorted(np.nan)
    ranks = (present * _DECILES).astype(np.intp)
    line = np.arange(features)[:, None]
    cuts = ranks.copy()  # How many values lie under each edge.
    for index in np.flatnonzero(~(ordered[line, np.maximum(ranks - 1, 0)] < ordered[line, ranks]).all(axis=1)):
        cuts[index] = _beside_ties(ordered[index], ranks[index], present[index, 0])

    below, above = ordered[line, cuts - 1], ordered[line, np.minimum(cuts, present - 1)]
    halfway = below / 2 + above / 2
    edges = np.where(halfway < above, halfway, below)  # Neighbouring floats have nothing between them.
    edges[cuts == present] += 10.0**-_SCORE_DECIMALS  # A value that never varies stays under it, despite rounding.
    edges[present[:, 0] == 0] = 0
    return edges, lines_of_counts(np.hstack([cuts, present]), rows)


def _beside_ties(ordered: Floats, ranks: Ints, present: int) -> Ints:
    """Each rank moved to the nearer end of the values tied with it, but not to an end of all values if it can help."""
    first = ordered.searchsorted(ordered[ranks], "left")
    after = np.minimum(ordered.searchsorted(ordered[ranks], "right"), present)
    goes_below = (first > 0) & ((after == present) | (ranks - first <= after - ranks))
    return np.sort(np.where(goes_below, first, after))


def _commonest(codes: Ints, levels: int) -> tuple[Ints, Ints]:
    """The codes that get bins of their own (in their order, and then -1), and the line of counts.

    Codes from `levels` on are gaps.
    """
    found = np.bincount(codes, minlength=levels)
    commonest = np.sort(np.argsort(-found[:levels], kind="stable")[:OWN_BINS])
    own, line = np.full(OWN_BINS, -1, np.int64), np.zeros(LINE_WIDTH, np.int64)
    own[: len(commonest)], line[: len(commonest)] = commonest, found[commonest]
    line[GAPS] = found[levels:].sum()
    line[OTHER_LEVELS] = len(codes) - line.sum()
    return own, line
