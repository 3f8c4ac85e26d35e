"""A pair of axes as one effect: products of a few functions of each, on a coarser grid."""

import functools
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints
from models.classifiers.gam.axes import Axis
from models.classifiers.gam.bases import ProductBasis
from models.classifiers.gam.bins import BINS_PER_KNOT, Grid
from models.classifiers.gam.mains import centred, gap_function, principal_functions, waves
from models.terms.curves import Curve, Cycle
from models.terms.factors import LevelIndicators

_KNOTS = 12  # More made public tables no more accurate.
_LEVELS = 12  # A category's most frequent levels take part in a pair; the rest have too few rows to a cell.
_PRODUCTS = 80  # Of up to 144. The rest are too fine for any but huge tables to learn.
_ROUGHNESS = 0.1  # Lifts the finer products a little, as interactions often turn on thresholds.


@dataclass(frozen=True)
class Side:
    """An axis as a pair sees it. Its last bin is again for gaps, or for the rows that have no term."""

    main: int
    """Which main effect's axis this is."""
    axis: Axis
    bin_of: Ints
    """Its bin for each of the main effect's."""
    term_bins: Ints
    """For each of the axis's terms, the bin in which it alone is 1."""
    functions: Floats
    """Bins × functions: centred and uncorrelated over the training rows, the largest first."""
    shares: Floats

    @functools.cached_property
    def variances(self) -> Floats:
        return self.shares @ self.functions**2

    @property
    def covers_all_rows(self) -> bool:
        return isinstance(self.axis, Curve) or not self.shares[-1]


@dataclass(frozen=True)
class Pair:
    first: Side
    second: Side

    @property
    def mains(self) -> tuple[int, int]:
        return self.first.main, self.second.main

    @property
    def grid(self) -> Grid:
        across = len(self.first.functions)
        return Grid(*self.mains, self.first.bin_of, self.second.bin_of * across)

    @property
    def term_bins(self) -> Ints:
        return (self.second.term_bins[:, None] * len(self.first.functions) + self.first.term_bins).ravel()

    def basis(self) -> ProductBasis:
        """The products with the most variance."""
        variances = np.outer(self.second.variances, self.first.variances).ravel()
        kept = np.argsort(-variances, kind="stable")[:_PRODUCTS]
        scales = variances[kept] ** -_ROUGHNESS
        scales *= np.sqrt(variances[kept].sum() / (variances[kept] @ scales**2))
        return ProductBasis(self.first.functions, self.second.functions, scales, kept)


def make_side(main: int, axis: Axis, main_shares: Floats) -> Side:
    """Functions are scaled so that an even split of the rows in two has a variance of 1, and a rare flag less."""
    if isinstance(axis, Curve):
        return _curve_side(main, axis, main_shares)
    if isinstance(axis, Cycle):
        bin_of, functions = np.arange(axis.width + 1), waves(axis.width, smoothness=1)
    else:
        frequent = np.sort(np.argsort(-main_shares[:-1], kind="stable")[:_LEVELS])
        bin_of = np.full(axis.width + 1, len(frequent))
        bin_of[frequent] = np.arange(len(frequent))
        axis = LevelIndicators(feature=axis.feature, codes=[axis.codes[position] for position in frequent])
        functions = np.sqrt(2) * np.eye(axis.width)
    shares = np.bincount(bin_of, main_shares).astype(np.float64)
    functions = principal_functions(centred(functions, shares), shares)
    return Side(main, axis, bin_of, np.arange(axis.width), functions, shares)


def _curve_side(main: int, curve: Curve, main_shares: Floats) -> Side:
    """Its bins are the main effect's knots, and its own knots are some of those."""
    count = len(curve.knots)
    bin_of = np.append(np.rint(np.arange(len(main_shares) - 1) / BINS_PER_KNOT).astype(np.intp), count)
    shares = np.bincount(bin_of, main_shares).astype(np.float64)
    kept = np.rint(np.linspace(0, count - 1, min(count, _KNOTS))).astype(np.intp)
    coarse = Curve(feature=curve.feature, knots=[curve.knots[knot] for knot in kept])
    steps = np.clip(coarse.places(np.array(curve.knots))[:, None] - np.arange(len(kept) - 1), 0, 1)
    functions = np.hstack([centred(steps, shares) * 2 / np.sqrt(max(1, len(kept) - 1)), gap_function(shares)])
    return Side(main, coarse, bin_of, np.append(kept, count), principal_functions(functions, shares), shares)
