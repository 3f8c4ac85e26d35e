"""What training learnt about the features, replayed to turn any rows into terms."""

import functools
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from models.arrays import Floats, Ints
from models.features.feature import MISSING_LEVEL, Feature, Frame, slots
from models.tables.cells import spelling

GAP_INDICATOR = 0

Factor: TypeAlias = tuple[int, int]
"""A feature's position, with a category's level, or a number's power or GAP_INDICATOR."""

Term: TypeAlias = tuple[Factor, ...]
"""A product of factors."""


@dataclass(frozen=True)
class Encoding:
    """Classifiers see each term as (value − centre) / scale, in a terms × rows array."""

    features: list[Feature]
    terms: list[Term]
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

    @functools.cached_property
    def term_names(self) -> list[str]:
        return [":".join(map(self._factor_name, term)) for term in self.terms]

    def is_indicator(self, term: Term) -> bool:
        """Whether a term is always 0 or 1."""
        return all(self.features[index].levels is not None or arg == GAP_INDICATOR for index, arg in term)

    def in_units(self, values: Floats) -> Floats:
        """Values of terms (in the last axis) back in the data's own units."""
        return values * self.scale + self.centre

    def expand(self, frame: Frame, out: Floats | None = None) -> Floats:
        """The terms of a block of rows."""
        layout = self._layout
        if layout.plain and not frame.gaps and isinstance(frame.numbers, np.ndarray):
            out = np.subtract(frame.numbers, layout.centre, out=out)
        else:
            out = np.empty((len(self.terms), frame.rows)) if out is None else out
            if layout.plain and not frame.gaps:
                np.concatenate(frame.numbers, out=out.reshape(-1))
                out -= layout.centre
            else:
                self._expand_mixed(frame, out)
        if layout.scale is not None:
            out /= layout.scale
        return out

    def _expand_mixed(self, frame: Frame, out: Floats) -> None:
        layout = self._layout
        numbers, codes, gaps = np.asarray(frame.numbers), self._seen(np.asarray(frame.codes)), None
        if frame.gaps and len(numbers):
            gaps = np.isnan(numbers)
            numbers = np.where(gaps, layout.medians, numbers)
        if len(layout.linear):
            linear = numbers if layout.all_linear else numbers[layout.linear_slots]
            out[layout.linear] = linear - layout.linear_centre
        if len(layout.levels):
            out[layout.levels] = codes[layout.level_slots] == layout.level_codes
        for position in layout.others:
            out[position] = 1.0
            for index, arg in self.terms[position]:
                slot = layout.slots[index]
                if self.features[index].levels is not None:
                    out[position] *= codes[slot] == arg
                elif arg == GAP_INDICATOR:
                    out[position] *= 0.0 if gaps is None else gaps[slot]
                else:
                    out[position] *= numbers[slot] ** arg
            out[position] -= self.centre[position]

    def _seen(self, codes: Ints) -> Ints:
        if self.unseen:
            codes = codes.copy()
            for index, levels in self.unseen.items():
                column = codes[self._layout.slots[index]]
                column[np.isin(column, levels)] = self.fills[index]
        return codes

    def _factor_name(self, factor: Factor) -> str:
        feature, arg = self.features[factor[0]], factor[1]
        if feature.levels is not None:
            return f"{feature.name}[{spelling(feature.levels[arg])}]"
        if arg == GAP_INDICATOR:
            return f"{feature.name}[{MISSING_LEVEL}]"
        return feature.name if arg == 1 else f"{feature.name}^{arg}"

    @functools.cached_property
    def _layout(self) -> "_Layout":
        return _Layout(self)


class _Layout:
    """An encoding's terms sorted by how they are made, so that most take one array operation in all."""

    def __init__(self, encoding: Encoding) -> None:
        self.slots = slots(encoding.features)
        linear, levels, self.others = [], [], []
        for position, ((index, arg), *more) in enumerate(encoding.terms):
            if not more and encoding.features[index].levels is not None:
                levels.append((position, self.slots[index], arg))
            elif not more and arg == 1:
                linear.append((position, self.slots[index]))
            else:
                self.others.append(position)
        self.linear, self.linear_slots = np.array(linear, np.intp).reshape(-1, 2).T.copy()
        self.levels, self.level_slots, codes = np.array(levels, np.intp).reshape(-1, 3).T.copy()
        self.level_codes = codes.astype(np.int32)[:, None]
        self.plain = bool(linear) and encoding.terms == [((index, 1),) for index in encoding.numbers]
        self.all_linear = self.linear_slots.tolist() == list(range(len(encoding.numbers)))
        self.centre = encoding.centre[:, None]
        self.linear_centre = self.centre[self.linear]
        self.scale = None if (encoding.scale == 1).all() else encoding.scale[:, None]
        self.medians = np.array([encoding.fills[i] for i in encoding.numbers if encoding.fills])[:, None]
