"""Ridge, lasso and elastic net, as glmnet defines them.

Minimise mean loss + λ ((1 − α) |β|² / 2 + α |β|₁) over slopes on standardised terms. With more than two
classes every class has slopes of its own, so that none is favoured as the reference.
"""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from models.arrays import Floats
from models.blocks.design import Block, Design
from models.blocks.rows import Fold
from models.classifiers.basis import Basis, varying_terms
from models.classifiers.logistic import likelihood
from models.classifiers.logistic.descent import NOISE, not_converged, solver
from models.classifiers.logistic.estimate import Estimate, null_start
from models.classifiers.moments import class_moments

_MOST_STEPS = 200
_SCREEN_FROM_TERMS = 60
_SAMPLE_ROWS = 20_000


class Path:
    """Fits at one strength after another, each starting from the last."""

    def __init__(self, design: Design, basis: Basis, l1_ratio: float) -> None:
        if l1_ratio == 0 and design.rows.count < basis.size:
            # Ridge slopes lie in the span of the rows, and the penalty is the same on any orthonormal axes.
            (blocks,) = design.changed(basis).sum(_terms)
            basis = replace(basis, rotation=np.linalg.qr(np.concatenate(blocks, axis=1))[0])
        self._design, self._basis, self._l1_ratio = design, basis, l1_ratio
        self._changed = design.changed(basis)
        others = design.classes - 1
        self._contrast = np.eye(1) if others == 1 else np.column_stack([-np.ones(others), np.eye(others)])
        self._at = np.linalg.pinv(self._contrast) @ null_start(design, 1 + basis.size)

    def gradient(self) -> Floats:
        _, gradient = self._changed.sum(functools.partial(likelihood.first_order, self._contrast @ self._at))
        return self._contrast.T @ gradient / self._design.total

    def start_from_sample(self, strength: float) -> None:
        if self._design.rows.count > 4 * _SAMPLE_ROWS:
            rough = Path(self._design.sample(_SAMPLE_ROWS), self._basis, self._l1_ratio)
            rough.fit(strength, 1e-2)
            self._at = rough._at

    def fit(self, strength: float, tolerance: float) -> Estimate:
        l1, l2 = strength * self._l1_ratio, strength * (1 - self._l1_ratio)
        if l1 == 0 or self._basis.size < _SCREEN_FROM_TERMS:
            self._at, steps = self._minimise(self._changed, self._at, l1, l2, tolerance)
        else:  # Solve for the terms that can be non-zero, until no other's gradient exceeds the penalty.
            working, steps = np.abs(self._at[:, 1:]).max(axis=0) > 0, 0
            while True:
                excess = np.where(working, 0, np.abs(self.gradient()[:, 1:]).max(axis=0) - l1)
                if steps and excess.max() <= 1e-12:
                    break
                entering = np.argsort(-excess)[: max(_SCREEN_FROM_TERMS, working.sum())]
                working[entering[excess[entering] > 0]] = True
                columns = np.append(0, 1 + np.flatnonzero(working))
                part = self._design.changed(self._basis.subset(columns[1:] - 1))
                self._at[:, columns], more = self._minimise(part, self._at[:, columns], l1, l2, tolerance)
                steps += more
        return Estimate(self._basis.restore(self._contrast @ self._at), steps)

    def _minimise(self, design: Design, at: Floats, l1: float, l2: float, tolerance: float) -> tuple[Floats, int]:
        """Proximal Newton: each step solves the penalised quadratic model exactly."""
        contrast, shape = self._contrast, at.shape
        is_slope = np.tile(np.arange(shape[1]) > 0, shape[0]).astype(np.float64)

        def evaluate(place: Floats) -> tuple[float, Floats, Floats]:
            function = functools.partial(likelihood.second_order, contrast @ place.reshape(shape))
            value, gradient, information = design.sum(function)
            slopes = place * is_slope
            value = value / design.total + l2 * (slopes @ slopes) / 2 + l1 * np.abs(slopes).sum()
            return value, (contrast.T @ gradient).ravel() / design.total + l2 * slopes, information

        place = at.ravel()
        value, gradient, information = evaluate(place)
        for steps in range(1, _MOST_STEPS):
            curvature = _lifted(information / design.total, contrast)
            # Moving every class together changes no probability; a trace of damping holds that still.
            curvature[np.diag_indices_from(curvature)] += l2 * is_slope + 1e-9 * curvature.diagonal().max()
            step = solve_lasso(curvature, gradient - curvature @ place, l1 * is_slope, place) - place
            # With several classes a lasso's optimum can be a flat valley, along which only the objective settles.
            gain = l1 * is_slope @ (np.abs(place) - np.abs(place + step)) - gradient @ step
            if np.abs(contrast @ step.reshape(shape)).max() < tolerance or abs(gain) < 1e-14:
                return (place + step).reshape(shape), steps
            for halving in range(40):
                trial = evaluate(place + step * 0.5**halving)
                if trial[0] <= value + NOISE * value:
                    place, (value, gradient, information) = place + step * 0.5**halving, trial
                    break
            else:
                break
        raise not_converged()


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
            entering = ~free & (signs == 0) & (np.abs(gradient) > penalty + 1e-13)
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


def validated_strength(design: Design, basis: Basis, l1_ratio: float) -> float:
    """The strength with the least held-out loss, along a path that stops once that keeps rising."""
    largest = float(np.abs(Path(design, basis, 1).gradient()[:, 1:]).max(initial=1e-6)) / max(l1_ratio, 0.01)
    strengths = [float(f"{s:.3g}") for s in largest * np.logspace(0, -3 if l1_ratio else -6, 16 if l1_ratio else 19)]
    folds = design.rows.tuning_folds()
    if not folds:
        return strengths[len(strengths) // 3]
    losses: list[float] = []
    for parts in zip(*(_held_out_losses(design, held, l1_ratio, strengths) for held in folds), strict=True):
        losses.append(sum(parts))
        if len(losses) - int(np.argmin(losses)) > 3:
            break
    return strengths[int(np.argmin(losses))]


def _held_out_losses(design: Design, held: Fold, l1_ratio: float, strengths: list[float]) -> Iterator[float]:
    training, testing = design.on(design.rows.without(held)), design.on(design.rows.only(held))
    path = Path(training, varying_terms(training, class_moments(training, "diagonal")), l1_ratio)
    for strength in strengths:
        yield testing.sum(functools.partial(likelihood.loss, path.fit(strength, 2e-2).coefficients))[0]


def _lifted(information: Floats, contrast: Floats) -> Floats:
    """The information about log-odds against the first class, as information about every class's own."""
    others, classes = contrast.shape
    if classes == 1:
        return information
    width = len(information) // others
    blocks = information.reshape(others, width, others, width)
    for axis in (0, 2):
        blocks = np.concatenate([-blocks.sum(axis=axis, keepdims=True), blocks], axis=axis)
    return blocks.reshape(classes * width, classes * width)


def _terms(block: Block) -> tuple[list[Floats]]:
    return ([block.x.dense()[1:]],)
