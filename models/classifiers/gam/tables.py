"""Scoring by look-ups, in the same few array operations however many effects there are.

Each axis is cut into stretches: a curve's lie between its knots, and a level is one. A row is in one stretch of each
axis, a fraction of the way along it. In one cell of its grid an effect is c₀ + c₁ s + (c₂ + c₃ s) t, for the
fractions s and t on its two axes. A main effect has no c₂ or c₃, and a level's fraction counts for nothing.

Every operation is elementwise but the last sum, which is ordered, so a row scores the same in any batch.
"""

from typing import NamedTuple

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.classifiers.gam.axes import Axis
from models.classifiers.rowwise import row_sums, softmax
from models.features.feature import Frame, slots
from models.terms.curves import Curve, Cycle, DateParts
from models.terms.encoding import Encoding
from models.terms.factors import Factor, LevelIndicators
from models.terms.groups import Group

_UNBUFFERED_ROWS = 256  # numpy copies runs shorter than its buffer, which from this length costs more than it saves.


def can_look_up(groups: list[Group]) -> bool:
    """Whether imported groups are all main effects or pairs, on axes that have tables."""
    factors = [factor for group in groups for factor in group.factors]
    return all(len(group.factors) <= 2 for group in groups) and all(isinstance(factor, Axis) for factor in factors)


class _Stretches(NamedTuple):
    """The terms at the start and at the end of each stretch of an axis. The term -1 is always 0."""

    starts: Ints
    ends: Ints


class _Place(NamedTuple):
    """Where an axis is in the arrays that locate rows."""

    stretch_row: int
    fraction_row: int
    first_stretch: int


_WHOLE = _Stretches(np.zeros(1, np.intp), np.zeros(1, np.intp))
_FIRST_SCORES_ZERO = np.array([[0.0], [1.0]])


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
        self.firsts = np.arange(len(curves))[:, None] * stretches
        """The number of each curve's first stretch: they are numbered through all the curves."""

    def locate(self, frame: Frame) -> tuple[Ints, Floats]:
        """Curves × rows: the stretches and the fractions."""
        fractions = np.asarray(frame.numbers).take(self._slots, 0)
        stretches = np.add.reduce(self._reached(fractions).view(np.int8), 0, np.int8).astype(np.intp)
        stretches += self.firsts
        fractions -= self._origins.take(stretches)
        fractions /= self._lengths.take(stretches)
        if frame.gaps:
            np.fmax(fractions, 0, out=fractions)
        return stretches, fractions

    def _reached(self, numbers: Floats) -> Bools:
        """Edges × curves × rows."""
        if numbers.shape[1] < _UNBUFFERED_ROWS:
            return numbers >= self._edges
        with np.errstate():  # This restores the buffer's size.
            np.setbufsize(_UNBUFFERED_ROWS)
            return numbers >= self._edges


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

    def locate(self, frame: Frame) -> Ints:
        stretches: Ints = self._stretch_of.take(np.asarray(frame.codes).take(self._slots, 0) + self._offsets)
        return stretches


class _Axes:
    """The distinct axes of a model: its curves, then its categories, then its cycles."""

    def __init__(self, encoding: Encoding) -> None:
        distinct = {factor.model_dump_json(): factor for group in encoding.groups for factor in group.factors}.values()
        curves = [axis for axis in distinct if isinstance(axis, Curve)]
        levels = [axis for axis in distinct if isinstance(axis, LevelIndicators)]
        cycles = [axis for axis in distinct if isinstance(axis, Cycle)]
        slot_of = slots(encoding.features)
        self._positions = {axis.model_dump_json(): index for index, axis in enumerate([*curves, *levels, *cycles])}
        self._curves = _Curves(curves, slot_of) if curves else None
        self._levels = _Levels(levels, encoding, slot_of) if levels else None
        self._cycles = DateParts([cycle.part for cycle in cycles]) if cycles else None
        self._cycle_slots = np.array([slot_of[cycle.feature] for cycle in cycles], np.intp)

    def place(self, axis: Factor) -> _Place:
        position = self._positions[axis.model_dump_json()]
        if self._curves and isinstance(axis, Curve):
            return _Place(position, position, int(self._curves.firsts[position, 0]))
        return _Place(position, 0, 0)

    def locate(self, frame: Frame) -> tuple[Ints, Floats | None]:
        """Axes × rows of stretches, and if there are curves, curves × rows of fractions."""
        found, fractions = [], None
        if self._curves:
            stretches, fractions = self._curves.locate(frame)
            found.append(stretches)
        if self._levels:
            found.append(self._levels.locate(frame))
        if self._cycles:
            found.append(self._cycles.of(np.asarray(frame.numbers).take(self._cycle_slots, 0)))
        return found[0] if len(found) == 1 else np.concatenate(found), fractions


class Tables:
    """A model's effects, laid out for scoring. Two classes need only the second's scores."""

    def __init__(self, encoding: Encoding, intercepts: Floats, values: Floats) -> None:
        scored = slice(1, None) if len(values) == 2 else slice(None)
        self._intercepts = intercepts[scored, None]
        self._axes = _Axes(encoding)
        scores, groups = len(self._intercepts), len(encoding.groups)
        self._stretch_rows = np.zeros((2, groups), np.intp)
        self._fraction_rows = np.zeros((3, 1, groups), np.intp)  # t, t and s, in the shapes that they multiply.
        self._strides, self._starts = np.zeros((2, groups, 1), np.intp)
        cells, cell_count = [np.empty((4, scores, 0))], 0
        for index, (group, span) in enumerate(zip(encoding.groups, encoding.spans, strict=True)):
            first, second = self._axes.place(group.factors[0]), self._axes.place(group.factors[-1])
            grid = _cell_coefficients(group.factors, values[scored, span])
            stride = grid.shape[-1] if len(group.factors) > 1 else 0
            self._stretch_rows[:, index] = first.stretch_row, second.stretch_row
            self._fraction_rows[:, 0, index] = second.fraction_row, second.fraction_row, first.fraction_row
            self._strides[index] = stride
            self._starts[index] = cell_count - first.first_stretch - stride * second.first_stretch
            cells.append(grid.reshape(4, scores, -1))
            cell_count += cells[-1].shape[-1]
        self._coefficients = np.concatenate(cells, axis=-1)

    def effects(self, frame: Frame) -> Floats:
        """Scores × groups × rows."""
        if not len(self._starts):
            return np.empty((len(self._intercepts), 0, frame.rows))
        stretches, fractions = self._axes.locate(frame)
        on_axes = stretches.take(self._stretch_rows, 0)
        cells = on_axes[1]
        cells *= self._strides
        cells += on_axes[0]
        cells += self._starts
        if fractions is None:
            constants: Floats = self._coefficients[0].take(cells, 1)
            return constants
        coefficients = self._coefficients.take(cells, 2)
        along = fractions.take(self._fraction_rows, 0)
        lines = coefficients[2:]  # These become c₀ + c₂ t and c₁ + c₃ t.
        lines *= along[:2]
        lines += coefficients[:2]
        effects: Floats = lines[1]
        effects *= along[2]
        effects += lines[0]
        return effects

    def probabilities(self, frame: Frame) -> Floats:
        return self.to_probabilities(self.effects(frame))

    def to_probabilities(self, effects: Floats) -> Floats:
        scores = row_sums(effects) + self._intercepts
        return softmax(scores if len(scores) > 1 else _FIRST_SCORES_ZERO * scores)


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
