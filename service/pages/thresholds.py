"""The thresholds that a report offers. Each is short enough to read, and flags exactly the rows that it is shown to."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal

import numpy as np

from models.arrays import Floats
from models.errors import InvalidInputError
from models.evaluation.thresholds import choose_threshold
from models.model import Model
from models.spec import ThresholdRule

_RULES = {
    "Best F1": ThresholdRule(maximize="f1"),
    "Best balance": ThresholdRule(maximize="youden"),
    "90% recall": ThresholdRule(min_recall=0.9),
    "Top 5%": ThresholdRule(flag_share=0.05),
}
_HUNDREDTHS = np.arange(101) / 100
_LEAST_DIGITS = 3  # Fewer might do for the validated rows, but would move the threshold for new ones.
_FLOAT_DIGITS = 17
_CLEARANCE = 1 + 1e-9  # Scores that differ only by rounding are ranked as one, so stay clear of the next.


@dataclass(frozen=True)
class Thresholds:
    stops: list[float]
    """The slider's positions, rising."""
    start: int
    """The position of the model's own threshold."""
    by_rule: dict[str, float]


def offered(model: Model) -> Thresholds | None:
    """The slider stops at each hundredth of probability, of the events and of all rows, so rare events get room."""
    ranking, stored = model.ranking, model.threshold
    if ranking is None or stored is None:
        return None
    events = ranking.true_positives
    rows = events + ranking.false_positives
    places = np.concatenate([np.searchsorted(counts, _HUNDREDTHS * counts[-1]) for counts in (events, rows)])
    rising = np.ascontiguousarray(ranking.scores[::-1])
    at_scores = [_readable(score, rising) for score in ranking.scores[np.unique(places)].tolist()]
    stops = sorted({*_HUNDREDTHS.tolist(), *at_scores, stored})
    by_rule = {}
    for name, rule in _RULES.items():
        try:
            by_rule[name] = _readable(choose_threshold(ranking, rule), rising)
        except InvalidInputError:
            continue  # No threshold meets this rule, so it gets no button.
    return Thresholds(stops, stops.index(stored), by_rule)


def _readable(threshold: float, rising: Floats) -> float:
    """`threshold` rounded down to the fewest digits that stay above the next lower of the scores."""
    lower = int(np.searchsorted(rising, threshold))
    limit = rising[lower - 1] * _CLEARANCE if lower else -1.0
    for digits in range(_LEAST_DIGITS, _FLOAT_DIGITS):
        rounded = float(Context(prec=digits, rounding=ROUND_FLOOR).plus(Decimal(repr(threshold))))
        if rounded > limit:
            return rounded
    return threshold
