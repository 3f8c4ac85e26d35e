"""The range, median and gaps of a number feature."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.quantiles import median


@dataclass(frozen=True)
class Extent:
    """What a fit needs to know of one number feature."""

    low: float
    median: float
    high: float
    gaps: float


def measure(values: Floats, weights: Floats | None) -> Extent:
    """A number feature's extent. One that is all gaps counts as zero."""
    gaps = 0.0
    low = values.min()
    if np.isnan(low):
        present = ~np.isnan(values)
        gaps = float(len(values) - present.sum() if weights is None else weights[~present].sum())
        values, weights = values[present], None if weights is None else weights[present]
        if not len(values):
            return Extent(0, 0, 0, gaps)
        low = values.min()
    with np.errstate(all="ignore"):
        return Extent(float(low), median(values, weights), float(values.max()), gaps)
