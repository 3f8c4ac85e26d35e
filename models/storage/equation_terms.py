"""The features and terms that an equation's names imply."""

import numpy as np

from models.account.features import FeatureAnswer
from models.errors import InvalidInputError, listing, quote
from models.features.feature import MISSING_LEVEL, OTHER_LEVEL, Feature
from models.features.target import obvious_pair
from models.spec import Limits
from models.storage.checks import are_labels, check_power, check_size
from models.tables.cells import Label, Matcher, spelling
from models.tables.table import clean_name
from models.terms.encoding import Encoding
from models.terms.factors import MOST_FACTORS, Factor, GapIndicator, LevelIndicators, Power
from models.terms.functions import Function
from models.terms.groups import Group, join_levels
from models.terms.names import INTERCEPT, NamePart, split_name

_LONGEST_NAME = 1_000
_LARGEST_TERM = 1e100  # Times a coefficient of the same size, it is still finite.


def equation_encoding(
    names: list[str],
    described: list[FeatureAnswer] | None,
    reference: dict[str, Label],
    fill: dict[str, float],
    limits: Limits,
) -> Encoding:
    """`described` are the features as a trained model lists them. Without them, the names must tell all."""
    terms = [_parts(name, limits) for name in names]
    if described is None:
        described = _implied_features(terms, reference, limits)
    check_size(0, len(described), limits)
    features = [_feature(each) for each in described]
    positions = {feature.name: index for index, feature in enumerate(features)}
    if len(positions) < len(features):
        raise refusal("'features' names a column twice.")
    groups = [Group(tuple(_factor(part, features, positions) for part in parts)) for parts in terms]
    order = max((group.order for group in groups), default=1)
    bounds = [_LARGEST_TERM ** (1 / order)] * len(features)
    fills = _fills(features, {clean_name(name): value for name, value in fill.items()})
    imputed = [bool(fills) if each.levels is None else each.levels[-1] == MISSING_LEVEL for each in features]
    return Encoding(features, join_levels(groups), fills, imputed, bounds, np.zeros(len(names)), np.ones(len(names)))


def refusal(detail: str) -> InvalidInputError:
    return InvalidInputError("invalid_model", detail)


def _parts(name: str, limits: Limits) -> list[NamePart]:
    parts = split_name(name) if len(name) <= _LONGEST_NAME else []
    parts = [part._replace(column=clean_name(part.column)) for part in parts]
    if any(part.function == "ns" for part in parts):
        raise refusal(f"{quote(name)} depends on the spline's knots, which an equation lacks. Send the model's export.")
    misspelt_intercept = name.strip("()").lower() == "intercept"
    if not 0 < len(parts) <= MOST_FACTORS or misspelt_intercept or not all(map(_is_factor, parts)):
        raise refusal(f"{quote(name)} is not a term. Write {INTERCEPT}, x, x^2, log(x), x[level] or x:y.")
    for part in parts:
        check_power(part.column, part.power, limits)
    return parts


def _is_factor(part: NamePart) -> bool:
    return bool(part.column) and (part.function is None or (part.level is None and part.power == 1))


def _implied_features(terms: list[list[NamePart]], reference: dict[str, Label], limits: Limits) -> list[FeatureAnswer]:
    """A column is a category if all its terms have levels. A number may have one too, for its gaps."""
    levels: dict[str, dict[str | None, None]] = {}
    for part in (part for parts in terms for part in parts):
        levels.setdefault(part.column, {})[part.level and spelling(part.level)] = None
    check_size(0, len(levels), limits)
    features = []
    for name, found in levels.items():
        if None in found:
            features.append(FeatureAnswer(name=name, type="number"))
        else:
            named = [level for level in found if level is not None]
            features.append(FeatureAnswer(name=name, type="category", levels=_levels(name, named, reference)))
    return features


def _levels(name: str, with_terms: list[str], reference: dict[str, Label]) -> list[Label]:
    """The reference, the ordinary levels, and then those for rare levels and for gaps, as training orders them."""
    special = [level for level in (OTHER_LEVEL, MISSING_LEVEL) if level in with_terms]
    ordinary: list[Label] = [level for level in with_terms if level not in special]
    pair = obvious_pair(ordinary[0]) if len(ordinary) == 1 else None
    first = reference.get(name, pair[1 - pair.index(ordinary[0])] if pair else None)
    if first is None or Matcher([*ordinary, *special]).find(first) is not None:
        raise refusal(
            f"Name the level of {quote(name)} that has no term, as 'reference': {{column: level}},"
            " or send a trained model's 'features' too."
        )
    return [first, *ordinary, *special]


def _feature(described: FeatureAnswer) -> Feature:
    name, levels = clean_name(described.name), described.levels
    if (described.type == "category") != bool(levels):
        raise refusal(f"{quote(name)} must have 'levels' if, and only if, it is a category.")
    if not levels:
        return Feature(name=name, is_date=described.type == "date")
    if not are_labels(levels):
        raise refusal(f"A level of {quote(name)} is blank, or repeats.")
    return Feature(name=name, levels=levels, unseen=levels.index(OTHER_LEVEL) if OTHER_LEVEL in levels else None)


def _factor(part: NamePart, features: list[Feature], positions: dict[str, int]) -> Factor:
    if part.column not in positions:
        raise refusal(f"A term names {quote(part.column)}, which is not in 'features': {listing(positions)}.")
    index = positions[part.column]
    feature = features[index]
    if feature.levels is None and part.level == MISSING_LEVEL:
        return GapIndicator(feature=index)
    if (feature.levels is None) != (part.level is None):
        raise refusal(f"{quote(feature.name)} is used both as a number and as a category.")
    if part.function:
        return Function.parse({"feature": index, "function": part.function})
    if part.level is None:
        return Power(feature=index, degree=part.power)
    if (code := feature.matcher.find(part.level)) is None:
        raise refusal(f"{quote(part.level)} is not a level of {quote(feature.name)} in 'features'.")
    return LevelIndicators(feature=index, codes=[code])


def _fills(features: list[Feature], fill: dict[str, float]) -> list[float]:
    """A value for every feature, or for none. A category's is its reference level."""
    numbers = [feature.name for feature in features if feature.levels is None]
    if fill and fill.keys() != set(numbers):
        raise refusal(f"'fill' must give a value for each number, and for nothing else: {listing(numbers)}.")
    return [fill.get(feature.name, 0) for feature in features] if fill else []
