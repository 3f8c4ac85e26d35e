"""A model's probabilities along one or two features, with the others held at their typical values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.account.profile import Profile
from models.arrays import Floats
from models.features.feature import Frame
from models.model import Model

_NO_PROFILE = Profile(numbers=[], ranges=[], correlations=[], class_means=[], class_deviations=[])
_MOST_LEVELS = 12
_BUDGET = 1e8  # Multiplications for one slice.
_LEAST_STEPS, _MOST_STEPS = 16, 120


@dataclass(frozen=True)
class Axis:
    """The stretch of a feature that a slice covers. A category's levels lie at 0, 1, ..., in bands one wide."""

    index: int
    name: str
    low: float
    high: float
    levels: int
    """How many of a category's levels it covers; 0 for a number."""

    def positions(self, steps: int) -> Floats:
        return np.linspace(self.low, self.high, steps)


def list_axes(model: Model) -> list[Axis]:
    """The features that are known to vary. There are none without typical values, as in an imported equation."""
    profile = model.profile or _NO_PROFILE
    ranges = dict(zip(profile.numbers, profile.ranges, strict=False))
    axes = []
    for index, feature in enumerate(model.encoding.features if model.encoding.fills else ()):
        levels = min(len(feature.levels or ()), _MOST_LEVELS)
        low, high = (-0.5, levels - 0.5) if levels else ranges.get(feature.name, (0, 0))
        if levels != 1 and 0 < high - low < math.inf:
            axes.append(Axis(index, feature.name, low, high, levels))
    return axes


def most_telling(model: Model, axes: list[Axis]) -> list[Axis]:
    """The number whose class means lie furthest apart, and the one that adds most to it. Categories come last.

    Coefficients would mislead here: nearly dependent features get large ones that cancel.
    """
    profile = model.profile or _NO_PROFILE
    names = profile.numbers
    means, deviations = zip(*profile.class_means, strict=False), zip(*profile.class_deviations, strict=False)
    with np.errstate(all="ignore"):
        apart = {
            name: float(np.nan_to_num(np.ptp(centres) / np.mean(spreads)))
            for name, centres, spreads in zip(names, means, deviations, strict=False)
        }
    ranked = sorted(axes, key=lambda axis: -apart.get(axis.name, -1))
    if len(ranked) <= 2:
        return ranked
    first, *others = ranked
    with_first = dict(zip(names, profile.correlations, strict=False)).get(first.name, ())
    new = {name: 1 - min(1, abs(r)) for name, r in zip(names, with_first, strict=False)}
    return [first, max(others, key=lambda axis: apart.get(axis.name, -1) * new.get(axis.name, 1))]


def curve(model: Model, axis: Axis) -> tuple[Floats, Floats]:
    """Positions along an axis, and classes × positions of probability."""
    positions = np.arange(axis.levels, dtype=np.float64) if axis.levels else axis.positions(_steps(model, 1))
    return positions, _probabilities_at(model, [axis], positions[None])


def grid(model: Model, across: Axis, up: Axis) -> tuple[Floats, Floats, Floats]:
    """Positions along two axes, and classes × up × across of probability. A costly model gets a coarser grid."""
    steps = _steps(model, 2)
    x, y = across.positions(steps), up.positions(steps)
    points = np.reshape(np.meshgrid(x, y), (2, -1))
    return x, y, _probabilities_at(model, [across, up], points).reshape(-1, steps, steps)


def _probabilities_at(model: Model, axes: Sequence[Axis], points: Floats) -> Floats:
    """Classes × rows, for axes × rows of positions."""
    encoding, rows = model.encoding, points.shape[1]
    columns = [np.broadcast_to(np.float64(fill), rows) for fill in encoding.fills]
    for axis, positions in zip(axes, points, strict=True):
        columns[axis.index] = np.clip(np.round(positions), 0, axis.levels - 1) if axis.levels else positions
    numbers = np.array([columns[index] for index in encoding.numbers]).reshape(-1, rows)
    codes = np.array([columns[index] for index in encoding.categories], np.int32).reshape(-1, rows)
    return model.probabilities(Frame(numbers, codes, rows, gaps=False))


def _steps(model: Model, dimensions: int) -> int:
    row_cost = model.row_cost + 100 * len(model.encoding.features)
    return int(np.clip((_BUDGET / row_cost) ** (1 / dimensions), _LEAST_STEPS, _MOST_STEPS))
