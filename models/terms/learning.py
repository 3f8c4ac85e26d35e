"""Learning an encoding from training rows: fill values, the terms, and where each is centred."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.blocks.rows import Rows
from models.errors import InvalidInputError, listing, over_limit, quote
from models.features.extent import Extent, measure
from models.features.feature import MISSING_LEVEL, Feature
from models.parallel import by_column
from models.spec import Limits, Spec
from models.tables.table import match_names
from models.terms.encoding import GAP_INDICATOR, Encoding, Factor, Term

INDICATOR_FROM_GAPS = 20
_ORDINARY = 2.0**40  # Terms within this factor of 1 need no rescaling before they are squared.


@dataclass(frozen=True)
class Formula:
    """The terms that a request asks for, beyond the features themselves."""

    degree: int = 1
    interactions: Sequence[tuple[int, ...]] = ()

    def count_terms(self, rows: Rows) -> int:
        """The terms but the intercept, worked out without making them."""
        widths = [len(feature.levels) - 1 if feature.levels else 1 for feature in rows.features]
        extras = sum(self.degree - 1 + (e.gaps >= INDICATOR_FROM_GAPS) for e in rows.extents.values())
        return sum(widths) + extras + sum(math.prod(widths[i] for i in group) for group in self.interactions)


def read_formula(spec: Spec, rows: Rows, limits: Limits) -> Formula:
    if spec.degree > limits.max_degree:
        raise over_limit(f"'degree' is {quote(spec.degree)}", limits.max_degree, "max_degree", "Lower it.")
    names = [feature.name for feature in rows.features]
    groups: dict[frozenset[int], tuple[int, ...]] = {}
    for wanted in spec.interactions:
        found = match_names(wanted, names)
        if None in found or len(set(found)) < len(found):
            detail = f"The interaction {listing(wanted)} must name different features of: {listing(names)}."
            raise InvalidInputError("invalid_interaction", detail)
        group = tuple(names.index(name or "") for name in found)
        groups.setdefault(frozenset(group), group)
    formula = Formula(spec.degree, list(groups.values()))
    if (count := formula.count_terms(rows)) > limits.max_terms:
        widest = max(rows.features, key=lambda feature: len(feature.levels or ()))
        culprit = f" ({quote(widest.name)} has {len(widest.levels):,} levels)" if widest.levels else ""
        remedy = "Exclude columns, merge levels, or ask for fewer powers and interactions."
        raise over_limit(f"The design has {count:,} terms{culprit}", limits.max_terms, "max_terms", remedy)
    return formula


def learn_encoding(rows: Rows, formula: Formula, *, every_level: bool = False) -> tuple[Encoding, Floats]:
    """The encoding of these rows, and how far from zero each of its terms can be on them.

    With `every_level`, a category of three levels or more has a term for the first too.
    """

    def survey(index: int) -> Extent | Floats:
        if index in rows.extents:
            return rows.extents[index]
        values, levels = rows.select(rows.source.column(index)), rows.features[index].levels
        if levels is None:
            return rows.extents.setdefault(index, measure(values, rows.used_weights))
        return np.bincount(values, rows.used_weights, len(levels)).astype(np.float64)

    terms: list[Term] = []
    mains: list[list[Factor]] = []
    fills: list[float] = []
    imputed: list[bool] = []
    unseen: dict[int, list[int]] = {}
    for index, found in enumerate(by_column(survey, range(len(rows.features)), rows.count)):
        if isinstance(found, Extent):
            mains.append([(index, 1)])
            terms += [((index, power),) for power in range(1, formula.degree + 1)]
            terms += [((index, GAP_INDICATOR),)] * (found.gaps >= INDICATOR_FROM_GAPS)
            fills.append(found.median)
            imputed.append(found.gaps > 0)
        else:
            seen = np.flatnonzero(found).tolist()
            mains.append([(index, level) for level in seen[0 if every_level and len(seen) > 2 else 1 :]])
            terms += [(factor,) for factor in mains[-1]]
            fills.append(int(found.argmax()))
            imputed.append(MISSING_LEVEL in (rows.features[index].levels or ()))
            if len(seen) < len(found):
                unseen[index] = np.flatnonzero(found == 0).tolist()
    for group in formula.interactions:  # As in R, the first factor varies fastest.
        terms += [term[::-1] for term in itertools.product(*(mains[index] for index in reversed(group)))]

    placed = [_place(term, rows.features, rows.extents) for term in terms]
    centre, reach = np.array(placed).reshape(-1, 2).T
    ordinary = (reach == 0) | ((reach < _ORDINARY) & (reach > 1 / _ORDINARY))
    scale = np.where(ordinary, 1.0, np.ldexp(1.0, np.frexp(reach)[1]))
    order = max([formula.degree, *map(len, formula.interactions)])
    bounds = [_bound(rows.extents.get(index), order) for index in range(len(rows.features))]
    encoding = Encoding(rows.features, terms, fills, imputed, bounds, centre.copy(), scale, unseen)
    return encoding, reach / scale


def _place(term: Term, features: list[Feature], extents: dict[int, Extent]) -> tuple[float, float]:
    """A typical value of a term, so that a huge offset costs no precision, and its furthest from that."""
    centre, largest, reach = 1.0, 1.0, 0.0
    for index, power in term:
        extent = extents.get(index)
        if extent is None or power == GAP_INDICATOR:
            factors = [(0.0, 1.0)]
        else:
            factors = [(extent.median, max(extent.high - extent.median, extent.median - extent.low))] * power
        for middle, spread in factors:
            reach = reach * (abs(middle) + spread) + abs(centre) * spread
            centre, largest = centre * middle, largest * (abs(middle) + spread)
    if largest > 1e300 or 0 < reach < 1e-300:
        names = listing(features[index].name for index, _ in term)
        detail = f"The values of {names} are too extreme to compute with. Rescale them or lower 'degree'."
        raise InvalidInputError("extreme_values", detail)
    return centre, reach


def _bound(extent: Extent | None, order: int) -> float:
    """The size up to which a feature can be scored without overflow, in products of `order` factors."""
    size = max(abs(extent.low), abs(extent.high)) if extent else 0
    return float(min(1e300, (size or 1.0) * 1e80 ** (1 / order)))
