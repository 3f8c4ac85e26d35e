"""The terms that a request asks for, before anything is learnt from rows."""

from dataclasses import dataclass

from models.errors import InvalidInputError, listing, over_limit, quote
from models.features.feature import Feature
from models.spec import Limits, Spec
from models.tables.table import match_names
from models.terms.factors import Factor, GapIndicator, LevelIndicators, Power, TrainingColumns
from models.terms.groups import Group


@dataclass(frozen=True)
class Formula:
    groups: list[Group]

    def learn(self, columns: TrainingColumns) -> list[Group]:
        """The groups that have terms on these rows."""
        return list(filter(None, (group.learn(columns) for group in self.groups)))

    def count_terms(self, columns: TrainingColumns) -> int:
        """The terms but the intercept, worked out without making them."""
        return sum(group.width for group in self.learn(columns))

    def with_every_level(self) -> "Formula":
        """The same, with a term for each category's reference level too."""
        return Formula([Group(tuple(map(_with_every_level, group.factors))) for group in self.groups])


def read_formula(spec: Spec, features: list[Feature], limits: Limits) -> Formula:
    """Each feature with its powers, and then the interactions."""
    if spec.degree > limits.max_degree:
        raise over_limit(f"'degree' is {quote(spec.degree)}", limits.max_degree, "max_degree", "Lower it.")
    groups = []
    for index, feature in enumerate(features):
        groups.append(Group.of(main_factor(index, feature)))
        if feature.levels is None:
            groups += [Group.of(Power(feature=index, degree=degree)) for degree in range(2, spec.degree + 1)]
            groups.append(Group.of(GapIndicator(feature=index)))
    for members in _interactions(spec, [feature.name for feature in features]):
        groups.append(Group(tuple(main_factor(index, features[index]) for index in members)))
    return Formula(groups)


def main_factor(index: int, feature: Feature) -> Factor:
    """A number itself, or a category's levels."""
    return Power(feature=index) if feature.levels is None else LevelIndicators(feature=index)


def check_terms(count: int, features: list[Feature], limits: Limits) -> None:
    if count > limits.max_terms:
        widest = max(features, key=lambda feature: len(feature.levels or ()))
        culprit = f" ({quote(widest.name)} has {len(widest.levels):,} levels)" if widest.levels else ""
        remedy = "Exclude columns, merge levels, or ask for fewer powers and interactions."
        raise over_limit(f"The design has {count:,} terms{culprit}", limits.max_terms, "max_terms", remedy)


def _interactions(spec: Spec, names: list[str]) -> list[list[int]]:
    """The features of each distinct interaction."""
    distinct: dict[frozenset[int], list[int]] = {}
    for wanted in spec.interactions:
        found = match_names(wanted, names)
        if None in found or len(set(found)) < len(found):
            detail = f"The interaction {listing(wanted)} must name different features of: {listing(names)}."
            raise InvalidInputError("invalid_interaction", detail)
        members = [names.index(name or "") for name in found]
        distinct.setdefault(frozenset(members), members)
    return list(distinct.values())


def _with_every_level(factor: Factor) -> Factor:
    return factor.model_copy(update={"every_level": True}) if isinstance(factor, LevelIndicators) else factor
