"""The chi-squared tail for a few degrees of freedom. Importing scipy's would stall a serving process for 0.1 s."""

import math

import numpy as np

from models.arrays import Floats, Ints


def upper_tail(statistics: Floats, freedom: Ints) -> Floats:
    """P(χ² > 2x), which is the regularised gamma function Q(freedom / 2, x).

    Q(0, x) = 0 and Q(1/2, x) = erfc(√x), and Q(a + 1, x) = Q(a, x) + xᵃ e⁻ˣ / Γ(a + 1).
    """
    x, is_odd = statistics / 2, freedom % 2 == 1
    a = np.where(is_odd, 0.5, 0.0)
    tail = np.where(is_odd, [math.erfc(root) for root in np.sqrt(x).tolist()], 0.0)
    term = x**a * np.exp(-x) / np.where(is_odd, math.gamma(1.5), 1.0)
    while (is_short := a < freedom / 2).any():
        tail += np.where(is_short, term, 0.0)
        a += 1
        term *= x / a
    return np.minimum(tail, 1.0)
