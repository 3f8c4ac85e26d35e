"""What training learnt about the features, replayed to turn any rows into terms."""

import functools
import itertools
from dataclasses import dataclass, field, replace

import numpy as np

from models.arrays import Bools, Floats
from models.features.feature import Feature, Frame, slots
from models.terms.factors import Power
from models.terms.groups import Group
from models.terms.values import FeatureValues


@dataclass(frozen=True)
class Encoding:
    """Classifiers see each term as (value − centre) / scale, in a terms × rows array. Indicators stay 0 and 1."""

    features: list[Feature]
    groups: list[Group]
    fills: list[float]
    """Each feature's median, or the code of its most frequent level. Empty for an imported equation."""
    imputed: list[bool]
    """Whether each feature had gaps in training, and so accepts them."""
    bounds: list[float]
    """How large each number can be before its terms overflow."""
    centre: Floats
    scale: Floats
    unseen: dict[int, list[int]] = field(default_factory=dict)
    """In a fold, the levels that it never saw, by feature. They are scored as its most frequent."""

    @functools.cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @functools.cached_property
    def numbers(self) -> list[int]:
        """The positions of the number features."""
        return [index for index, feature in enumerate(self.features) if feature.levels is None]

    @functools.cached_property
    def categories(self) -> list[int]:
        return [index for index, feature in enumerate(self.features) if feature.levels is not None]

    @property
    def terms(self) -> int:
        return len(self.centre)

    @functools.cached_property
    def spans(self) -> list[slice]:
        """Each group's terms."""
        ends = itertools.accumulate((group.width for group in self.groups), initial=0)
        return list(itertools.starmap(slice, itertools.pairwise(ends)))

    @functools.cached_property
    def term_names(self) -> list[str]:
        return [name for group in self.groups for name in group.names(self.features)]

    @functools.cached_property
    def is_indicator(self) -> Bools:
        """Whether each term is always 0 or 1."""
        return np.array([group.is_indicator for group in self.groups for _ in range(group.width)], bool)

    def in_units(self, values: Floats) -> Floats:
        """Values of terms (in the last axis) back in the data's own units."""
        return values * self.scale + self.centre

    def values(self, frame: Frame) -> FeatureValues:
        """A block of rows as factors read it."""
        if self.unseen:
            codes = np.array(frame.codes)
            for index, levels in self.unseen.items():
                column = codes[self._layout.slots[index]]
                column[np.isin(column, levels)] = self.fills[index]
            frame = replace(frame, codes=codes)
        return FeatureValues(frame, self.features, self._layout.slots, self.fills)

    def expand(self, frame: Frame, out: Floats | None = None) -> Floats:
        """The terms of a block of rows."""
        layout = self._layout
        if layout.plain and not frame.gaps and isinstance(frame.numbers, np.ndarray):
            out = np.subtract(frame.numbers, layout.centre, out=out)
        else:
            out = np.empty((self.terms, frame.rows)) if out is None else out
            if layout.plain and not frame.gaps:
                np.concatenate(frame.numbers, out=out.reshape(-1))
                out -= layout.centre
            else:
                self._expand_mixed(self.values(frame), out)
        if layout.scale is not None:
            out /= layout.scale
        return out

    def _expand_mixed(self, values: FeatureValues, out: Floats) -> None:
        layout, frame = self._layout, values.frame
        if len(layout.linear):
            numbers = np.asarray(frame.numbers)
            if frame.gaps:
                numbers = np.where(np.isnan(numbers), layout.medians, numbers)
            linear = numbers if layout.all_linear else numbers[layout.linear_slots]
            out[layout.linear] = linear - layout.linear_centre
        if len(layout.levels):
            out[layout.levels] = np.asarray(frame.codes)[layout.level_slots] == layout.level_codes
        for group, span in layout.others:
            np.subtract(group.expand(values), layout.centre[span], out=out[span])

    @functools.cached_property
    def _layout(self) -> "_Layout":
        return _Layout(self)


class _Layout:
    """An encoding's terms sorted by how they are made, so that most take one array operation in all."""

    def __init__(self, encoding: Encoding) -> None:
        self.slots = slots(encoding.features)
        self.others: list[tuple[Group, slice]] = []
        linear: list[tuple[int, int]] = []
        levels: list[tuple[int, int, int]] = []
        for group, span in zip(encoding.groups, encoding.spans, strict=True):
            first = group.factors[0]
            slot = self.slots[first.feature]
            if group.levels:
                levels += [(term, slot, code) for term, code in enumerate(group.levels.codes, span.start)]
            elif group.order == 1 and isinstance(first, Power):
                linear.append((span.start, slot))
            else:
                self.others.append((group, span))
        self.linear, self.linear_slots = np.array(linear, np.intp).reshape(-1, 2).T.copy()
        self.levels, self.level_slots, codes = np.array(levels, np.intp).reshape(-1, 3).T.copy()
        self.level_codes = codes.astype(np.int32)[:, None]
        self.all_linear = self.linear_slots.tolist() == list(range(len(encoding.numbers)))
        self.plain = self.all_linear and 0 < len(linear) == encoding.terms
        self.centre = encoding.centre[:, None]
        self.linear_centre = self.centre[self.linear]
        self.scale = None if (encoding.scale == 1).all() else encoding.scale[:, None]
        self.medians = np.array([encoding.fills[i] for i in encoding.numbers if encoding.fills])[:, None]
