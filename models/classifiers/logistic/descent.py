"""Damped Newton and quasi-Newton steps on any smooth objective."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from models.arrays import Floats
from models.errors import FitError

_SUFFICIENT = 1e-4  # The share of the promised decrease that a step must deliver.
NOISE = 1e-12  # A sum over rows is not known better than this, relative.
_HALVINGS = 60
_LEAST_CURVING = 1e-3  # A step teaches the curvature only if it met this share of what was expected.
_DAMPINGS = (1e-12, 1e-8, 1e-4, 1)  # Shares of the diagonal, added in turn until a curvature can be factored.
SECANTS = 10  # The past steps that L-BFGS keeps.

Solve = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Point:
    at: Floats
    value: float
    gradient: Floats
    solve: Solve
    """Multiplies by the inverse of the curvature here, or of a stand-in for it."""
    extra: Any = None
    noise: float = 0.0
    """How far rounding may have moved the value, beyond that of a sum over rows."""


def not_converged() -> FitError:
    detail = "The logistic fit did not converge. Use fewer terms, or set 'penalty' to 'ridge'."
    return FitError("not_converged", detail)


def solver(curvature: Floats) -> Solve:
    """Solves curvature · step = gradient, with a little added to the diagonal if rounding demands it."""
    factor, failed = scipy.linalg.lapack.dpotrf(curvature.T, lower=True, clean=False)
    for damping in _DAMPINGS if failed else ():
        sizes = np.abs(curvature.diagonal())
        damped = curvature + np.diag(damping * (sizes + NOISE * sizes.max()))
        factor, failed = scipy.linalg.lapack.dpotrf(damped.T, lower=True, clean=False)
        if not failed:
            break
    if failed:
        raise not_converged()

    def solve(gradient: Floats) -> Floats:
        step: Floats = scipy.linalg.lapack.dpotrs(factor, gradient.ravel(), lower=True)[0]
        return step.reshape(gradient.shape)

    return solve


def descend(
    evaluate: Callable[[Floats, float], Point | None], start: Floats, secants: int = 0
) -> Iterator[tuple[Point, Floats]]:
    """Yield each point with the step about to be tried from it; the caller says when to stop.

    `evaluate` takes a place and a ceiling, and may answer None if the value there is above the ceiling.
    With `secants`, that many past steps correct the curvature (L-BFGS), for where it is only a stand-in.
    """
    point = evaluate(start, np.inf)
    history: deque[tuple[Floats, Floats]] = deque(maxlen=secants)
    while point is not None:
        step = -two_loop(point.gradient, point.solve, history)
        yield point, step
        promised, previous = float(np.vdot(point.gradient, step)), point
        for halving in range(_HALVINGS):
            length = 0.5**halving
            ceiling = previous.value + _SUFFICIENT * length * promised + NOISE * (1 + abs(previous.value))
            ceiling += previous.noise
            point = evaluate(previous.at + length * step, ceiling)
            if point is not None and point.value - point.noise <= ceiling:
                s, y = length * step, point.gradient - previous.gradient
                if np.vdot(s, y) > _LEAST_CURVING * length**2 * -promised:
                    history.append((s, y))
                else:
                    history.clear()
                break
        else:
            return


def two_loop(gradient: Floats, solve: Solve, secants: Sequence[tuple[Floats, Floats]]) -> Floats:
    """L-BFGS's inverse curvature times a gradient (Nocedal and Wright, algorithm 7.4).

    The secants, oldest first, are pairs of a step s and the change y that it made in the gradient.
    """
    direction, alphas = gradient, []
    for s, y in reversed(secants):
        alphas.append(np.vdot(s, direction) / np.vdot(s, y))
        direction = direction - alphas[-1] * y
    direction = solve(direction)
    for (s, y), alpha in zip(secants, reversed(alphas), strict=True):
        direction = direction + (alpha - np.vdot(y, direction) / np.vdot(s, y)) * s
    return direction
