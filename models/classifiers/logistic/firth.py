"""Firth's estimate, which maximises log-likelihood + log|I| / 2 and is finite for any design of full rank."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.arrays import Floats
from models.blocks.design import Block
from models.classifiers.logistic import likelihood
from models.classifiers.logistic.descent import Point, Solve, descend, not_converged
from models.classifiers.logistic.estimate import Estimate
from models.classifiers.logistic.inverse import Inverse
from models.classifiers.logistic.problem import Problem

_MOST_TRIALS = 2_000
_STALLED_FROM_STEP = 200  # Near the answer the value stops telling steps apart, and far outliers then stall them;
_STALLED_TOLERANCE = 1e-5  # so after many steps this will do, in standard errors.
_NEARLY_EXACT = 2e-3  # A step's length beside the last one's.
_SECANTS = 40  # The stand-in errs in a direction for each rare level, and past steps cost little beside a new one.
_SETTLED = 0.3  # Within so many standard errors of the answer, the stand-in no longer changes enough to be made anew.
_CAUTIOUS_STEPS = 2
_CAUTION = 0.5  # The rows' worth of curvature that a wholly wrong row adds on a cautious step.
_NEAR_DAMPING, _FIRST_DAMPING, _MOST_DAMPING = 0.01, 4.0, 100.0  # Added curvature, for a change of 1 in log-odds.
_DAMPING_FACTOR = 4.0  # By which it grows with each refused step, and falls with each that is taken.
_EVENING = 0.2  # How far the stand-in's probabilities are drawn towards even shares.
_ROUNDING = 1e-15  # Of the log determinant, for each unit of the coefficients' variance inflation.
_MOST_NOISE = 0.01  # A point whose value is known no better than this is out of reach.
_NEGLIGIBLE_LEVERAGE = 0.02  # Beside a row's own curvature.


class Tolerance(NamedTuple):
    """A fit ends when it meets either."""

    change: float
    """In any row's log-odds, for a step so much shorter than the last that the stand-in must be nearly exact."""
    errors: float
    """The distance to the answer, in standard errors."""


def firth(problem: Problem, start: Floats, tolerance: Tolerance, is_near: bool) -> Estimate:
    """Quasi-Newton steps: past ones correct a stand-in for the curvature."""
    objective = _Objective(
        problem, damping=_NEAR_DAMPING if is_near else _FIRST_DAMPING, cautious_steps=0 if is_near else _CAUTIOUS_STEPS
    )
    last_change = 0.0
    for iteration, (point, step) in enumerate(descend(objective.evaluate, start, _SECANTS), 1):
        inverse: Inverse = point.extra
        remaining = _in_errors(point.gradient, inverse)
        wanted = tolerance.errors if iteration < _STALLED_FROM_STEP else max(tolerance.errors, _STALLED_TOLERANCE)
        change = problem.largest_change(step)
        if remaining < wanted + 10 * point.noise or change < min(tolerance.change, _NEARLY_EXACT * last_change):
            return Estimate(point.at + step, iteration, inverse.root())
        last_change = change
    raise not_converged()


@dataclass
class _Objective:
    """Where a probability nears zero it is almost straight, so damping keeps steps short (Levenberg and Marquardt)."""

    problem: Problem
    damping: float
    cautious_steps: int
    trials: int = 0
    settled_solve: Solve | None = None

    def evaluate(self, at: Floats, ceiling: float) -> Point | None:
        self.trials += 1
        if self.trials > _MOST_TRIALS:
            raise not_converged()
        design = self.problem.design
        value, gradient, information = design.sum(functools.partial(likelihood.second_order, at))
        if (inverse := self.problem.inverse(information)) is None:
            return self._refuse()
        entries = inverse.entries()
        noise = _ROUNDING * float(entries.diagonal() @ information.diagonal())
        value += inverse.log_determinant()
        if noise > _MOST_NOISE or not value - noise <= ceiling:
            return self._refuse()
        needs_curvature, cautious = self.settled_solve is None, self.cautious_steps > 0
        terms = functools.partial(_penalty_terms, at, entries, needs_curvature, cautious)
        adjustment, curvature = design.sum(terms)
        gradient += adjustment
        self.cautious_steps -= 1
        self.damping /= _DAMPING_FACTOR
        solve = self.settled_solve or self._solver(information + curvature)
        is_settled = not cautious and self.damping < _NEAR_DAMPING and _in_errors(gradient, inverse) < _SETTLED
        self.settled_solve = solve if is_settled else None
        return Point(at, value, gradient, solve, inverse, noise)

    def _solver(self, curvature: Floats) -> Solve:
        curvature.flat[:: len(curvature) + 1] += self.damping * self._damping_units
        return self.problem.solver(curvature)

    @functools.cached_property
    def _damping_units(self) -> Floats:
        reach = self.problem.reach
        return np.tile(np.square(reach) / len(reach), self.problem.design.classes - 1)

    def _refuse(self) -> Point | None:
        self.settled_solve = None
        self.damping = min(_MOST_DAMPING, _DAMPING_FACTOR * self.damping)
        return None


def _in_errors(gradient: Floats, inverse: Inverse) -> float:
    """How far Newton's step would go, in standard errors."""
    return math.sqrt(abs(np.vdot(gradient, inverse.solve(gradient))))


def _penalty_terms(
    coefficients: Floats, inverse: Floats, needs_curvature: bool, cautious: bool, block: Block
) -> tuple[Floats, Floats | float]:
    """The gradient of −log|I| / 2, and a stand-in for its curvature.

    With Q_ab = x' [I⁻¹]_ab x and W = diag(p) − pp', a row adds −x W (diag(Q) − 2Qp) / 2 to the gradient. It acts
    like half a count more in every class for each unit of its leverage, tr(QW) / (classes − 1).

    A row that is badly predicted has a large gradient and little curvature, so a rare level of such rows is thrown
    far past its answer. `cautious` adds their curvature halfway to what was observed. And once a rare level has gone
    too far, it has a steady gradient and no curvature at all, so the stand-in never takes a row as certain.
    """
    rows, x = likelihood.rowwise(coefficients, block), block.x
    p = rows.fitted
    if rows.variance is not None:
        leverage = rows.variance * np.maximum(x.quadratic_form(inverse), 0)
        adjustment = leverage * (1 - 2 * p)
    else:
        own, along_fitted = x.outer_quadratic_forms(inverse, p)
        leverage = np.maximum((p * (own - along_fitted)).sum(axis=0), 0) / len(p)
        u = own - 2 * along_fitted
        adjustment = p * (u - (p * u).sum(axis=0))
    gradient = -0.5 * x.rmatvec(block.weigh(adjustment))
    counts = leverage * (len(p) + 1) / 2
    if cautious:
        p = p + rows.residuals / 2
        counts += _CAUTION * np.square(rows.residuals).max(axis=0)
    elif not needs_curvature or counts.max() < _NEGLIGIBLE_LEVERAGE:
        return gradient, 0.0
    p = p + _EVENING * (1 / (len(p) + 1) - p)
    variance = p[0] * (1 - p[0]) if len(p) == 1 else None
    return gradient, likelihood.information(x, p, variance, block.weigh(counts))
