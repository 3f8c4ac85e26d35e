"""Getting near the answer cheaply, from a sample or from the fit on all rows.

These are only starts. A fit ends with steps on its own rows' curvature, so a poor one costs time and never accuracy.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.blocks.design import Design
from models.classifiers.logistic import likelihood
from models.classifiers.logistic.descent import SECANTS, Point, Solve, descend, solver
from models.classifiers.logistic.estimate import null_start
from models.classifiers.logistic.guide import Guide
from models.classifiers.logistic.inverse import solve_by_root
from models.classifiers.logistic.problem import Problem

_MOST_SAMPLE_STEPS = 20
_ROUGH_GAIN = 1e-3  # In loss a row. After a step that promises less, the sample has no more to tell of all rows.
_MOST_PASSES = 25
_LEAST_SHRINKING = 0.5  # Steps that do not halve, over `_PATIENCE` passes, are not nearing a maximum.
_PATIENCE = 2
_MARGIN = 1.5  # The next step may shrink less than the last did.
_DEAR_FROM_CELLS = 20  # With fewer in a row, over all classes, the information costs little more than the gradient.


@dataclass(frozen=True)
class Start:
    at: Floats
    passes: int = 0
    solve: Solve | None = None
    """By a stand-in for the curvature, if that is worth using."""


def from_sample(problem: Problem, sample: Design) -> Start:
    """A weak prior keeps the sample's answer finite where it is separated or lacks a rare level."""
    prior = sample.total / sample.rows.count / np.square(np.maximum(problem.reach, 1e-100))
    prior[0] = 0

    def evaluate(at: Floats, ceiling: float) -> Point:
        value, gradient, information = sample.sum(functools.partial(likelihood.second_order, at))
        information[np.diag_indices_from(information)] += np.tile(prior, len(at))
        return Point(at, value + float((prior * at * at).sum()) / 2, gradient + prior * at, solver(information))

    steps = descend(evaluate, null_start(problem.design, len(prior)))
    for point, step in itertools.islice(steps, _MOST_SAMPLE_STEPS):
        if -np.vdot(point.gradient, step) < _ROUGH_GAIN * sample.total:
            return Start(point.at + step, solve=point.solve)
    return Start(point.at)


def from_guide(problem: Problem, guide: Guide) -> Start | None:
    design = problem.original
    if (coefficients := guide.start(design)) is None:
        return None
    at = problem.basis.adopt(coefficients)
    is_dear = design.builder.row_cells * (design.classes - 1) >= _DEAR_FROM_CELLS
    if guide.estimator != "maximum_likelihood" or not is_dear or (root := guide.root_for(design)) is None:
        return Start(at)
    flat = problem.basis.adopt(root).reshape(len(root), -1)
    return Start(at, solve=functools.partial(solve_by_root, flat))


def approach(problem: Problem, start: Start, tolerance: float) -> Start:
    """Steps on the gradient of all rows and the stand-in's curvature, until the next should be within `tolerance`.

    If they stop shrinking, there may be no maximum, and wherever they have gone is worse than where they began.
    """
    if (solve := start.solve) is None:
        return start

    def evaluate(at: Floats, ceiling: float) -> Point:
        return Point(at, *problem.design.sum(functools.partial(likelihood.first_order, at)), solve)

    changes = [np.inf] * _PATIENCE
    for point, step in itertools.islice(descend(evaluate, start.at, SECANTS), _MOST_PASSES):
        changes.append(problem.largest_change(step))
        shrinking = changes[-1] / changes[-2] or 1.0  # The first step shows none.
        if changes[-1] * min(1, _MARGIN * shrinking) < tolerance:
            return Start(point.at + step, len(changes) - _PATIENCE)
        if changes[-1] > _LEAST_SHRINKING * changes[-1 - _PATIENCE]:
            break
    return Start(start.at, len(changes) - _PATIENCE)
