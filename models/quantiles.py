"""Quantiles of rows that may carry counts."""

import math
from collections.abc import Sequence

import numpy as np

from models.arrays import Floats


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
    middle = len(values) // 2
    parted = np.partition(values, middle)
    high = float(parted[middle])
    low = high if len(values) % 2 else float(parted[:middle].max())
    return low + (high - low) / 2 if math.isfinite(high - low) else low / 2 + high / 2
