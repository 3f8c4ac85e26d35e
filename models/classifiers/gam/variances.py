"""Each coefficient's prior variance, learnt from the data so that nothing is cross-validated.

A component's variance is its coefficients' sum of squares over their effective degrees of freedom: the
Fellner–Schall update (Wood and Fasiolo, 2017). Two layers of pooling steady it. Each component is drawn towards
the others of its kind, so that many weak features are shrunk together, not picked among by chance. And each step of
a curve may depart from the curve's own variance, so that one sharp threshold does not roughen the rest.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.classifiers.gam.bases import Component, Kind

_FIRST_VARIANCE = 1.0  # Over the rows. Every effect starts all but shut, and opens as fast as the data bears it out.
_LEAST_VARIANCE, _MOST_VARIANCE = 1e-12, 1e3  # No effect; and certainty, which keeps separated classes finite.
_MOST_CHANGE = 20.0  # In one update, as the coefficients have not yet caught up with the last.
_KIND_WEIGHT = 1.5  # The degrees of freedom for which a component's kind counts.
_STEPS_KIND_WEIGHT = 0.4  # Less for steps: that one curve is rough says little of another.
_CURVE_WEIGHT = 3.0  # The same for a step's curve.
_STEPS_PRICE = 1.25  # Steps can mimic any curve. Their freedom counts for more, so that smooth bends are preferred.
_POOLING_ROUNDS = 8  # Of a kind's variance and its members', each from the other.
_LEAST_EDF = 1e-12


@dataclass(frozen=True)
class Variances:
    kinds: Ints
    """Of each component."""
    by_component: Floats
    owners: Ints
    """Each coefficient's component."""
    departures: Floats
    """What each coefficient's variance is as a multiple of its component's."""

    @classmethod
    def first(cls, components: list[Component], rows: float, known: "Variances | None" = None) -> Self:
        """A start for these components, of which the first may be `known` already."""
        kinds = np.array([component.kind.value for component in components], np.intp)
        owners = np.repeat(np.arange(len(components)), [component.width for component in components])
        # The rows are divided among a category's levels, but every row bears on each coefficient of a curve.
        parts = [component.width if component.kind is Kind.LEVELS else 1 for component in components]
        start = cls(kinds, _FIRST_VARIANCE * np.array(parts) / rows, owners, np.ones(len(owners)))
        if known:
            start.by_component[: len(known.by_component)] = known.by_component
            start.departures[: len(known.departures)] = known.departures
        return start

    @property
    def precisions(self) -> Floats:
        return 1 / (self.by_component[self.owners] * self.departures)

    def updated(self, squares: Floats, edf: Floats) -> Self:
        """Given each coefficient's square and effective degrees of freedom, summed over the scores."""
        edf = np.maximum(edf, _LEAST_EDF)
        prices = np.where(self._are_steps, _STEPS_PRICE, 1.0)
        wanted = self._pooled(self._totals(squares / self.departures), self._totals(edf) * prices)
        wanted = wanted.clip(self.by_component / _MOST_CHANGE, self.by_component * _MOST_CHANGE)
        by_component = wanted.clip(_LEAST_VARIANCE, _MOST_VARIANCE)
        departures = (squares / by_component[self.owners] + _CURVE_WEIGHT) / (edf + _CURVE_WEIGHT)
        departures[~self._are_steps[self.owners]] = 1
        return replace(self, by_component=by_component, departures=departures)

    @property
    def _are_steps(self) -> Bools:
        return np.asarray(self.kinds == Kind.STEPS.value)

    def _totals(self, values: Floats) -> Floats:
        return np.bincount(self.owners, values, len(self.kinds)).astype(np.float64)

    def _pooled(self, squares: Floats, edf: Floats) -> Floats:
        """A kind's typical variance is a harmonic mean, which a few strong features cannot inflate."""
        _, kinds = np.unique(self.kinds, return_inverse=True)
        weights = np.where(self._are_steps, _STEPS_KIND_WEIGHT, _KIND_WEIGHT)
        evidence = edf / (edf + weights)
        variances = self.by_component
        for _ in range(_POOLING_ROUNDS):
            typical = np.bincount(kinds, evidence) / np.bincount(kinds, evidence / variances)
            variances = (squares + weights * typical[kinds]) / (edf + weights)
        return variances
