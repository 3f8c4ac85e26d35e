"""Penalised maximum likelihood, with the penalties learnt along the way.

The steps are quasi-Newton ones. Each effect's own curvature is exact, and L-BFGS learns how the effects overlap, so
a step takes one pass, and its cost grows with the number of effects and not with its square.

Coefficients are scores × (1 + coefficients), the intercept first. Two classes have one score, the log-odds. More
have one each, summing to 0, so that no class is special.
"""

import functools
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.arrays import Floats
from models.blocks.design import Design
from models.blocks.rows import Rows
from models.classifiers.gam.bases import Basis, Covariance
from models.classifiers.gam.bins import lay_out
from models.classifiers.gam.variances import Variances
from models.classifiers.gam.working import bin_sums, overlap
from models.classifiers.logistic.descent import two_loop

_STEPS_PER_ROUND = 2  # Between updates of the variances.
_SETTLING_ROUNDS = 2  # Before the first update, which needs coefficients that suit the variances.
_MOST_ROUNDS = 25  # Twice as many made public tables no more accurate.
_TOLERANCE = 1e-4  # Of the loss. A round that changes it by less changes held-out accuracy by less still.
_LEAST_CHANGE = 0.02  # The same for a small table, in units of log-likelihood.
_LEAST_GROWTH = 1.3  # A variance that grows by so much in a round is still opening, though the loss may not show it.
_SECANTS = 20  # Past steps that L-BFGS remembers.
_FIRST_STEP = 0.5  # Overlapping effects each try to mend the same error, so a whole step would overshoot.
_SUFFICIENT = 1e-4  # The share of the promised decrease that a step must deliver.
_MOST_RETREATS = 20
_NO_GAIN = 1e-10  # Of the loss: less is rounding.


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    variances: Variances
    tables: Floats
    """Scores × (1 + bins): the intercepts, and each effect's value in each of its bins."""
    covariances: list[Covariance]
    edf: list[float]
    """Of each effect."""
    steps: int
    cost: float
    """The negative log marginal likelihood, by Laplace's method: the loss, plus the price of every effect."""


def solve(design: Design, bases: Sequence[Basis], start: Solution | None = None) -> Solution:
    """`design` has the bins of these bases. `start` is a solution for the first of them."""
    descent = _Descent(design, _Layout(bases), start)
    for done in range(1, _MOST_ROUNDS + 1):
        before = descent.point.loss
        promised = descent.round()
        settled = max(abs(descent.point.loss - before), promised) < max(_TOLERANCE * before, _LEAST_CHANGE)
        if done > _SETTLING_ROUNDS and settled and descent.growth < _LEAST_GROWTH:
            break
        descent.refresh(learn=_SETTLING_ROUNDS <= done < _MOST_ROUNDS - 1)
    return descent.solution()


class _Layout:
    """Every effect's basis, as one."""

    def __init__(self, bases: Sequence[Basis]) -> None:
        self.bases = bases
        self.spans = lay_out([basis.width for basis in bases])
        self.bins = lay_out([basis.bins for basis in bases])

    def expand(self, coefficients: Floats) -> Floats:
        tables = [basis.expand(coefficients[:, span]) for basis, span in zip(self.bases, self.spans, strict=True)]
        return np.concatenate([coefficients[:, :1], *tables], axis=1)

    def reduce(self, sums: Floats) -> Floats:
        parts = [basis.reduce(sums[:, bins]) for basis, bins in zip(self.bases, self.bins, strict=True)]
        return np.concatenate([sums[:, :1], *parts], axis=1)


class _Curvature:
    """A stand-in for the penalised information, in which effects overlap only with the intercept."""

    def __init__(self, layout: _Layout, weights: Floats, precisions: Floats) -> None:
        self._spans = layout.spans
        self._totals = weights[:, :1]
        self._means = layout.reduce(weights) / self._totals
        self.covariances = [
            basis.covariance(weights[:, bins], precisions[span])
            for basis, bins, span in zip(layout.bases, layout.bins, layout.spans, strict=True)
        ]
        diagonal = np.hstack([1 / self._totals, *(each.diagonal for each in self.covariances)])
        self.edf: Floats = (1 - diagonal * precisions).sum(axis=0) / overlap(len(weights))

    def solve(self, gradient: Floats) -> Floats:
        centred = gradient - self._means * gradient[:, :1]
        parts = [each.times(centred[:, span]) for each, span in zip(self.covariances, self._spans, strict=True)]
        step = np.concatenate([gradient[:, :1] / self._totals, *parts], axis=1)
        step[:, 0] -= np.vecdot(self._means[:, 1:], step[:, 1:])
        return step if len(step) == 1 else step - step.mean(axis=0)


class _Point(NamedTuple):
    """Coefficients, with the loss and its gradient before any penalty."""

    at: Floats
    loss: float
    gradient: Floats
    weights: Floats | None
    """Each bin's sum of working weights, if they were asked for."""


class _Descent:
    def __init__(self, design: Design, layout: _Layout, start: Solution | None) -> None:
        self._design, self._layout = design, layout
        components = [component for basis in layout.bases for component in basis.components]
        self._variances = Variances.first(components, design.total, start.variances if start else None)
        self.growth = 1.0
        """The largest factor by which a component's variance grew at the last update."""
        self._steps = start.steps if start else 0
        self._secants: deque[tuple[Floats, Floats]] = deque(maxlen=_SECANTS)
        known = start.coefficients if start else null_intercepts(design.rows)[:, None]
        added = 1 + len(self._variances.owners) - known.shape[1]
        self.point = self._evaluate(np.pad(known, [(0, 0), (0, added)]), weighed=True)
        self._precisions = np.append(0, self._variances.precisions)
        self._curvature = self._curvature_here()

    def round(self) -> float:
        """Take a few steps, and return the decrease that the last one promised."""
        for _ in range(_STEPS_PER_ROUND - 1):
            self._step(weighed=False)
        return self._step(weighed=True)

    def refresh(self, *, learn: bool) -> None:
        """Bring the curvature up to date, and first the variances if they are to be learnt."""
        if learn:
            squares = np.square(self.point.at[:, 1:]).sum(axis=0)
            updated = self._variances.updated(squares, self._curvature.edf[1:])
            self.growth = float((updated.by_component / self._variances.by_component).max(initial=1))
            self._variances = updated
            former, self._precisions = self._precisions, np.append(0, self._variances.precisions)
            for s, y in self._secants:  # The penalty is quadratic, so past steps can be corrected exactly.
                y += (self._precisions - former) * s
        if self.point.weights is not None:
            self._curvature = self._curvature_here()

    def solution(self) -> Solution:
        at, curvature = self.point.at, self._curvature
        edf = [max(0.0, float(curvature.edf[span].sum())) for span in self._layout.spans]
        prior = -len(at) * np.log(self._precisions[1:]).sum()
        posterior = sum(covariance.log_determinant() for covariance in curvature.covariances)
        cost = self._penalised(self.point)[0] + float(prior - posterior) / (2 * overlap(len(at)))
        return Solution(at, self._variances, self._layout.expand(at), curvature.covariances, edf, self._steps, cost)

    def _curvature_here(self) -> _Curvature:
        assert self.point.weights is not None
        return _Curvature(self._layout, self.point.weights, self._precisions)

    def _step(self, *, weighed: bool) -> float:
        value, gradient = self._penalised(self.point)
        direction = -self._direction(gradient)
        promised, length = -float(np.vdot(gradient, direction)), 1.0
        for _ in range(_MOST_RETREATS):
            tried = self._evaluate(self.point.at + length * direction, weighed)
            new_value, new_gradient = self._penalised(tried)
            if new_value <= value - _SUFFICIENT * length * promised + _NO_GAIN * value:
                if length * promised > _NO_GAIN * value:
                    self._secants.append((length * direction, new_gradient - gradient))
                self.point = tried
                self._steps += 1
                break
            # Go to the lowest point of the parabola that fits what is known, unless that is very near.
            length *= max(0.1, length * promised / (2 * (new_value - value + length * promised)))
        return promised

    def _direction(self, gradient: Floats) -> Floats:
        scale = _FIRST_STEP
        if self._secants:
            s, y = self._secants[-1]
            scale = float(np.vdot(s, y) / np.vdot(y, self._curvature.solve(y)))
        return two_loop(gradient, lambda vector: scale * self._curvature.solve(vector), self._secants)

    def _penalised(self, point: _Point) -> tuple[float, Floats]:
        pull = self._precisions * point.at
        return point.loss + float(np.vdot(pull, point.at)) / 2, point.gradient + pull

    def _evaluate(self, at: Floats, weighed: bool) -> _Point:
        sums = functools.partial(bin_sums, self._layout.expand(at), weighed)
        loss, residuals, *weights = self._design.sum(sums)
        return _Point(at, loss, -self._layout.reduce(residuals), weights[0] if weighed else None)


def null_intercepts(rows: Rows) -> Floats:
    logs = np.log(rows.class_weights)
    return np.asarray(logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean())
