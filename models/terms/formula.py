"""The terms that a request asks for, before anything is learnt from rows."""

import itertools
from dataclasses import dataclass, field, replace

import numpy as np

from models.account.notes import Note
from models.errors import InvalidInputError, listing, over_limit, quote
from models.features.feature import Feature
from models.features.levels import refuse_cells
from models.spec import Limits, Spec
from models.tables.table import match_names
from models.terms.factors import ClampedPower, Factor, GapIndicator, LevelIndicators, Power, TrainingColumns
from models.terms.functions import Function
from models.terms.groups import Group, domains_of
from models.terms.notation import Term, Variable, WrittenFormula
from models.terms.splines import NaturalSpline


@dataclass(frozen=True)
class Formula:
    groups: list[Group]
    notes: list[Note] = field(default_factory=list)
    """Where the rows could not give the terms as they were asked for."""

    def learn(self, columns: TrainingColumns) -> list[Group]:
        """The groups that have terms on these rows."""
        return list(filter(None, (group.learn(columns) for group in self.groups)))

    def count_terms(self, columns: TrainingColumns) -> int:
        """The terms but the intercept, worked out without making them."""
        return sum(group.width for group in self.learn(columns))

    def with_every_level(self) -> "Formula":
        """The same, with a term for each category's reference level too."""
        return replace(self, groups=[Group(tuple(map(_with_every_level, group.factors))) for group in self.groups])


def read_formula(
    spec: Spec, columns: TrainingColumns, limits: Limits, written: WrittenFormula | None = None
) -> Formula:
    """The terms of a written formula, or else those that `degree` and `interactions` ask for."""
    features = columns.features
    terms = _implied_terms(spec, features, limits) if written is None else _written_terms(written, features)
    groups = _groups(terms, columns, clamp_dates=written is None)
    if written is None:
        return Formula(groups)
    _check_domains(groups, columns)
    return Formula(groups, _tied_knots(groups, columns))


def check_terms(count: int, features: list[Feature], limits: Limits) -> None:
    if count > limits.max_terms:
        widest = max(features, key=lambda feature: len(feature.levels or ()))
        culprit = f" ({quote(widest.name)} has {len(widest.levels):,} levels)" if widest.levels else ""
        remedy = "Exclude columns, merge levels, or ask for fewer powers and interactions."
        raise over_limit(f"The design has {count:,} terms{culprit}", limits.max_terms, "max_terms", remedy)


def _implied_terms(spec: Spec, features: list[Feature], limits: Limits) -> list[Term]:
    """Each feature with its powers, and then each distinct interaction."""
    if spec.degree > limits.max_degree:
        raise over_limit(f"'degree' is {quote(spec.degree)}", limits.max_degree, "max_degree", "Lower it.")
    terms: list[Term] = []
    for feature in features:
        terms.append((Variable(feature.name),))
        if feature.levels is None:
            terms += [(Variable(feature.name, "I", degree),) for degree in range(2, spec.degree + 1)]
    names = [feature.name for feature in features]
    interactions: dict[frozenset[str], Term] = {}
    for wanted in spec.interactions:
        found = [name for name in match_names(wanted, names) if name is not None]
        if len(set(found)) < len(wanted):
            detail = f"The interaction {listing(wanted)} must name different features of: {listing(names)}."
            raise InvalidInputError("invalid_interaction", detail)
        interactions.setdefault(frozenset(found), tuple(map(Variable, found)))
    return terms + list(interactions.values())


def _written_terms(written: WrittenFormula, features: list[Feature]) -> list[Term]:
    """A formula's terms, less those of columns that a dot brought in and that are no features."""
    names = {feature.name for feature in features}
    left_out = {variable.column for term in written.terms for variable in term} - names
    if named := sorted(left_out & written.named):
        detail = (
            f"The formula names {listing(named)}, which is excluded, is an identifier or has another role."
            " Take it out of the formula or of 'exclude', or list the columns in place of '.'."
        )
        raise InvalidInputError("invalid_formula", detail)
    terms = [term for term in written.terms if all(variable.column in names for variable in term)]
    _check_margins(terms, {feature.name for feature in features if feature.levels is not None})
    return terms


def _check_margins(terms: list[Term], categories: set[str]) -> None:
    """A category's terms are contrasts with its reference level, so the reference needs its own term to go by."""
    present = set(map(frozenset, terms))
    for term in terms:
        levelled = [variable for variable in term if variable.column in categories]
        if len(term) == 1 or not levelled:
            continue
        main_effects = [(variable,) for variable in term]
        at_reference = [tuple(other for other in term if other != variable) for variable in levelled]
        for margin in (*main_effects, *at_reference):
            if frozenset(margin) not in present:
                detail = (
                    f"The interaction {quote(_spelt(term, ':'))} has a category, so it needs the term"
                    f" {quote(_spelt(margin, ':'))} too. Write {quote(_spelt(term, ' * '))}."
                )
                raise InvalidInputError("invalid_formula", detail)


def _spelt(term: Term, operator: str) -> str:
    return operator.join(map(str, term))


def _groups(terms: list[Term], columns: TrainingColumns, *, clamp_dates: bool) -> list[Group]:
    """A group for each term. A number with gaps also gets their indicator, after its last main effect."""
    features = columns.features
    positions = {feature.name: index for index, feature in enumerate(features)}
    factors: dict[Variable, Factor] = {}
    for variable in dict.fromkeys(itertools.chain(*terms)):
        index = positions[variable.column]
        factors[variable] = _factor(variable, index, features[index], clamp_dates=clamp_dates)
    last_main_effects = {term[0].column: term for term in terms if len(term) == 1}
    groups = []
    for term in terms:
        groups.append(Group(tuple(factors[variable] for variable in term)))
        index = positions[term[0].column]
        is_last = last_main_effects.get(term[0].column) == term
        if is_last and features[index].levels is None and columns.extent(index).gaps:
            groups.append(Group.of(GapIndicator(feature=index)))
    return groups


def _factor(variable: Variable, index: int, feature: Feature, *, clamp_dates: bool) -> Factor:
    if feature.levels is not None:
        if variable.function not in ("", "factor"):
            detail = (
                f"{quote(str(variable))} needs numbers, but {quote(feature.name)} is a category with the levels"
                f" {listing(feature.levels, 5)}. List it in 'numeric' if it holds numbers, or use it as it is."
            )
            raise InvalidInputError("invalid_formula", detail)
        return LevelIndicators(feature=index)
    if variable.function in ("", "I"):
        kind = ClampedPower if clamp_dates and feature.is_date else Power
        return kind(feature=index, degree=variable.number)
    if variable.function == "ns":
        return NaturalSpline(feature=index, df=variable.number)
    return Function.parse({"feature": index, "function": variable.function})


def _check_domains(groups: list[Group], columns: TrainingColumns) -> None:
    for index, domain in domains_of(groups).items():
        if columns.extent(index).low < domain.least:
            cells = np.full(len(columns.used), np.nan)
            cells[columns.used] = columns.values(index)
            faulty = np.flatnonzero(cells < domain.least)
            remedy = "Correct the data, declare the value in 'gaps', or use another function."
            raise refuse_cells(columns.features[index].name, cells, faulty, domain.fault, remedy)


def _tied_knots(groups: list[Group], columns: TrainingColumns) -> list[Note]:
    """R would give such a spline a term that the others determine, or fail."""
    factors = (factor for group in groups for factor in group.factors)
    splines = {(factor.feature, factor.df): factor for factor in factors if isinstance(factor, NaturalSpline)}
    notes = []
    for spline in splines.values():
        learnt = spline.learn(columns)
        if (width := learnt.width if learnt else 0) < spline.df:
            label = quote(spline.label(columns.features[spline.feature]))
            message = f"So many values are tied that knots of {label} coincide. It has {width} term(s)."
            notes.append(Note(code="tied_knots", message=message))
    return notes


def _with_every_level(factor: Factor) -> Factor:
    return factor.model_copy(update={"every_level": True}) if isinstance(factor, LevelIndicators) else factor
