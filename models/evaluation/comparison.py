"""Whether one model does better than another on the same rows, by more than chance."""

import math

from models.account.metrics import Comparison
from models.evaluation.auc import Auc, mean_area
from models.evaluation.scored import Scored, mean_and_error, observations, variance_of_sum

_ROUNDING = 1e-12  # Two models that differ by less than this are one model, computed two ways.


def compare(ours: Scored, theirs: Scored, positive: int | None) -> Comparison:
    """Our figures less theirs. Both have the same classes and rows."""
    our_area, their_area = mean_area(ours, positive), mean_area(theirs, positive)
    loss_difference, error = mean_and_error(ours.losses - theirs.losses, ours.outcomes)
    return Comparison(
        roc_auc_difference=None if our_area is None or their_area is None else our_area - their_area,
        roc_auc_p_value=None if positive is None else _delong(ours, theirs, positive),
        log_loss_difference=loss_difference,
        log_loss_p_value=_p_value(loss_difference, error, observations(ours.outcomes) - 1),
    )


def _delong(ours: Scored, theirs: Scored, positive: int) -> float | None:
    first, second = Auc(ours, positive), Auc(theirs, positive)
    if first.area is None or second.area is None or not first.has_variance:
        return None
    variance = variance_of_sum(first.influences() - second.influences(), ours.outcomes)
    return _p_value(first.area - second.area, math.sqrt(variance), math.inf)


def _p_value(difference: float, error: float, degrees_of_freedom: float) -> float | None:
    """Two-sided, by Student's t, which with infinite degrees of freedom is the normal distribution."""
    from scipy.special import stdtr  # Slow to import, and a serving process seldom needs it.

    if abs(difference) < _ROUNDING:
        return 1.0
    if not 0 < error < math.inf:
        return None
    return float(2 * stdtr(degrees_of_freedom, -abs(difference) / error))
