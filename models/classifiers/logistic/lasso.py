"""The lasso on a quadratic, which is each step of a penalised fit."""

import numpy as np

from models.arrays import Floats
from models.classifiers.logistic.descent import solver

_ROUNDING = 1e-13  # A gradient must pass the penalty by more than this for its coordinate to enter.


def solve_lasso(curvature: Floats, linear: Floats, penalty: Floats, start: Floats) -> Floats:
    """Minimise z'Hz / 2 + linear · z + penalty · |z| by an active set of signed coordinates."""
    free = penalty == 0
    if free.all():
        return -solver(curvature)(linear)

    def objective(z: Floats) -> float:
        return float(z @ (curvature @ z / 2 + linear) + penalty @ np.abs(z))

    z, signs = start.copy(), np.sign(start)
    for _ in range(100 + 20 * len(z)):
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
        else:
            reach = np.where(crossing, z / np.where(crossing, z - target, 1), np.inf)
            first = np.where(reach == reach.min(), 0, z + reach.min() * (target - z))
            z = min(first, np.where(crossing, 0, target), key=objective)
            signs = np.sign(z)
    return z
