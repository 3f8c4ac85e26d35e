"""Quantiles of rows that may carry counts."""

import math
from collections.abc import Sequence

import numpy as np

from models.arrays import Floats

_BRACKET_FROM_VALUES = 250_000  # On fewer, selecting among all of them is as quick.
_BRACKET_ERRORS = 3.5  # A sample's median is seldom further from the true one than so many standard errors.


def quantiles(values: Floats, weights: Floats | None, shares: Sequence[float]) -> list[float]:
    """R's default (type 7) quantiles, as if each value were repeated `weights` times."""
    if weights is None:
        ordered, ends = np.sort(values), None
    else:
        order = np.argsort(values)
        ordered, ends = values[order], np.cumsum(weights[order])
    positions = np.array(shares) * ((len(values) if ends is None else ends[-1]) - 1)
    ranks = np.array([np.floor(positions), np.ceil(positions)])
    low, high = ordered[ranks.astype(np.intp) if ends is None else np.searchsorted(ends, ranks, "right")]
    return list(map(float, low + (positions - ranks[0]) * (high - low)))


def median(values: Floats, weights: Floats | None) -> float:
    """The median; without weights by one selection, which is far quicker than `np.median`."""
    if weights is not None:
        return quantiles(values, weights, [0.5])[0]
    candidates, middle = _around_middle(values)
    parted = np.partition(candidates, middle)
    high = float(parted[middle])
    low = high if len(values) % 2 else float(parted[:middle].max())
    return low + (high - low) / 2 if math.isfinite(high - low) else low / 2 + high / 2


def _around_middle(values: Floats) -> tuple[Floats, int]:
    """Some values that include the middle ones, and the rank among them of the upper middle one.

    A sample brackets the median (Floyd and Rivest 1975). Where it misleads, or many values are tied, all are given.
    """
    middle = len(values) // 2
    if len(values) < _BRACKET_FROM_VALUES:
        return values, middle
    sample = np.sort(values[:: round(len(values) ** (1 / 3) / 2)])
    centre, margin = len(sample) // 2, round(_BRACKET_ERRORS * math.sqrt(len(sample)) / 2)
    if sample[centre - 2 * margin] == sample[centre] or sample[centre] == sample[centre + 2 * margin]:
        return values, middle
    is_below = values < sample[centre - margin]
    between = values.take(np.flatnonzero(is_below ^ (values <= sample[centre + margin])))
    rank = middle - int(np.count_nonzero(is_below))
    return (between, rank) if 0 < rank < len(between) else (values, middle)
