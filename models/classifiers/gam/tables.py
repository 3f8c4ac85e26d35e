"""Scoring by look-ups, in the same few array operations however many effects there are.

Each axis is cut into stretches: a curve's lie between its knots, and a level is one. A row is in one stretch of each
axis, a fraction of the way along it. In one cell of its grid an effect is c₀ + c₁ s + (c₂ + c₃ s) t, for the
fractions s and t on its two axes. A main effect's second axis has a single stretch.

Every operation is elementwise but the last sum, which is ordered, so a row scores the same in any batch.
"""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints
from models.classifiers.gam.axes import Axis
from models.classifiers.rowwise import row_sums, softmax
from models.features.feature import Frame, slots
from models.terms.curves import Curve, Cycle, Part, date_part
from models.terms.encoding import Encoding
from models.terms.factors import Factor, LevelIndicators
from models.terms.groups import Group


def can_look_up(groups: list[Group]) -> bool:
    """Whether imported groups are all main effects or pairs, on axes that have tables."""
    factors = [factor for group in groups for factor in group.factors]
    return all(len(group.factors) <= 2 for group in groups) and all(isinstance(factor, Axis) for factor in factors)


class _Stretches(NamedTuple):
    """The terms at the start and at the end of each stretch of an axis. The term -1 is always 0."""

    starts: Ints
    ends: Ints


_WHOLE = _Stretches(np.zeros(1, np.intp), np.zeros(1, np.intp))


def _stretches(axis: Factor) -> _Stretches:
    """A curve's are: a gap, below the first knot, between each two, and from the last. Others end with no term."""
    if not isinstance(axis, Curve):
        terms = np.append(np.arange(axis.width), -1)
        return _Stretches(terms, terms)
    gap = len(axis.knots)
    return _Stretches(np.r_[gap, 0, 0:gap], np.r_[gap, 0:gap, gap - 1])


class _Curves:
    """Finds each row's stretch and fraction on every curve."""

    def __init__(self, curves: list[Curve], slot_of: list[int]) -> None:
        self._slots = np.array([slot_of[curve.feature] for curve in curves])
        stretches = 2 + max(len(curve.knots) for curve in curves)
        # A number's stretch is the count of these that it reaches. NaN reaches none, and nothing reaches NaN.
        self._edges = np.full((stretches - 1, len(curves), 1), np.nan)
        self._edges[0] = -np.inf
        origins, lengths = np.zeros((len(curves), stretches)), np.full((len(curves), stretches), np.inf)
        for index, curve in enumerate(curves):
            count = len(curve.knots)
            self._edges[1 : count + 1, index, 0] = curve.knots
            origins[index, 2 : count + 1] = curve.knots[:-1]
            lengths[index, 2 : count + 1] = np.diff(curve.knots)
        self._origins, self._lengths = origins.ravel(), lengths.ravel()
        self._offsets = np.arange(len(curves))[:, None] * stretches

    def locate(self, numbers: Floats, gaps: bool, stretches: Ints, fractions: Floats) -> None:
        """Fills in curves × rows of `stretches` and `fractions`."""
        numbers = numbers.take(self._slots, axis=0)
        stretches[:] = np.add.reduce((numbers >= self._edges).view(np.int8), axis=0, dtype=np.int8)
        places = stretches + self._offsets
        numbers -= self._origins.take(places)
        np.divide(numbers, self._lengths.take(places), out=fractions)
        if gaps:
            np.fmax(fractions, 0, out=fractions)


class _Levels:
    """Finds each row's stretch on every category's axis."""

    def __init__(self, axes: list[LevelIndicators], encoding: Encoding, slot_of: list[int]) -> None:
        self._slots = np.array([slot_of[axis.feature] for axis in axes])
        by_axis = []
        for axis in axes:
            by_code = np.full(len(encoding.features[axis.feature].levels or ()) + 1, axis.width)  # The last is unseen.
            by_code[axis.codes] = np.arange(axis.width)
            by_axis.append(by_code)
        self._stretch_of = np.concatenate(by_axis)
        self._offsets = np.cumsum([0, *map(len, by_axis[:-1])])[:, None]

    def locate(self, codes: Ints, stretches: Ints) -> None:
        stretches[:] = self._stretch_of.take(codes.take(self._slots, axis=0) + self._offsets)


class Tables:
    """A model's effects, laid out for scoring. Two classes need only the second's scores."""

    def __init__(self, encoding: Encoding, intercepts: Floats, values: Floats) -> None:
        scored = slice(1, None) if len(values) == 2 else slice(None)
        self.intercepts = intercepts[scored, None]
        by_text = {repr(factor): factor for group in encoding.groups for factor in group.factors}
        curves = [axis for axis in by_text.values() if isinstance(axis, Curve)]
        levels = [axis for axis in by_text.values() if isinstance(axis, LevelIndicators)]
        cycles = [axis for axis in by_text.values() if isinstance(axis, Cycle)]
        position = {repr(axis): index for index, axis in enumerate([*curves, *levels, *cycles])}
        slot_of = slots(encoding.features)
        self._curves = _Curves(curves, slot_of) if curves else None
        self._levels = _Levels(levels, encoding, slot_of) if levels else None
        self._cycles: list[tuple[int, Part, int]] = [
            (position[repr(cycle)], cycle.part, slot_of[cycle.feature]) for cycle in cycles
        ]
        self._of_curves, self._of_levels = slice(len(curves)), slice(len(curves), len(curves) + len(levels))
        self._axis_count = len(position) + 1  # The last has a single stretch.

        axes, grids = [], []
        for group, span in zip(encoding.groups, encoding.spans, strict=True):
            axes.append([*(position[repr(factor)] for factor in group.factors), len(position)][:2])
            grids.append(_cell_coefficients(group.factors, values[scored, span]))
        self._axes = np.array(axes, np.intp).reshape(-1, 2).T.copy()
        self._strides = np.array([grid.shape[-1] for grid in grids], np.intp)[:, None]
        cells = [grid.reshape(4, len(self.intercepts), -1) for grid in grids]
        self._starts = np.cumsum([0, *(each.shape[-1] for each in cells)])[:-1, None]
        self._coefficients = np.concatenate([np.empty((4, len(self.intercepts), 0)), *cells], axis=-1)

    def effects(self, frame: Frame) -> Floats:
        """Scores × groups × rows."""
        stretches, fractions = self._locate(frame)
        on_axes = stretches.take(self._axes, axis=0)
        cells = on_axes[1] * self._strides
        cells += on_axes[0]
        cells += self._starts
        coefficients = self._coefficients.take(cells, axis=2)
        along = fractions.take(self._axes, axis=0)
        edges = coefficients[2:]
        edges *= along[1]
        edges += coefficients[:2]
        effects: Floats = edges[1] * along[0]
        effects += edges[0]
        return effects

    def probabilities(self, frame: Frame) -> Floats:
        return self.to_probabilities(self.effects(frame))

    def to_probabilities(self, effects: Floats) -> Floats:
        if len(effects) > 1:
            return softmax(row_sums(effects) + self.intercepts)
        scores = np.zeros((2, effects.shape[2]))
        np.add(row_sums(effects), self.intercepts, out=scores[1:])
        return softmax(scores)

    def _locate(self, frame: Frame) -> tuple[Ints, Floats]:
        """Axes × rows: each row's stretch, and its fraction of the way along it."""
        stretches = np.zeros((self._axis_count, frame.rows), np.intp)
        fractions = np.zeros((self._axis_count, frame.rows))
        if self._curves:
            own = self._of_curves
            self._curves.locate(np.asarray(frame.numbers), frame.gaps, stretches[own], fractions[own])
        if self._levels:
            self._levels.locate(np.asarray(frame.codes), stretches[self._of_levels])
        for axis, part, slot in self._cycles:
            stretches[axis] = date_part(part, frame.numbers[slot])
        return stretches, fractions


def _cell_coefficients(axes: tuple[Factor, ...], values: Floats) -> Floats:
    """4 × scores × the second axis's stretches × the first's."""
    first = _stretches(axes[0])
    second = _stretches(axes[1]) if len(axes) > 1 else _WHOLE
    grid = np.zeros((len(values), values.shape[1] // axes[0].width + 1, axes[0].width + 1))
    grid[:, :-1, :-1] = values.reshape(len(values), -1, axes[0].width)
    near = grid[:, second.starts]
    rise = grid[:, second.ends] - near
    near_start, rise_start = near[:, :, first.starts], rise[:, :, first.starts]
    return np.array([near_start, near[:, :, first.ends] - near_start, rise_start, rise[:, :, first.ends] - rise_start])
