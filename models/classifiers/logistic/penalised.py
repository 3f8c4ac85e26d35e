"""Ridge, lasso and elastic net, as glmnet defines them.

Minimise mean loss + λ ((1 − α) |β|² / 2 + α |β|₁) over slopes on standardised terms. With more than two
classes every class has slopes of its own, so that none is favoured as the reference.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from models.arrays import Floats
from models.blocks.design import Block, Design
from models.blocks.rows import Fold
from models.classifiers.basis import Basis, varying_terms
from models.classifiers.logistic import likelihood
from models.classifiers.logistic.descent import NOISE, not_converged
from models.classifiers.logistic.estimate import Estimate, null_start
from models.classifiers.logistic.lasso import solve_lasso
from models.classifiers.logistic.problem import helpful_sample
from models.classifiers.moments import class_moments

# A fit ends with a step that changes no standardised coefficient by more than its tolerance.
_EXACT, _ROUGH, _SAMPLED = 1e-5, 2e-2, 1e-1
_STAND_IN_MARGIN = 0.1  # Steps on a stand-in's curvature converge more slowly than Newton's, so they go on longer.
_LEAST_GAIN = 1e-14  # With several classes a lasso's optimum can be a flat valley, where only the objective settles.
_DAMPING = 1e-9  # Moving every class together changes no probability; this share of the curvature holds that still.
_MOST_STEPS = 200
_HALVINGS = 40
_SCREEN_FROM_TERMS = 60
_GRADIENTS_FROM_COEFFICIENTS = 120  # For a ridge this large, dozens of gradients cost less than one of Newton's steps.
_ROUGH_GAIN = 1e-6  # Gradient steps end when one gains less than this in the mean loss,
_MOST_GRADIENT_STEPS = 200  # or after this many.
_RIDGE_AS_LASSO = 0.01  # No ridge is strong enough to zero a slope, so its path starts where this mix's would.
_RIDGE_PATH, _LASSO_PATH = np.logspace(0, -6, 19), np.logspace(0, -3, 16)  # Shares of the first strength.
_PATIENCE = 3  # Strengths tried beyond the best.


def fit_penalised(design: Design, l1_ratio: float, strength: float | None) -> tuple[Basis, float, Estimate]:
    """The terms, the strength (validated if none is given) and the estimate. Dependent terms stay."""
    path = _Path(design, l1_ratio)
    strength = strength or _validated_strength(design, path.largest_strength(), l1_ratio)
    return path.terms, strength, path.fit(strength, _EXACT)


class _Point(NamedTuple):
    at: Floats
    value: float
    gradient: Floats
    """Of the mean loss alone, as is the curvature."""
    curvature: Floats | None


@dataclass(frozen=True)
class _Objective:
    """A function of each class's standardised coefficients, end to end."""

    design: Design
    """In the coordinates of `basis`."""
    basis: Basis
    l1: float = 0.0
    l2: float = 0.0

    @functools.cached_property
    def contrast(self) -> Floats:
        """Takes every class's own coefficients to log-odds against the first. Two classes have only those."""
        others = self.design.classes - 1
        return np.eye(1) if others == 1 else np.column_stack([-np.ones(others), np.eye(others)])

    @functools.cached_property
    def _is_slope(self) -> Floats:
        return np.tile(np.arange(1 + self.basis.size) > 0, self.contrast.shape[1]).astype(np.float64)

    def log_odds(self, at: Floats) -> Floats:
        return self.contrast @ at.reshape(-1, 1 + self.basis.size)

    def evaluate(self, at: Floats, *, curvature: bool) -> _Point:
        function: Callable[..., Any] = likelihood.second_order if curvature else likelihood.first_order
        sums = self.design.sum(functools.partial(function, self.basis.from_standard(self.log_odds(at))))
        loss, gradient, *information = (each / self.design.total for each in sums)
        self.basis.standardise_sums(gradient)
        slopes = at * self._is_slope
        value = loss + self.l2 * (slopes @ slopes) / 2 + self.l1 * np.abs(slopes).sum()
        return _Point(
            at, value, (self.contrast.T @ gradient).ravel(), self._lifted(*information) if curvature else None
        )

    def smooth_gradient(self, point: _Point) -> Floats:
        """Of the mean loss and the ridge."""
        return point.gradient + self.l2 * self._is_slope * point.at

    def step(self, point: _Point, curvature: Floats) -> Floats:
        """To the exact minimum of the penalised quadratic model."""
        model = curvature.copy()
        model[np.diag_indices_from(model)] += self.l2 * self._is_slope + _DAMPING * curvature.diagonal().max()
        linear = self.smooth_gradient(point) - model @ point.at
        return solve_lasso(model, linear, self.l1 * self._is_slope, point.at) - point.at

    def gain(self, point: _Point, step: Floats) -> float:
        """The fall in the value that a step promises."""
        shrinking = self._is_slope @ (np.abs(point.at) - np.abs(point.at + step))
        return float(self.l1 * shrinking - self.smooth_gradient(point) @ step)

    def _lifted(self, information: Floats) -> Floats:
        """The information about log-odds, as that about every class's own standardised coefficients."""
        others, classes = self.contrast.shape
        blocks = information.reshape(others, 1 + self.basis.size, others, -1)
        self.basis.standardise_sums(blocks)
        self.basis.standardise_sums(np.moveaxis(blocks, 1, -1))
        if classes > 1:
            for axis in (0, 2):
                blocks = np.concatenate([-blocks.sum(axis=axis, keepdims=True), blocks], axis=axis)
        return blocks.reshape(len(self._is_slope), -1)


class _Path:
    """Fits at one strength after another, each starting from the last."""

    def __init__(self, design: Design, l1_ratio: float) -> None:
        self._design, self._l1_ratio = design, l1_ratio
        self.terms = varying_terms(design, class_moments(design, "diagonal"))
        is_narrowed = l1_ratio == 0 and design.rows.count < self.terms.size
        self._basis = _span_of_rows(design, self.terms) if is_narrowed else self.terms
        self._working = self._basis.of(design)
        sample = helpful_sample(design)
        self._sample = sample and self._basis.of(sample)
        contrast = _Objective(self._working, self._basis).contrast
        self._at = contrast.T @ np.linalg.solve(contrast @ contrast.T, null_start(design, 1 + self._basis.size))

    def largest_strength(self) -> float:
        """Before any fit: the least strength at which every slope is zero."""
        gradient = self._slope_gradients(_Objective(self.terms.of(self._design), self.terms), self._intercepts_alone())
        return float(gradient.max(initial=1e-6)) / max(self._l1_ratio, _RIDGE_AS_LASSO)

    def fit(self, strength: float, tolerance: float) -> Estimate:
        objective = _Objective(self._working, self._basis, strength * self._l1_ratio, strength * (1 - self._l1_ratio))
        at, steps = self._at.ravel(), 0
        if self._sample:
            rough, _ = _newton(_Objective(self._sample, self._basis, objective.l1, objective.l2), at, _SAMPLED)
            at, steps = _quasi_newton(objective, rough, tolerance)
        elif objective.l1 and self._basis.size >= _SCREEN_FROM_TERMS:
            at, steps = self._screened(objective, tolerance)
        else:
            is_large_ridge = not objective.l1 and len(at) >= _GRADIENTS_FROM_COEFFICIENTS
            if is_large_ridge:
                at, steps = _by_gradients(objective, at)
            if not is_large_ridge or tolerance < _ROUGH:
                end, more = _newton(objective, at, tolerance)
                at, steps = end.at, steps + more
        self._at = at.reshape(self._at.shape)
        return Estimate(self._basis.restore(self._basis.from_standard(objective.log_odds(at))), steps)

    def _screened(self, objective: _Objective, tolerance: float) -> tuple[Floats, int]:
        """Solve for the terms that can be non-zero, until no other's gradient exceeds the penalty."""
        at, steps = self._at.copy(), 0
        is_working = np.abs(at[:, 1:]).max(axis=0) > 0
        while True:
            excess = np.where(is_working, 0, self._slope_gradients(objective, at) - objective.l1)
            if steps and excess.max() <= NOISE:
                return at, steps
            entering = np.argsort(-excess)[: max(_SCREEN_FROM_TERMS, is_working.sum())]
            is_working[entering[excess[entering] > 0]] = True
            basis, columns = self._basis.subset(np.flatnonzero(is_working)), np.append(True, is_working)
            part = _Objective(basis.of(self._design), basis, objective.l1, objective.l2)
            end, more = _newton(part, at[:, columns].ravel(), tolerance)
            at[:, columns], steps = end.at.reshape(len(at), -1), steps + more

    def _intercepts_alone(self) -> Floats:
        return np.pad(self._at[:, :1], ((0, 0), (0, self.terms.size)))

    @staticmethod
    def _slope_gradients(objective: _Objective, at: Floats) -> Floats:
        """For each term, the size of its largest gradient in any class."""
        gradient = objective.evaluate(at.ravel(), curvature=False).gradient.reshape(at.shape)
        return np.asarray(np.abs(gradient[:, 1:]).max(axis=0))


def _newton(objective: _Objective, at: Floats, tolerance: float) -> tuple[_Point, int]:
    """Proximal Newton: the last point evaluated, moved by the last step; and the number of steps."""
    point = objective.evaluate(at, curvature=True)
    for steps in range(1, _MOST_STEPS):
        assert point.curvature is not None
        step = objective.step(point, point.curvature)
        if np.abs(objective.log_odds(step)).max() < tolerance or abs(objective.gain(point, step)) < _LEAST_GAIN:
            return point._replace(at=point.at + step), steps
        trials = (objective.evaluate(point.at + step / 2**halving, curvature=True) for halving in range(_HALVINGS))
        ceiling = point.value * (1 + NOISE)
        if (better := next((trial for trial in trials if trial.value <= ceiling), None)) is None:
            break
        point = better
    raise not_converged()


def _quasi_newton(objective: _Objective, rough: _Point, tolerance: float) -> tuple[Floats, int]:
    """Steps on a sample's curvature, which BFGS corrects. Newton's take over as soon as they fail to halve."""
    assert rough.curvature is not None
    point, curvature = objective.evaluate(rough.at, curvature=False), rough.curvature
    last_size, steps = np.inf, 0
    while True:
        s, steps = objective.step(point, curvature), steps + 1
        size = np.abs(objective.log_odds(s)).max()
        if size < tolerance * _STAND_IN_MARGIN:
            return point.at + s, steps
        if size > last_size / 2:
            break
        trial = objective.evaluate(point.at + s, curvature=False)
        if not trial.value <= point.value * (1 + NOISE):
            break
        y, expected = trial.gradient - point.gradient, curvature @ s
        if min(s @ y, s @ expected) > 0:
            curvature = curvature + np.outer(y, y / (s @ y)) - np.outer(expected, expected / (s @ expected))
        point, last_size = trial, size
    end, more = _newton(objective, point.at, tolerance)
    return end.at, steps + more


def _by_gradients(objective: _Objective, at: Floats) -> tuple[Floats, int]:
    """L-BFGS for a ridge: near enough to judge a strength by, or for Newton's steps to start from."""

    def value_and_gradient(at: Floats) -> tuple[float, Floats]:
        point = objective.evaluate(at, curvature=False)
        return point.value, objective.smooth_gradient(point)

    options = {"ftol": _ROUGH_GAIN, "gtol": 0, "maxiter": _MOST_GRADIENT_STEPS}
    found = scipy.optimize.minimize(value_and_gradient, at, jac=True, method="L-BFGS-B", options=options)
    return found.x, found.nit


def _span_of_rows(design: Design, terms: Basis) -> Basis:
    """Ridge slopes lie in the span of the standardised rows, and the penalty is the same on any orthonormal axes."""
    (blocks,) = terms.of(design).sum(_cells)
    rows = np.concatenate(blocks, axis=1).T
    terms.standardise_sums(rows)
    axes = np.linalg.qr(rows[:, 1:].T)[0].T
    rotation = np.vstack([np.eye(1, 1 + terms.size), terms.from_standard(np.pad(axes, ((0, 0), (1, 0))))])
    return Basis(terms.terms, terms.kept, np.zeros(len(axes)), np.ones(len(axes)), rotation)


def _cells(block: Block) -> tuple[list[Floats]]:
    return ([block.x.dense()],)


def _validated_strength(design: Design, largest: float, l1_ratio: float) -> float:
    """The strength with the least held-out loss, along a path that stops once that keeps rising."""
    strengths = [float(f"{strength:.3g}") for strength in largest * (_LASSO_PATH if l1_ratio else _RIDGE_PATH)]
    folds = design.rows.tuning_folds()
    if not folds:
        return strengths[len(strengths) // 3]
    losses: list[float] = []
    for parts in zip(*(_held_out_losses(design, fold, l1_ratio, strengths) for fold in folds), strict=True):
        losses.append(sum(parts))
        if len(losses) - int(np.argmin(losses)) > _PATIENCE:
            break
    return strengths[int(np.argmin(losses))]


def _held_out_losses(design: Design, fold: Fold, l1_ratio: float, strengths: list[float]) -> Iterator[float]:
    path, testing = _Path(design.on(design.rows.without(fold)), l1_ratio), design.on(design.rows.only(fold))
    for strength in strengths:
        yield testing.sum(functools.partial(likelihood.loss, path.fit(strength, _ROUGH).coefficients))[0]
