"""A table's typed columns as a model's features: what `models.reading` does to cells, in SQL."""

import sys
from dataclasses import dataclass

from sqlglot import exp

from models.features.feature import GAP, MISSING_LEVEL, UNKNOWN, Feature
from models.storage.sql.arithmetic import (
    Sql,
    all_of,
    at_most,
    below,
    cases,
    difference,
    equal,
    greatest,
    is_null,
    quotient,
    sql,
    total,
)
from models.storage.sql.steps import TABLE_ALIAS, Steps
from models.tables.cells import BOOLEANS, Label, spelling
from models.tables.numbers import PERCENT
from models.terms.encoding import Encoding

_LARGEST = 1.797e308  # A double's greatest value, less the digits that some engines would round up to infinity.
_SECONDS_A_DAY = 86_400.0
_REFUSED = -1  # In place of a level's code.
_ANSWERS = dict.fromkeys(("yes", "y", "t"), ("true", "1")) | dict.fromkeys(("no", "n", "f"), ("false", "0"))
_TRUTHS = {"true": ("1", "1.0"), "false": ("0", "0.0"), "1": ("true",), "0": ("false",)}


@dataclass(frozen=True)
class Inputs:
    values: list[Sql]
    """For each feature, its number (null for a gap), its days since 1970, or its level's code."""
    usable: Sql
    """1 for a row that the service would score, and otherwise 0."""


def read_inputs(encoding: Encoding, steps: Steps, dialect: str) -> Inputs:
    values: list[Sql] = []
    faults: list[Sql] = []
    for index, feature in enumerate(encoding.features):
        column = exp.column(exp.to_identifier(feature.name, quoted=True), TABLE_ALIAS)
        if feature.levels is not None:
            code = steps.let("level", _code(column, feature, encoding.imputed[index], steps))
            values.append(code)
            faults.append(equal(code, _REFUSED))
            continue
        cell = steps.let("cell", _number(column, feature, dialect))
        number = steps.let("number", _unless_gap(cell, feature))
        values.append(number)
        faults.append(_is_infinite(cell) if encoding.imputed[index] else is_null(number))
        if index in encoding.domains:
            faults.append(_is_under(number, encoding.domains[index].least))
        if feature.notation.sign == PERCENT and feature.low is not None and feature.high is not None:
            faults.append(_is_undivided(number, feature.low, feature.high))
    usable = steps.let("usable", cases([(fault, 0) for fault in faults], 1))
    return Inputs(_within_bounds(values, encoding, steps), usable)


def _number(column: Sql, feature: Feature, dialect: str) -> Sql:
    if feature.is_date:
        return _days(column, dialect)
    if not feature.is_flag or dialect == "sqlite":
        return _double(column, dialect)
    text = exp.cast(column, "text")  # The column may hold booleans, which PostgreSQL does not cast to a double.
    return cases([(_text(word), value) for word, value in BOOLEANS.items()], _double(text, dialect), of=text)


def _double(column: Sql, dialect: str) -> Sql:
    double = exp.cast(column, "double")
    if dialect != "sqlite":
        return double
    # A number column of SQLite's can hold text, which a cast would read as 0.
    is_number = exp.or_(equal(exp.func("typeof", column), _text("integer")), equal(double, column))
    return cases([(is_number, double), (_is_filled_in(column), _infinity())])


def _days(column: Sql, dialect: str) -> Sql:
    """Days since 1970-01-01 UTC."""
    if dialect == "sqlite":  # Its dates are ISO text. %s gives whole seconds, and %f less %S their fraction.
        whole, exact, rounded = (_formatted(column, part) for part in ("%s", "%f", "%S"))
        days = quotient(total([whole, exp.paren(difference(exact, rounded))]), _SECONDS_A_DAY)
        return exp.Coalesce(this=days, expressions=[cases([(_is_filled_in(column), _infinity())])])
    return quotient(exp.cast(_seconds(column, dialect), "double"), _SECONDS_A_DAY)


def _seconds(column: Sql, dialect: str) -> Sql:
    if dialect in ("duckdb", "postgres"):
        return exp.TimeToUnix(this=column)
    epoch, instant = (exp.cast(value, "datetime") for value in (_text("1970-01-01"), column))
    return exp.TimestampDiff(this=instant, expression=epoch, unit=exp.var("SECOND"))


def _formatted(column: Sql, part: str) -> Sql:
    return exp.cast(exp.Anonymous(this="strftime", expressions=[_text(part), column]), "double")


def _unless_gap(cell: Sql, feature: Feature) -> Sql:
    """Null for a gap code, and for what is not finite. NaN fails the comparison in every engine."""
    codes = [sql(float(code)) for code in feature.gap_numbers]
    conditions = [at_most(exp.Abs(this=cell), _LARGEST)]
    if codes:
        conditions.append(exp.not_(exp.In(this=cell, expressions=codes)))
    return cases([(all_of(conditions), cell)])


def _is_infinite(cell: Sql) -> Sql:
    """Asked from below, as most engines put NaN, which is a gap, above every number."""
    return below(exp.Neg(this=exp.Abs(this=cell)), -_LARGEST)


def _is_under(number: Sql, least: float) -> Sql:
    """A function's open bound is given as the double next to a whole number, which a literal might not hold."""
    whole = float(round(least))
    return below(number, whole) if least == whole else at_most(number, whole)


def _is_undivided(number: Sql, low: float, high: float) -> Sql:
    """Whether a percentage would be in the training range only once divided by 100."""
    as_it_is, divided = (
        exp.Between(this=value, low=sql(low), high=sql(high)) for value in (number, quotient(number, 100.0))
    )
    return all_of([divided, exp.not_(as_it_is)])


def _within_bounds(values: list[Sql], encoding: Encoding, steps: Steps) -> list[Sql]:
    """Numbers so far out that they would overflow are drawn back in proportion, as the service does."""
    excesses = [_excess(values[index], encoding.bounds[index]) for index in encoding.numbers]
    if not excesses:
        return values
    excess = steps.let("excess", greatest(excesses))
    drawn_back = list(values)
    for index in encoding.numbers:
        is_far = below(encoding.bounds[index], exp.Abs(this=values[index]))
        drawn_back[index] = steps.let("within", cases([(is_far, quotient(values[index], excess))], values[index]))
    return drawn_back


def _excess(number: Sql, bound: float) -> Sql:
    """How many times its bound a number is; 1 if it is within it."""
    size = exp.Abs(this=number)
    return cases([(below(bound, size), quotient(size, max(bound, 1.0)))], 1.0)


def _code(column: Sql, feature: Feature, takes_gaps: bool, steps: Steps) -> Sql:
    """The service's own matching is asked about each way in which a database may write a level."""
    levels = feature.levels or []
    gap = len(levels) - 1 if takes_gaps else _REFUSED
    unseen = _REFUSED if feature.unseen is None else feature.unseen

    def differing(texts: list[str], default: int | None) -> list[tuple[Sql, int]]:
        codes = {text: feature.code(text) for text in texts if "\0" not in text}
        settled = {text: {GAP: gap, UNKNOWN: _REFUSED}.get(code, code) for text, code in codes.items()}
        return [(_text(text), code) for text, code in settled.items() if code != default]

    text = steps.let("text", exp.Trim(this=exp.cast(column, "text")))
    written = [text for level in (*levels, *feature.gaps) for text in _as_written(spelling(level))]
    lowered = [each.lower() for each in written]
    loosely = cases([*differing(lowered, unseen), *_as_booleans(levels)], unseen, of=exp.Lower(this=text))
    # Lower case settles most levels. Some engines lower only ASCII, and some levels differ only in case.
    exact = [each for each in written if not each.isascii() or feature.code(each) != feature.code(each.lower())]
    exactly = cases(differing(exact, None), loosely, of=text)
    return cases([(exp.or_(is_null(text), equal(text, _text(""))), gap)], exactly)


def _as_booleans(levels: list[Label]) -> list[tuple[Sql, int]]:
    """Loaders such as DuckDB's store a column of yes and no, or of T and F, as booleans."""
    answers = {spelling(level).lower(): code for code, level in enumerate(levels) if level != MISSING_LEVEL}
    if not answers.keys() <= _ANSWERS.keys():
        return []
    return [(_text(text), code) for answer, code in answers.items() for text in _ANSWERS[answer]]


def _as_written(level: str) -> list[str]:
    """A level as text, and as a cast would write it from a column of integers, doubles or booleans."""
    texts = [level, *_TRUTHS.get(level.lower(), ())]
    if level.isascii() and level.removeprefix("-").isdigit() and len(level) <= sys.float_info.dig:
        texts += [str(int(level)), f"{int(level)}.0"]
    return texts


def _is_filled_in(column: Sql) -> Sql:
    return exp.NEQ(this=exp.Trim(this=column), expression=_text(""))


def _infinity() -> Sql:
    """As SQLite writes it."""
    return exp.Literal(this="9e999", is_string=False)


def _text(value: str) -> Sql:
    return exp.Literal.string(value)
