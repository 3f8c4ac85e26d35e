"""What training learnt about the features, replayed to turn any rows into terms."""

import functools
import itertools
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.features.feature import Feature, Frame, slots
from models.terms.expansion import Expansion
from models.terms.factors import Domain, Indicators, Power
from models.terms.groups import Group, domains_of
from models.terms.values import FeatureValues

_COPY_COST = 8  # Multiplications that a matrix product does in the time that one value is fetched and written.
_CURVE_COST = 100  # The same for a logarithm, or one term of a spline.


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

    @functools.cached_property
    def domains(self) -> dict[int, Domain]:
        """By feature, the numbers that its functions can take. Any other is a faulty cell."""
        return domains_of(self.groups)

    @functools.cached_property
    def row_cost(self) -> int:
        """Roughly what making one row's terms costs, in multiplications."""
        return sum(_cost(group) for group in self.groups)

    def without(self, dropped: Collection[int]) -> tuple["Encoding", Ints]:
        """This encoding less some of its groups, and the former positions of the terms that are left."""
        if not dropped:
            return self, np.arange(self.terms)
        is_kept = np.ones(len(self.groups), bool)
        is_kept[list(dropped)] = False
        terms = np.flatnonzero(np.repeat(is_kept, [group.width for group in self.groups]))
        groups = list(itertools.compress(self.groups, is_kept))
        return replace(self, groups=groups, centre=self.centre[terms], scale=self.scale[terms]), terms

    def within_bounds(self, numbers: Floats | list[Floats]) -> Floats | list[Floats]:
        """Draw a row's numbers that would overflow back, in proportion to each other. The row stays as certain."""
        bounds = [self.bounds[index] for index in self.numbers]
        far = [(values, bound) for values, bound in zip(numbers, bounds, strict=True) if (np.abs(values) > bound).any()]
        if not far:
            return numbers
        shrink = np.min([bound / np.fmax(np.abs(values), bound) for values, bound in far], axis=0)
        pairs = zip(numbers, bounds, strict=True)
        return [np.where(np.abs(values) > bound, values * shrink, values) for values, bound in pairs]

    def values(self, frame: Frame) -> FeatureValues:
        """A block of rows as factors read it."""
        if self.unseen:
            codes = np.array(frame.codes)
            for index, levels in self.unseen.items():
                column = codes[self._slots[index]]
                column[np.isin(column, levels)] = self.fills[index]
            frame = replace(frame, codes=codes)
        return FeatureValues(frame, self.features, self._slots, self.fills)

    def expand(self, frame: Frame, out: Floats | None = None) -> Floats:
        """The terms of a block of rows."""
        plain = self._terms_are_numbers and not frame.gaps
        if plain and isinstance(frame.numbers, np.ndarray):
            out = np.subtract(frame.numbers, self._centres, out=out)
        else:
            out = np.empty((self.terms, frame.rows)) if out is None else out
            if plain:
                np.concatenate(frame.numbers, out=out.reshape(-1))
                out -= self._centres
            else:
                self._expansion.write(self.values(frame), out)
        if self._scales is not None:
            out /= self._scales
        return out

    @functools.cached_property
    def _slots(self) -> list[int]:
        return slots(self.features)

    @functools.cached_property
    def _terms_are_numbers(self) -> bool:
        """Whether the terms are just the number features, in order."""
        if not self.numbers or len(self.groups) != len(self.numbers):
            return False
        return all(
            group.order == 1 and type(group.factors[0]) is Power and group.features == [index]
            for group, index in zip(self.groups, self.numbers, strict=True)
        )

    @functools.cached_property
    def _centres(self) -> Floats:
        return self.centre[:, None]

    @functools.cached_property
    def _scales(self) -> Floats | None:
        return None if (self.scale == 1).all() else self.scale[:, None]

    @functools.cached_property
    def _expansion(self) -> Expansion:
        return Expansion(self.groups, self.centre, self._slots, self.fills)


def _cost(group: Group) -> int:
    curved = sum(factor.width for factor in group.factors if not isinstance(factor, Power | Indicators))
    return _COPY_COST * group.width * group.order + _CURVE_COST * curved
