"""A model's terms in SQL. Most of a row's terms are zero, so each group gives only the entries that may not be."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from models.arrays import Floats
from models.storage.sql.arithmetic import (
    Operand,
    Sql,
    below,
    cases,
    clipped,
    difference,
    is_null,
    power,
    product,
    quotient,
    remainder,
    sql,
    total,
    whole_quotient,
)
from models.storage.sql.steps import Steps
from models.terms.curves import CALENDAR_DAYS, FIRST_WEEKDAY, HALF_SECOND, Curve, Cycle
from models.terms.factors import ClampedPower, Factor, GapIndicator, LevelIndicators, Power
from models.terms.functions import Function
from models.terms.groups import Group
from models.terms.splines import NaturalSpline

_DAYS_FROM_MARCH_OF_YEAR_0 = 719_468  # To 1970-01-01. Years that begin in March have the leap day last.


@dataclass(frozen=True)
class Entry:
    """One term of a group has this value. A null position means no term."""

    position: Sql | int
    value: Operand = 1.0

    def look_up(self, table: Sequence[float]) -> Operand:
        """The item at its position; 0 for no term."""
        if isinstance(self.position, int):
            return table[self.position]
        return cases([(position, item) for position, item in enumerate(table) if item], 0.0, of=self.position)


@dataclass(frozen=True)
class Source:
    """What a factor reads."""

    value: Sql
    """The feature's number (null for a gap) or code."""
    fill: float
    steps: Steps

    @property
    def filled(self) -> Sql:
        return exp.Coalesce(this=self.value, expressions=[sql(float(self.fill))])


def group_entries(group: Group, sources: list[Source]) -> list[Entry]:
    """The product of the factors' entries. The first factor's position varies fastest."""
    first, *others = group.factors
    entries, width = _entries(first, sources[first.feature]), first.width
    for factor in others:
        pairs = itertools.product(entries, _entries(factor, sources[factor.feature]))
        entries = [Entry(_combined(a.position, b.position, width), product(a.value, b.value)) for a, b in pairs]
        width *= factor.width
    return entries


def _combined(fast: Sql | int, slow: Sql | int, width: int) -> Sql | int:
    if isinstance(fast, int) and isinstance(slow, int):
        return fast + width * slow
    return total([fast, product(width, slow) if width > 1 else slow])


@functools.singledispatch
def _entries(factor: Factor, source: Source) -> list[Entry]:
    raise NotImplementedError(type(factor).__name__)


@_entries.register
def _power(factor: Power, source: Source) -> list[Entry]:
    return [Entry(0, power(source.filled, factor.degree))]


@_entries.register
def _clamped(factor: ClampedPower, source: Source) -> list[Entry]:
    days = source.steps.let("date", clipped(source.filled, factor.low, factor.high))
    return [Entry(0, power(days, factor.degree))]


@_entries.register
def _gap(factor: GapIndicator, source: Source) -> list[Entry]:
    return [Entry(0, cases([(is_null(source.value), 1.0)], 0.0))]


@_entries.register
def _levels(factor: LevelIndicators, source: Source) -> list[Entry]:
    first = factor.codes[0]
    if factor.codes == list(range(first, first + factor.width)):
        inside = exp.Between(this=source.value, low=sql(first), high=sql(factor.codes[-1]))
        position = cases([(inside, difference(source.value, first))])
    else:
        position = cases([(code, position) for position, code in enumerate(factor.codes)], of=source.value)
    return [Entry(source.steps.let("position", position))]


@_entries.register
def _function(factor: Function, source: Source) -> list[Entry]:
    """Outside its domain some engines would stop the whole query, so the row gets 0 here and nulls in the end."""
    number = source.filled
    argument = total([1.0, number]) if factor.function == "log1p" else number
    function = exp.Sqrt if factor.function == "sqrt" else exp.Ln
    value = cases([(below(0.0, argument), function(this=argument))], 0.0)
    return [Entry(0, source.steps.let(factor.function, value))]


@_entries.register
def _spline(factor: NaturalSpline, source: Source) -> list[Entry]:
    origins, span, coefficients = factor.pieces
    stretch = Entry(source.steps.let("stretch", _stretch(source.filled, origins[1:])))
    along = source.steps.let("along", quotient(difference(source.filled, stretch.look_up(origins.tolist())), span))
    entries = []
    for term in range(factor.width):
        constant, linear, square, cube = (stretch.look_up(table) for table in coefficients[:, term].tolist())
        value = sql(cube)
        for coefficient in (square, linear, constant):  # Horner's rule.
            value = total([coefficient, product(along, value)])
        entries.append(Entry(term, source.steps.let("spline", value)))
    return entries


@_entries.register
def _curve(factor: Curve, source: Source) -> list[Entry]:
    """A number is shared between the knots on either side of it. A gap has the last term."""
    knots, steps = factor.knots, source.steps
    if len(knots) == 1:
        return [Entry(steps.let("knot", cases([(is_null(source.value), 1)], 0)))]
    number = steps.let("clipped", clipped(source.value, knots[0], knots[-1]))
    left = steps.let("knot", cases([(is_null(number), len(knots))], _stretch(number, knots[1:-1])))
    shares = [
        (position, quotient(difference(number, low), high - low))
        for position, (low, high) in enumerate(itertools.pairwise(knots))
    ]
    share = steps.let("share", cases(shares, 0.0, of=left))
    return [Entry(left, difference(1.0, share)), Entry(exp.paren(total([left, 1])), share)]


@_entries.register
def _cycle(factor: Cycle, source: Source) -> list[Entry]:
    let = source.steps.let
    days = let("days", remainder(total([source.value, HALF_SECOND]), CALENDAR_DAYS))
    if factor.part == "month":
        position = _month(exp.Floor(this=days), source.steps)
    elif factor.part == "weekday":
        position = remainder(total([exp.Floor(this=days), FIRST_WEEKDAY]), factor.width)
    else:
        position = remainder(exp.Floor(this=product(days, 24.0)), factor.width)
    return [Entry(let(factor.part, position))]


def _month(day: Sql, steps: Steps) -> Sql:
    """From 0, by Hinnant's `civil_from_days`: an engine's own function would use its session's time zone."""
    day_of_era = steps.let("day", remainder(total([day, _DAYS_FROM_MARCH_OF_YEAR_0]), CALENDAR_DAYS))
    leap_days = difference(
        total([whole_quotient(day_of_era, 1_460), whole_quotient(day_of_era, CALENDAR_DAYS - 1)]),
        whole_quotient(day_of_era, 36_524),
    )
    year = steps.let("year", whole_quotient(difference(day_of_era, leap_days), 365))
    days_before = difference(total([product(365, year), whole_quotient(year, 4)]), whole_quotient(year, 100))
    from_march = steps.let("month", whole_quotient(total([product(5, difference(day_of_era, days_before)), 2]), 153))
    return remainder(total([from_march, 2]), 12)


def _stretch(number: Sql, edges: Sequence[float] | Floats) -> Sql:
    """How many of the edges lie at or below a number."""
    return cases([(below(number, float(edge)), count) for count, edge in enumerate(edges)], len(edges))
