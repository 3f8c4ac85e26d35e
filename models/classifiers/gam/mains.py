"""The components of a main effect: what shapes an axis may take, and which are the simpler."""

import numpy as np

from models.arrays import Floats
from models.classifiers.gam.axes import Axis
from models.classifiers.gam.bases import DenseBasis, Kind, LevelBasis, MainBasis
from models.classifiers.gam.bins import BINS_PER_KNOT
from models.terms.curves import Curve, Cycle

_BENDS = 6  # Finer smooth functions have under a thousandth of the variance.
_NEGLIGIBLE = 1e-9  # Of the largest variance: what is left of a function that no row can tell from a constant.


def main_basis(axis: Axis, shares: Floats) -> MainBasis:
    """`shares` are those of the training rows in each of the axis's bins."""
    if isinstance(axis, Curve):
        return DenseBasis(_curve_components(axis, shares))
    if isinstance(axis, Cycle):
        bends = principal_functions(centred(waves(axis.width, smoothness=2), shares), shares)[:, :_BENDS]
        levels = centred(np.eye(axis.width), shares)
        return DenseBasis([(Kind.BENDS, _standardised(bends, shares)), (Kind.LEVELS, levels)])
    return LevelBasis(len(shares))


def _curve_components(curve: Curve, shares: Floats) -> list[tuple[Kind, Floats]]:
    """A curve is the sum of a line, a line in the ranks, smooth bends, a step after each knot, and a gap's effect."""
    count = len(curve.knots)
    places = np.arange(len(shares) - 1) / BINS_PER_KNOT
    steps = np.clip(places[:, None] - np.arange(count - 1), 0, 1)
    functions: dict[Kind, Floats] = {}
    if count == 2:
        functions[Kind.FLAG] = centred(steps, shares)
    elif count > 2:
        knots = np.array(curve.knots)
        ranks = np.c_[np.ones_like(places), places]
        hinges = np.maximum(places[:, None] - np.arange(1, count - 1), 0)
        bends = hinges - ranks @ np.linalg.solve(ranks.T @ ranks, ranks.T @ hinges)
        functions[Kind.LINE] = centred(steps @ (np.diff(knots) / np.ptp(knots))[:, None], shares)
        functions[Kind.RANK] = centred(places[:, None], shares)
        functions[Kind.BENDS] = principal_functions(centred(bends, shares), shares)[:, :_BENDS]
        functions[Kind.STEPS] = centred(steps, shares)
    components = [(kind, _standardised(each, shares)) for kind, each in functions.items()]
    if shares[-1]:
        components.append((Kind.GAP, gap_function(shares)))
    return components


def gap_function(shares: Floats) -> Floats:
    """Bins × 1: whether a bin is the last, centred."""
    function = np.full((len(shares), 1), -shares[-1], np.float64)
    function[-1] += 1
    return function


def waves(period: int, smoothness: int) -> Floats:
    """Places × functions: sines and cosines around a cycle, the quicker ones smaller."""
    harmonics = np.arange(1, period // 2 + 1)
    angles = 2 * np.pi * np.outer(np.arange(period), harmonics) / period
    sizes = harmonics.astype(np.float64) ** -smoothness
    return np.hstack([np.cos(angles) * sizes, np.sin(angles) * sizes])


def centred(functions: Floats, shares: Floats) -> Floats:
    """Functions of every bin but the last, with a mean of 0 over their rows, and with 0 added for the last bin."""
    means = shares[:-1] @ functions / shares[:-1].sum()
    return np.vstack([functions - means, np.zeros_like(means)])


def principal_functions(functions: Floats, shares: Floats) -> Floats:
    """Functions that give the same prior and are uncorrelated over the training rows, the largest first."""
    variances, directions = np.linalg.eigh((functions.T * shares) @ functions)
    kept = variances > _NEGLIGIBLE * variances[-1]
    return np.asarray(functions @ directions[:, kept][:, ::-1])


def _standardised(functions: Floats, shares: Floats) -> Floats:
    """Scaled so that coefficients of variance 1 give the training rows' values a variance of 1."""
    return np.asarray(functions / np.sqrt((shares @ functions**2).sum() or 1))
