"""Choosing a threshold by a rule, and what to say of the one chosen."""

from typing import TypeAlias

import numpy as np

from models.account.metrics import Metrics
from models.account.notes import Note
from models.arrays import Floats
from models.errors import InvalidInputError, quote
from models.evaluation.ranking import TIE, Ranking
from models.spec import ThresholdRule

Cut: TypeAlias = float | ThresholdRule | None
"""A threshold as a request gives it."""

DEFAULT_THRESHOLD = 0.5
THRESHOLD_NOTES = ("flags_nobody", "few_flagged")
_FEW_FLAGGED = 30  # A precision measured on fewer rows is uncertain by more than 0.18 either way.


def choose_threshold(ranking: Ranking, cut: Cut) -> float:
    """A number as it is, or the distinct score that a rule picks; of several that are equally good, the highest."""
    if not isinstance(cut, ThresholdRule):
        return DEFAULT_THRESHOLD if cut is None else cut
    return float(ranking.scores[_position(ranking, cut)])


def threshold_notes(metrics: Metrics, cut: Cut) -> list[Note]:
    """Whether the threshold of these figures flags no row, or came from a rule that had few to go by."""
    if metrics.positive is None or metrics.threshold is None:
        return []
    positive = metrics.classes.index(metrics.positive)
    flagged = sum(row[positive] for row in metrics.confusion_matrix)
    if not flagged:
        message = (
            f"At the threshold {metrics.threshold:.4g}, no row is called {quote(metrics.positive)}. Set 'threshold'"
            ' to a lower number, or to a rule such as {"maximize": "f1"} or {"flag_share": 0.05}.'
        )
        return [Note(code="flags_nobody", message=message)]
    if isinstance(cut, ThresholdRule) and flagged < _FEW_FLAGGED:
        message = (
            f"The threshold rule rests on only {flagged} flagged row(s), so its precision and recall may be"
            " far lower on new rows. Use more rows, or a rule that flags more."
        )
        return [Note(code="few_flagged", message=message)]
    return []


def _position(ranking: Ranking, rule: ThresholdRule) -> int:
    if rule.flag_share is not None:
        return _lowest_flagging(ranking, rule.flag_share)
    positives, negatives = ranking.totals
    if not positives or not negatives:
        raise _unreachable("A threshold rule needs rows of both classes.")
    if rule.min_recall is not None:
        return int(np.argmax(ranking.true_positives / positives >= rule.min_recall - TIE))
    if rule.min_precision is not None:
        return _lowest_reaching(ranking, rule.min_precision)
    merit = _merit(ranking, rule)
    return int(np.argmax(merit >= merit.max() - TIE * abs(merit.max())))


def _lowest_flagging(ranking: Ranking, share: float) -> int:
    shares = ranking.flagged / ranking.flagged[-1]
    within = int(np.searchsorted(shares, share + TIE, side="right"))
    if not within:
        raise _unreachable(
            f"No threshold flags at most {share:g} of the rows; the highest score alone has {shares[0]:.4g} of them."
            " Raise 'flag_share'."
        )
    return within - 1


def _lowest_reaching(ranking: Ranking, precision: float) -> int:
    reached = np.flatnonzero(ranking.precision >= precision - TIE)
    if not len(reached):
        raise _unreachable(
            f"No threshold reaches a precision of {precision:g}; the best is {ranking.precision.max():.4g}."
            " Lower 'min_precision'."
        )
    return int(reached[-1])


def _merit(ranking: Ranking, rule: ThresholdRule) -> Floats:
    """At each threshold, a figure that rises with what the rule wants."""
    hits, alarms = ranking.true_positives, ranking.false_positives
    positives, negatives = ranking.totals
    if rule.costs is not None:
        return -(rule.costs.false_positive * alarms + rule.costs.false_negative * (positives - hits))
    if rule.maximize == "f1":
        return 2 * hits / (hits + alarms + positives)
    if rule.maximize == "youden":
        return hits * negatives - alarms * positives
    return hits - alarms


def _unreachable(detail: str) -> InvalidInputError:
    return InvalidInputError("unreachable_threshold", detail)
