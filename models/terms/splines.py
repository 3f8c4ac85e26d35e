"""Natural cubic splines, in the basis of R's `splines::ns`, so that their coefficients are R's too."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
import scipy
from pydantic import Field

from models.arrays import Floats
from models.features.feature import Feature
from models.quantiles import quantiles
from models.terms.factors import Factor, Placement, TrainingColumns, too_extreme
from models.terms.names import column_name
from models.terms.values import FeatureValues

MOST_DF = 100  # A curve that needs more is noise.
_DEGREE = 3  # Also how often a knot may repeat before the curve breaks there.


class Pieces(NamedTuple):
    """A spline as one cubic for each stretch: below the first knot, from each knot on.

    A number x in stretch i has the terms Σ_k coefficients[k, :, i] × ((x − origins[i]) / span)^k.
    """

    origins: Floats
    """The first knot, and then every distinct knot. Each but the first is where its stretch begins."""
    span: float
    coefficients: Floats
    """4 × terms × stretches."""


class NaturalSpline(Factor):
    """A curve that is cubic between knots, and straight beyond the outer ones."""

    kind: Literal["spline"] = "spline"
    """The kind of factor."""
    df: int = Field(ge=1, le=MOST_DF)
    """The degrees of freedom that were asked for."""
    knots: list[float] = []
    """The least training value, the quantiles that cut the values into `df` equal shares, and the greatest."""

    @property
    def width(self) -> int:
        return len(self.knots) - 1

    def learn(self, columns: TrainingColumns) -> Self | None:
        values, counts = columns.values(self.feature).astype(np.float64), columns.used_counts
        present = ~np.isnan(values)
        extent = columns.extent(self.feature)
        if extent.low == extent.high:
            return None
        if math.isinf(extent.high - extent.low):
            raise too_extreme([columns.features[self.feature].name])
        shares = [step / self.df for step in range(1, self.df)]
        inner = quantiles(values[present], None if counts is None else counts[present], shares) if shares else []
        knots = [extent.low]
        for knot in inner:
            if extent.low < knot < extent.high and knots.count(knot) < _DEGREE:
                knots.append(knot)
        return type(self)(feature=self.feature, df=self.df, knots=[*knots, extent.high])

    def expand(self, values: FeatureValues) -> Floats:
        numbers, (origins, span, coefficients) = values.filled(self.feature), self.pieces
        stretches = origins[1:].searchsorted(numbers, "right")
        along = (numbers - origins[stretches]) / span
        constant, linear, square, cube = coefficients.take(stretches, axis=2)
        terms: Floats = constant + along * (linear + along * (square + along * cube))
        return terms

    def label(self, feature: Feature) -> str:
        return f"ns({column_name(feature.name)}, {self.df})"

    def names(self, feature: Feature) -> list[str]:
        return [f"{self.label(feature)}[{number}]" for number in range(1, self.width + 1)]

    def placements(self, columns: TrainingColumns) -> Sequence[Placement]:
        return [Placement(0.0, 1.0)] * self.width  # B-splines sum to 1, and the basis only rotates them.

    def suits(self, feature: Feature) -> bool:
        knots = self.knots
        if feature.levels is not None or not 1 <= self.width <= self.df or knots != sorted(knots):
            return False
        repeats = [len(list(same)) for _, same in itertools.groupby(knots)]
        if repeats[0] > 1 or repeats[-1] > 1 or max(repeats) > _DEGREE or math.isinf(knots[-1] - knots[0]):
            return False
        return bool(np.isfinite(self.pieces.coefficients).all())

    @functools.cached_property
    def pieces(self) -> Pieces:
        low, span = self.knots[0], self.knots[-1] - self.knots[0]
        origins = np.concatenate([[low], np.unique(self.knots)])
        basis = _natural_basis((np.array(self.knots) - low) / span)
        at = (origins - low) / span
        taylor = np.array([basis(at, power).T / math.factorial(power) for power in range(_DEGREE + 1)])
        taylor[2:, :, [0, -1]] = 0  # Straight beyond the outer knots.
        return Pieces(origins, span, taylor)


def _natural_basis(knots: Floats) -> "scipy.interpolate.BSpline":
    """As R builds it: the B-splines but the first, rotated into those with no curvature at either end."""
    padded = np.pad(knots, _DEGREE, mode="edge")
    all_but_first = np.eye(len(padded) - _DEGREE - 1)[:, 1:]
    curvature = scipy.interpolate.BSpline(padded, all_but_first, _DEGREE)(knots[[0, -1]], 2)
    rotation, _ = np.linalg.qr(curvature.T, mode="complete")
    return scipy.interpolate.BSpline(padded, all_but_first @ rotation[:, 2:], _DEGREE)
