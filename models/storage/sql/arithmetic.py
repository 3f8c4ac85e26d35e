"""Arithmetic as sqlglot expressions. sqlglot's own operators copy their operands, which makes a long sum quadratic."""

import functools
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from sqlglot import exp

Sql: TypeAlias = exp.Expr
Operand: TypeAlias = Sql | float

_LONGEST_CHAIN = 32  # Longer sums are nested, as SQLite refuses an expression that is 1,000 operators deep.


def sql(value: Operand) -> Sql:
    """A Python float as a double with all its digits, and an int as an integer."""
    if isinstance(value, exp.Expr):
        return value
    digits = repr(abs(value) if isinstance(value, int) else abs(float(value)))
    if isinstance(value, float) and "e" not in digits:
        digits += "e0"  # Without an exponent, many engines read a decimal of fixed precision.
    literal = exp.Literal(this=digits, is_string=False)
    return exp.Neg(this=literal) if value < 0 else literal


def total(parts: Sequence[Operand]) -> Sql:
    if len(parts) > _LONGEST_CHAIN:
        starts = range(0, len(parts), _LONGEST_CHAIN)
        return total([_enclosed(total(parts[start : start + _LONGEST_CHAIN])) for start in starts])
    return functools.reduce(lambda left, right: exp.Add(this=left, expression=right), map(sql, parts or [0.0]))


def product(*factors: Operand) -> Sql:
    needed = [_enclosed(factor) for factor in factors if isinstance(factor, exp.Expr) or factor != 1]
    return functools.reduce(lambda left, right: exp.Mul(this=left, expression=right), needed or [sql(1.0)])


def difference(left: Operand, right: Operand) -> Sql:
    if not isinstance(right, exp.Expr) and right <= 0:
        return total([left, -right]) if right else sql(left)
    return exp.Sub(this=sql(left), expression=_enclosed(right))


def quotient(left: Operand, right: Operand) -> Sql:
    """Of doubles, so that no dialect needs a cast."""
    return exp.Div(this=_enclosed(left), expression=_enclosed(right), typed=True)


def whole_quotient(left: Sql, right: int) -> Sql:
    return exp.Floor(this=quotient(left, float(right)))


def remainder(left: Sql, right: int) -> Sql:
    """Never negative, unlike SQL's own."""
    return difference(left, product(right, whole_quotient(left, right)))


def power(base: Operand, exponent: int) -> Sql:
    return sql(base) if exponent == 1 else exp.Pow(this=sql(base), expression=sql(exponent))


def below(left: Operand, right: Operand) -> Sql:
    return exp.LT(this=sql(left), expression=sql(right))


def at_most(left: Operand, right: Operand) -> Sql:
    return exp.LTE(this=sql(left), expression=sql(right))


def equal(left: Operand, right: Operand) -> Sql:
    return exp.EQ(this=sql(left), expression=sql(right))


def is_null(value: Sql) -> Sql:
    return exp.Is(this=value, expression=exp.Null())


def all_of(conditions: Sequence[Sql]) -> Sql:
    return exp.and_(*conditions, copy=False)


def cases(branches: Iterable[tuple[Operand, Operand]], default: Operand | None = None, of: Sql | None = None) -> Sql:
    """`CASE [of] WHEN ... THEN ... ELSE default END`; without a default, null."""
    ifs = [exp.If(this=sql(when), true=sql(then)) for when, then in branches]
    otherwise = None if default is None else sql(default)
    return exp.Case(this=of, ifs=ifs, default=otherwise) if ifs else otherwise or exp.Null()


def clipped(value: Sql, low: float, high: float) -> Sql:
    return cases([(below(value, low), low), (below(high, value), high)], value)


def greatest(values: Sequence[Operand]) -> Sql:
    """Of values that are never null, on which engines differ."""
    if len(values) > _LONGEST_CHAIN:  # SQLite's functions take 127 arguments at most.
        starts = range(0, len(values), _LONGEST_CHAIN)
        return greatest([greatest(values[start : start + _LONGEST_CHAIN]) for start in starts])
    first, *others = map(sql, values)
    return exp.Greatest(this=first, expressions=others, ignore_nulls=True) if others else first


def _enclosed(value: Operand) -> Sql:
    operand = sql(value)
    is_operation = isinstance(operand, exp.Add | exp.Sub | exp.Div)
    return exp.Paren(this=operand) if is_operation else operand
