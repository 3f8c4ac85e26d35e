"""The lasso on a quadratic, which is each step of a penalised fit."""

import numpy as np

from models.arrays import Floats
from models.classifiers.logistic.descent import solver

_ROUNDING = 1e-13  # A gradient must pass the penalty by more than this for its coordinate to enter.
_MOST_ROUNDS_A_COORDINATE = 50  # A guard against cycling, far beyond what a search needs.


def solve_lasso(curvature: Floats, linear: Floats, penalty: Floats, start: Floats) -> Floats:
    """Minimise z'Hz / 2 + linear · z + penalty · |z| by an active set of signed coordinates.

    With the signs held fixed the problem is linear. Its answer, the target, stands if it keeps those signs.
    """
    free = penalty == 0
    if free.all():
        return -solver(curvature)(linear)

    def objective(z: Floats) -> float:
        return float(z @ (curvature @ z / 2 + linear) + penalty @ np.abs(z))

    z, signs = start.copy(), np.sign(start)
    for _ in range(_MOST_ROUNDS_A_COORDINATE * len(z)):
        active = np.flatnonzero(free | (signs != 0))
        target = np.zeros_like(z)
        target[active] = -solver(curvature[np.ix_(active, active)])((linear + penalty * signs)[active])
        crossing = ~free & (target * signs < 0)
        if not crossing.any():
            z = target
            gradient = curvature @ z + linear
            entering = ~free & (signs == 0) & (np.abs(gradient) > penalty + _ROUNDING)
            if not entering.any():
                break
            signs[entering] = -np.sign(gradient[entering])
        elif (crossing & (z == 0)).any():  # Newcomers that pull the wrong way wait for a later round.
            signs[crossing & (z == 0)] = 0
        else:  # Go as far as the first zero, or all the way with every crossing one at zero, whichever is better.
            shares = np.full(len(z), np.inf)
            shares[crossing] = z[crossing] / (z - target)[crossing]
            first_zero = np.where(shares == shares.min(), 0, z + shares.min() * (target - z))
            z = min(first_zero, np.where(crossing, 0, target), key=objective)
            signs = np.sign(z)
    return z
