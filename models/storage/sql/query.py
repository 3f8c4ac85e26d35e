"""One SELECT that adds a model's prediction and probabilities to a table."""

from sqlglot import exp

from models.classifiers.qda import Quadratic
from models.errors import InvalidInputError, LimitError, listing, quote, suggestion
from models.model import Model
from models.storage.sql import DIALECTS, Joining
from models.storage.sql.arithmetic import Sql, at_most, cases, difference, equal, greatest, quotient, sql, total
from models.storage.sql.inputs import read_inputs
from models.storage.sql.scores import Terms, class_scores
from models.storage.sql.steps import TABLE_ALIAS, Steps
from models.tables.cells import Label, spelling

_LEAST_EXPONENT = -700.0  # exp underflows soon after, which PostgreSQL takes as an error.
_MOST_NUMBERS = 100_000  # That is several megabytes of SQL, which is more than most engines take.
_RESULTS_ALIAS = "scored"


def to_sql(model: Model, dialect: str, table: str) -> str:
    """`table` is a name, or `schema.name`. It, the columns and the levels are all quoted, so they stay text."""
    if dialect not in DIALECTS:
        detail = f"There is no dialect {quote(dialect)}.{suggestion(dialect, DIALECTS)} Known: {listing(DIALECTS)}."
        raise InvalidInputError("unknown_dialect", detail)
    source = _table(table)
    _check_size(model, DIALECTS[dialect])
    steps = Steps()
    inputs = read_inputs(model.encoding, steps, dialect)
    scores = class_scores(model.classifier, Terms(model.encoding, inputs.values, steps))
    results = _results(model, [steps.let("score", exp.cast(score, "double", copy=False)) for score in scores], steps)
    results = {name: cases([(equal(inputs.usable, 1), result)]) for name, result in results.items()}
    return _attached(results, steps, source, dialect).sql(dialect, pretty=True, max_text_width=120) + "\n"


def _results(model: Model, scores: list[Sql], steps: Steps) -> dict[str, Sql]:
    """The softmax is taken from the top score down, so that exp cannot overflow."""
    top = steps.let("top", greatest(scores))
    odds = [steps.let("odds", exp.Exp(this=greatest([difference(score, top), _LEAST_EXPONENT]))) for score in scores]
    all_odds = steps.let("total", total(odds))
    probabilities = [quotient(own, all_odds) for own in odds]
    labels = _literals(model.classes)
    if model.positive is None or model.threshold is None:
        prediction = cases([(equal(score, top), label) for score, label in zip(scores, labels, strict=True)])
    else:
        is_positive = at_most(float(model.threshold), probabilities[model.positive])
        prediction = cases([(is_positive, labels[model.positive])], labels[1 - model.positive])
    names = [f"probability_{spelling(label)}" for label in model.classes]
    return {"prediction": prediction, **dict(zip(names, probabilities, strict=True))}


def _literals(classes: list[Label]) -> list[Sql]:
    """The classes in their own type; as text if they have several, since a column has one."""
    kinds = set(map(type, classes))
    if kinds == {bool}:
        return [exp.Boolean(this=label) for label in classes]
    if kinds <= {int, float}:
        return [sql(label) for label in classes if not isinstance(label, str)]
    return [exp.Literal.string(spelling(label)) for label in classes]


def _attached(results: dict[str, Sql], steps: Steps, table: exp.Table, dialect: str) -> exp.Select:
    named = [_named(result, name) for name, result in results.items()]
    if DIALECTS[dialect] is Joining.EXCEPT:
        return steps.over_table(table, named)
    query = exp.select(_all_of(TABLE_ALIAS)).from_(exp.alias_(table, TABLE_ALIAS, table=True))
    if DIALECTS[dialect] is Joining.LATERAL:
        row = exp.Subquery(this=steps.for_one_row(named, dialect))
        lateral = exp.Lateral(this=row, alias=exp.TableAlias(this=exp.to_identifier(_RESULTS_ALIAS)))
        return query.select(_all_of(_RESULTS_ALIAS)).join(lateral, join_type="cross", copy=False)
    for name, result in results.items():
        query.select(_named(exp.Subquery(this=steps.for_one_row([result], dialect)), name), copy=False)
    return query


def _named(value: Sql, name: str) -> Sql:
    return exp.Alias(this=value, alias=exp.to_identifier(name, quoted=True))


def _all_of(table: str) -> Sql:
    return exp.Column(this=exp.Star(), table=exp.to_identifier(table))


def _table(name: str) -> exp.Table:
    parts = name.split(".")
    if len(parts) > 3 or not all(parts) or not name.isprintable():
        detail = f"'table' is {quote(name)}. Give a table's name, or schema.name, without quotation marks."
        raise InvalidInputError("invalid_request", detail)
    identifiers = [exp.to_identifier(part, quoted=True) for part in reversed(parts)]
    return exp.Table(**dict(zip(("this", "db", "catalog"), identifiers, strict=False)))


def _check_size(model: Model, joining: Joining) -> None:
    terms = model.encoding.terms
    numbers = len(model.classes) * (terms * (terms + 1) // 2 if isinstance(model.classifier, Quadratic) else terms)
    numbers *= 1 + len(model.classes) if joining is Joining.SUBQUERY else 1
    if numbers > _MOST_NUMBERS:
        detail = f"The query would hold {numbers:,} numbers; the limit is {_MOST_NUMBERS:,}. Use fewer terms."
        raise LimitError("limit_exceeded", detail)
