"""Damped Newton and quasi-Newton steps on any smooth objective."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from models.arrays import Floats
from models.errors import FitError

_SUFFICIENT = 1e-4  # The share of the promised decrease that a step must deliver.
NOISE = 1e-12  # A sum over rows is not known better than this, relative.
_HALVINGS = 60


@dataclass(frozen=True)
class Point:
    at: Floats
    value: float
    gradient: Floats
    solve: Callable[[Floats], Floats]
    """Multiplies by the inverse of the curvature here, or of a stand-in for it."""
    extra: Any = None
    noise: float = 0.0
    """How far rounding may have moved the value, beyond that of a sum over rows."""


def not_converged() -> FitError:
    detail = "The logistic fit did not converge. Use fewer terms, or set 'penalty' to 'ridge'."
    return FitError("not_converged", detail)


def solver(curvature: Floats) -> Callable[[Floats], Floats]:
    """Solves curvature · step = gradient, with a little added to the diagonal if rounding demands it."""
    for damping in (0, 1e-12, 1e-8, 1e-4, 1):
        sizes = np.abs(np.diag(curvature))
        damped = curvature + np.diag(damping * (sizes + 1e-12 * sizes.max())) if damping else curvature
        factor, failed = scipy.linalg.lapack.dpotrf(damped, lower=True, clean=False)
        if not failed:
            break
    else:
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
        step = -_corrected(point, history)
        yield point, step
        promised, previous = float(np.vdot(point.gradient, step)), point
        for halving in range(_HALVINGS):
            length = 0.5**halving
            ceiling = previous.value + _SUFFICIENT * length * promised + NOISE * (1 + abs(previous.value))
            ceiling += previous.noise
            point = evaluate(previous.at + length * step, ceiling)
            if point is not None and point.value - point.noise <= ceiling:
                moved, turned = length * step, point.gradient - previous.gradient
                if np.vdot(moved, turned) > 1e-3 * length**2 * -promised:
                    history.append((moved, turned))
                else:
                    history.clear()
                break
        else:
            return


def _corrected(point: Point, history: deque[tuple[Floats, Floats]]) -> Floats:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    direction, amounts = point.gradient, []
    for moved, turned in reversed(history):
        amounts.append(np.vdot(moved, direction) / np.vdot(moved, turned))
        direction = direction - amounts[-1] * turned
    direction = point.solve(direction)
    for (moved, turned), amount in zip(history, reversed(amounts), strict=True):
        direction = direction + (amount - np.vdot(turned, direction) / np.vdot(moved, turned)) * moved
    return direction
