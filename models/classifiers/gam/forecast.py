"""What a date's trend is taken to be after training.

A trend follows passing swings, such as a fortnight of bad weather. That helps to tell the other effects, but every
later date counts as the last training date, and would inherit the last swing for ever. So each table of a trend
gains a knot at the last training date, whose value is a forecast: the latest level if the trend drifts, and its
mean if it only swings. Which it does is judged by trying both forecasts on the trend's own past.
"""

from dataclasses import replace

import numpy as np

from models.arrays import Floats
from models.blocks.rows import Rows
from models.classifiers.gam.effects import FittedEffect
from models.terms.curves import Curve
from models.terms.groups import Group

_LATEST, _ALL = 0.01, 1.0  # How far back a forecast reaches, as a share of the rows so far.
_DRIFT_ERROR = 0.3  # The latest level must beat the mean by this factor, as a fitted curve has seen its own future.
_HORIZON = 0.2  # A forecast is judged on the next so many of all the rows.
_ORIGINS = np.linspace(0.3, 1 - _HORIZON, 11)  # Where in the rows the trial forecasts are made.


def with_forecasts(effect: FittedEffect, rows: Rows) -> FittedEffect:
    for index, axis in enumerate(effect.group.factors):
        if isinstance(axis, Curve) and rows.features[axis.feature].is_date:
            last_day = rows.extent(axis.feature).high
            if last_day > axis.knots[-1]:
                effect = _with_last_knot(effect, index, Curve(feature=axis.feature, knots=[*axis.knots, last_day]))
    return effect


def _with_last_knot(effect: FittedEffect, index: int, longer: Curve) -> FittedEffect:
    """`longer` takes the place of the group's factor at `index`."""
    factors = list(effect.group.factors)
    widths = [factor.width for factor in reversed(factors)]  # The first factor varies fastest.
    along = -1 - index
    shares = np.moveaxis(effect.shares.reshape(widths), along, 0)
    shares = shares.reshape(len(shares), -1)
    values = np.moveaxis(effect.values.reshape(-1, *widths), along, -1).reshape(len(effect.values), -1, len(shares))
    dated = np.append(shares[:-1].sum(axis=1), 0) / shares[:-1].sum()  # The last term is for gaps.
    of_latest, of_all = (_past_error(values, dated, shares.sum(axis=0), reach) for reach in (_LATEST, _ALL))
    weights = _window(dated, 1 - (_LATEST if of_latest < _DRIFT_ERROR * of_all else _ALL), 1)

    def extended(terms: Floats, weights: Floats) -> Floats:
        """With the weighted sum over the knots put in as the last knot, just before the gap's term."""
        grid = np.moveaxis(terms.reshape(-1, *widths), along, -1)
        grid = np.concatenate([grid[..., :-1], grid @ weights[:, None], grid[..., -1:]], axis=-1)
        return np.moveaxis(grid, -1, along).reshape(*terms.shape[:-1], -1)

    factors[index] = longer
    return replace(
        effect,
        group=Group(tuple(factors)),
        values=extended(effect.values, weights),
        errors=extended(effect.errors, weights),
        shares=extended(effect.shares, np.zeros_like(weights)),
    )


def _past_error(values: Floats, dated: Floats, across: Floats, reach: float) -> float:
    """Of forecasts with this reach. `values` is scores × the other axis's terms × the trend's, with their shares."""
    forecasts = np.array([_window(dated, origin * (1 - reach), origin) for origin in _ORIGINS])
    outcomes = np.array([_window(dated, origin, origin + _HORIZON) for origin in _ORIGINS])
    return float((across @ np.square(values @ (forecasts - outcomes).T)).sum())


def _window(dated: Floats, start: float, end: float) -> Floats:
    """Each term's part of the rows that lie between two shares of them all, in order of date."""
    ends = np.cumsum(dated)
    return np.asarray((ends.clip(start, end) - (ends - dated).clip(start, end)) / (end - start))
