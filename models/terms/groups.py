"""Groups of terms. A group is what R calls a term of a formula: `age`, `race` with all its levels, `age:race`."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from models.arrays import Floats, Ints, Json
from models.features.feature import Feature
from models.terms.factors import Domain, Factor, Indicators, LevelIndicators, Placement, TrainingColumns
from models.terms.values import FeatureValues

Item = TypeVar("Item")


@dataclass(frozen=True)
class Group:
    """Every product of one term from each factor. As in R, the first factor varies fastest."""

    factors: tuple[Factor, ...]

    @classmethod
    def of(cls, *factors: Factor) -> "Group":
        return cls(factors)

    @functools.cached_property
    def width(self) -> int:
        return math.prod([factor.width for factor in self.factors])

    @property
    def features(self) -> list[int]:
        return [factor.feature for factor in self.factors]

    @property
    def order(self) -> int:
        """The power of the features with which its terms grow."""
        return sum(factor.order for factor in self.factors)

    @functools.cached_property
    def is_indicator(self) -> bool:
        """Whether its terms are 0 or 1, with at most one 1 in a row."""
        return all(isinstance(factor, Indicators) for factor in self.factors)

    @property
    def levels(self) -> LevelIndicators | None:
        """Its factor, if it is one category's levels alone."""
        only = self.factors[0]
        return only if len(self.factors) == 1 and isinstance(only, LevelIndicators) else None

    def learn(self, columns: TrainingColumns) -> "Group | None":
        """This group with its factors learnt; None if these rows give it no term."""
        learnt = []
        for factor in self.factors:
            if (known := factor.learn(columns)) is None:
                return None
            learnt.append(known)
        return Group(tuple(learnt))

    def expand(self, values: FeatureValues) -> Floats:
        """Width × rows."""
        terms = self.factors[0].expand(values)
        for factor in self.factors[1:]:
            products = factor.expand(values)[:, None] * terms
            terms = products.reshape(factor.width * len(terms), -1)
        return terms

    def positions(self, values: FeatureValues) -> Ints:
        """For an indicator group: which term is 1 in each row; `width` if none is."""
        first, *others = (factor for factor in self.factors if isinstance(factor, Indicators))
        positions, width = first.positions(values), first.width
        for factor in others:
            own = factor.positions(values)
            both = (positions < width) & (own < factor.width)
            positions = np.where(both, positions + width * own, width * factor.width)
            width *= factor.width
        return positions

    def names(self, features: list[Feature]) -> list[str]:
        by_factor = [factor.names(features[factor.feature]) for factor in self.factors]
        return by_factor[0] if len(by_factor) == 1 else [":".join(names) for names in combinations(by_factor)]

    def label(self, features: list[Feature]) -> str:
        """The name of its terms together, such as `age:race`."""
        return ":".join(factor.label(features[factor.feature]) for factor in self.factors)

    def stored(self) -> list[Json]:
        return [factor.model_dump() for factor in self.factors]

    def placements(self, columns: TrainingColumns) -> list[Placement]:
        by_factor = [factor.placements(columns) for factor in self.factors]
        if len(by_factor) == 1:
            return list(by_factor[0])
        return [functools.reduce(Placement.times, placements) for placements in combinations(by_factor)]


def domains_of(groups: Sequence[Group]) -> dict[int, Domain]:
    """For each feature that is under a function, the numbers that all its functions can take."""
    domains: dict[int, Domain] = {}
    for factor in (factor for group in groups for factor in group.factors):
        if domain := factor.domain:
            domains[factor.feature] = max(domain, domains.get(factor.feature, domain))
    return domains


def join_levels(groups: Sequence[Group]) -> list[Group]:
    """The same terms, with neighbouring levels of one category as one group."""
    joined: list[Group] = []
    for group in groups:
        earlier, later = joined[-1].levels if joined else None, group.levels
        if earlier and later and earlier.feature == later.feature and set(later.codes).isdisjoint(earlier.codes):
            joined[-1] = Group.of(earlier.model_copy(update={"codes": earlier.codes + later.codes}))
        else:
            joined.append(group)
    return joined


def combinations(by_factor: Sequence[Sequence[Item]]) -> Iterator[tuple[Item, ...]]:
    """One item for each factor, in every way, with the first varying fastest."""
    return (combination[::-1] for combination in itertools.product(*reversed(by_factor)))
