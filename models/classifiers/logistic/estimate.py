"""Maximum likelihood and Firth's estimate."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.arrays import Floats
from models.blocks.design import HELD_BYTES, Design
from models.classifiers.basis import inverse_root
from models.classifiers.logistic import likelihood
from models.classifiers.logistic.descent import Point, descend, not_converged, solver

_MOST_NEWTON_STEPS = 100
_MOST_FIRTH_TRIALS = 2_000
_CAUTIOUS_STEPS = 2
_SUSPECT_ERROR = 1e4  # A standard error, in log-odds.


@dataclass(frozen=True)
class Estimate:
    coefficients: Floats
    iterations: int
    root: Floats | None = None
    """R, with R'R the inverse of the information."""
    diagnostics: tuple[float, Floats, list[Floats]] | None = None


def null_start(design: Design, width: int) -> Floats:
    """The coefficients of the model with intercepts alone."""
    start = np.zeros((design.classes - 1, width))
    start[:, 0] = np.log(design.rows.class_weights[1:] / design.rows.class_weights[0])
    return start


def largest_change(step: Floats, reach: Floats) -> float:
    """A bound on how far a step moves any row's log-odds."""
    return float((np.abs(step) @ reach).max())


def helpful_sample(design: Design) -> Design | None:
    """A sample for `approach`, if Newton's steps on all rows are dear and a sixth of them can show the curvature."""
    rows, coefficients = design.rows.count, (1 + design.terms) * (design.classes - 1)
    ample = min(rows // 30, HELD_BYTES // (32 * coefficients))  # On very many rows a larger sample saves passes.
    size = min(max(600 * coefficients, ample), rows // 6)
    return design.sample(size) if size >= 50 * coefficients and rows * (coefficients + 16) ** 2 > 5e7 else None


def approach(design: Design, sample: Design, reach: Floats, tolerance: float) -> tuple[Floats, int]:
    """Get close on many rows cheaply: solve a sample, then use its curvature with gradients of all rows.

    A weak prior keeps the sample's answer finite where it is separated or lacks a rare level. The result is
    only a start, so a misleading sample costs time and never accuracy.
    """
    prior = sample.total / sample.rows.count / np.square(np.maximum(reach, 1e-100))
    prior[0] = 0

    def on_sample(at: Floats, ceiling: float) -> Point:
        value, gradient, information = sample.sum(functools.partial(likelihood.second_order, at))
        information[np.diag_indices_from(information)] += np.tile(prior, len(at))
        return Point(at, value + float((prior * at * at).sum()) / 2, gradient + prior * at, solver(information))

    for rough, step in itertools.islice(descend(on_sample, null_start(design, len(reach))), 20):
        if -np.vdot(rough.gradient, step) < 1e-3 * sample.total:
            break

    def on_all(at: Floats, ceiling: float) -> Point:
        return Point(at, *design.sum(functools.partial(likelihood.first_order, at)), rough.solve)

    last = np.inf
    steps = descend(on_all, rough.at + step, secants=10)
    for passes, (point, step) in enumerate(steps, 1):
        change = largest_change(step, reach)
        if change < tolerance:
            return point.at + step, passes
        if change > 0.5 * last or passes == 12:
            break
        last = change
    return point.at, passes


def maximum_likelihood(
    design: Design,
    start: Floats,
    reach: Floats,
    tolerance: float,
    separated: Callable[[int, float], bool],
    diagnose: bool,
) -> Estimate | None:
    """Newton's method; None if `separated`, which is asked at each step with its number and the loss.

    A full step that moves no row's log-odds by 1 or more proves that the classes overlap: it gives positive
    weights under which the signed rows cancel (Stiemke's lemma). So convergence here needs no other test.
    """
    function: Callable[..., Any] = likelihood.second_order_with_diagnostics if diagnose else likelihood.second_order

    def evaluate(at: Floats, ceiling: float) -> Point | None:
        value, gradient, information, *diagnostics = design.sum(functools.partial(function, at))
        if not value <= ceiling:
            return None
        extra = information, (value, *diagnostics) if diagnose else None
        return Point(at, value, gradient, solver(information), extra)

    steps = itertools.islice(descend(evaluate, start), _MOST_NEWTON_STEPS)
    for iteration, (point, step) in enumerate(steps, 1):
        # Far outliers can keep the bound from settling; by then the exact test has ruled separation out.
        at_rounding = iteration > 20 and -np.vdot(point.gradient, step) < 1e-18 * design.total
        if largest_change(step, reach) < tolerance or at_rounding:
            information, diagnostics = point.extra
            root = inverse_root(information)
            # After a long step, probabilities that have rounded to 0 or 1 can pass for convergence.
            rounded = root is None or np.abs(root * np.tile(reach, len(start))).max() > _SUSPECT_ERROR
            if root is None or (rounded and separated(_MOST_NEWTON_STEPS, np.inf)):
                break
            return Estimate(point.at + step, iteration, root, diagnostics)
        if separated(iteration, point.value):
            return None
    if separated(_MOST_NEWTON_STEPS, np.inf):
        return None
    raise not_converged()


def firth(design: Design, start: Floats, reach: Floats, tolerance: float) -> Estimate:
    """Maximise log-likelihood + log|I| / 2 (Firth 1993), which is finite for any design of full rank.

    Past steps correct the stand-in for its curvature. Where a probability nears zero the objective is almost
    straight, so a damping that grows with each refused step keeps steps short (Levenberg and Marquardt).
    """
    damping, unit = 4.0, np.tile(np.square(reach), len(start)) / len(reach)
    trials, taken = itertools.count(), itertools.count()

    def evaluate(at: Floats, ceiling: float) -> Point | None:
        nonlocal damping
        if next(trials) > _MOST_FIRTH_TRIALS:
            raise not_converged()
        damping = min(100.0, 4 * damping)
        value, gradient, information = design.sum(functools.partial(likelihood.second_order, at))
        if (root := inverse_root(information)) is None:
            return None
        noise = 1e-15 * float(np.square(root * np.sqrt(np.diag(information))).sum())  # Of the log determinant.
        value += float(np.log(np.diag(root)).sum())
        if noise > 0.01 or not value - noise <= ceiling:
            return None
        terms = functools.partial(likelihood.firth_terms, at, root, next(taken) < _CAUTIOUS_STEPS)
        adjustment, curvature = design.sum(terms)
        damping /= 16
        solve = solver(information + curvature + np.diag(damping * unit))
        return Point(at, value, gradient + adjustment, solve, root, noise)

    for iteration, (point, step) in enumerate(descend(evaluate, start, secants=10), 1):
        # In standard errors. Nearer than 1e-5 the value stops telling steps apart, and far outliers then stall them.
        remaining = np.linalg.norm(point.extra @ point.gradient.ravel())
        if remaining < (tolerance if iteration < 200 else 1e-5) + 10 * point.noise:
            return Estimate(point.at + step, iteration, point.extra)
    raise not_converged()
