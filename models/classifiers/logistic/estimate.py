"""Maximum likelihood."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.arrays import Floats
from models.blocks.design import Design
from models.classifiers.logistic import likelihood
from models.classifiers.logistic.descent import Point, descend, not_converged
from models.classifiers.logistic.problem import Problem
from models.classifiers.logistic.separation import SeparationTest

_MOST_STEPS = 100
_SETTLED_FROM_STEP = 21  # A far outlier can keep the bound on a step's change from settling. After so many steps,
_ROUNDING_GAIN = 1e-18  # one that promises less loss a row than this is rounding, unless the classes are separated.
_SUSPECT_ERROR = 1e4  # A standard error, in log-odds.


@dataclass(frozen=True)
class Estimate:
    coefficients: Floats
    iterations: int
    root: Floats | None = None
    """R, with R'R the inverse of the information."""
    diagnostics: tuple[float, Floats, list[Floats]] | None = None
    """What `likelihood.diagnostics` would give, if the last pass has found it already."""


def null_start(design: Design, width: int) -> Floats:
    """The coefficients of the model with intercepts alone."""
    start = np.zeros((design.classes - 1, width))
    start[:, 0] = np.log(design.rows.class_weights[1:] / design.rows.class_weights[0])
    return start


def maximum_likelihood(
    problem: Problem, start: Floats, tolerance: float, separation: SeparationTest, diagnose: bool
) -> Estimate | None:
    """Newton's method, until a step changes no row's log-odds by `tolerance`; None if the classes are separated.

    A full step that moves no row's log-odds by 1 or more proves that the classes overlap: it gives positive
    weights under which the signed rows cancel (Stiemke's lemma). So convergence here needs no other test.
    """
    design = problem.design
    function: Callable[..., Any] = likelihood.second_order_with_diagnostics if diagnose else likelihood.second_order

    def evaluate(at: Floats, ceiling: float) -> Point | None:
        value, gradient, information, *diagnostics = design.sum(functools.partial(function, at))
        if not value <= ceiling:
            return None
        extra = information, (value, *diagnostics) if diagnose else None
        return Point(at, value, gradient, problem.solver(information), extra)

    for iteration, (point, step) in enumerate(itertools.islice(descend(evaluate, start), _MOST_STEPS), 1):
        settled = iteration >= _SETTLED_FROM_STEP and -np.vdot(point.gradient, step) < _ROUNDING_GAIN * design.total
        change = problem.largest_change(step)
        if change < tolerance or settled:
            information, diagnostics = point.extra
            if (inverse := problem.inverse(information)) is None:
                break
            root = inverse.root()
            # After a long step, probabilities that have rounded to 0 or 1 can pass for convergence.
            errors = np.abs(root).max(axis=0).reshape(start.shape) * problem.reach
            if (settled or errors.max() > _SUSPECT_ERROR) and separation.holds():
                return None
            return Estimate(point.at + step, iteration, root, diagnostics)
        if change >= 1 and separation.is_shown(iteration, point.value, step):
            return None
    if separation.holds():
        return None
    raise not_converged()
