"""A logistic equation fitted elsewhere, as a model."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator, Field, Tag

from models.account.account import Account
from models.account.base import Answer
from models.account.features import FeatureAnswer
from models.account.notes import Note
from models.account.summary import Summary
from models.checked import Checked
from models.classifiers.linear import Linear
from models.classifiers.logistic.summary import coefficient_table
from models.errors import listing, over_limit, quote
from models.evaluation.thresholds import DEFAULT_THRESHOLD
from models.features.target import find_class, positive_class
from models.model import Model
from models.spec import Limits, Share
from models.storage.checks import are_labels, check_size
from models.storage.equation_terms import equation_encoding, refusal
from models.tables.cells import Label
from models.terms.encoding import Encoding
from models.terms.factors import GapIndicator
from models.terms.names import INTERCEPT

Number = Annotated[float, Field(ge=-1e100, le=1e100)]
Estimates = dict[str, Number | None]


class TableRow(Answer):
    """A row of a trained model's `summary.coefficients`. Its other figures are passed over."""

    label: Label = Field(alias="class")
    """The class."""
    term: str
    """The term."""
    estimate: Number | None
    """Null, as for a term that training left out, counts as zero."""


def _form(value: Any) -> str:
    if isinstance(value, list):
        return "<table>"
    return "<classes>" if isinstance(value, dict) and dict in map(type, value.values()) else "<terms>"


class Equation(Checked):
    """A logistic equation. Terms are named as training names them: `hours`, `hours^2`, `sex[male]`, `a:b`."""

    algorithm: Literal["logistic"]
    """Always `logistic`."""
    classes: list[Label] = Field(min_length=2)
    """The classes, the reference first."""
    coefficients: Annotated[
        Annotated[Estimates, Tag("<terms>")]
        | Annotated[dict[str, Estimates], Tag("<classes>")]
        | Annotated[list[TableRow], Tag("<table>")],
        Discriminator(_form),
    ]
    """`{term: value}`, the log-odds of `positive`; with more classes, one such object for each but the first.
    Or a trained model's `summary.coefficients`."""
    features: list[FeatureAnswer] | None = None
    """A trained model's `features`, which give the columns' order, types and levels."""
    reference: dict[str, Label] = {}
    """Without `features`: for each category, the level that has no term."""
    fill: dict[str, Number] = {}
    """For each number, the value that stands in for a gap. Without it, a gap is a faulty cell."""
    positive: Label | None = None
    """Of two classes, the one whose log-odds the equation gives. By default the second."""
    threshold: Share | None = None
    """With two classes, the probability from which a row is positive; 0.5 by default."""
    target: str | None = None
    """The label column that `/metrics` should look for."""


def from_equation(fields: Any, limits: Limits) -> Model:
    equation = Equation.parse(fields, "model")
    classes = equation.classes
    if not are_labels(classes):
        raise refusal(f"The classes {listing(classes)} repeat, or one is blank.")
    check_size(len(classes), 0, limits)
    positive = positive_class(classes, _positive_label(equation), equation.threshold)
    by_class = _estimates_by_class(equation, positive)

    names = list(dict.fromkeys(name for terms in by_class.values() for name in terms if name != INTERCEPT))
    check_size(len(classes), len(names), limits)
    if (count := len(by_class) * (1 + len(names))) > limits.max_coefficients:
        what = f"The equation has {count:,} coefficients, counting those left out as zero"
        raise over_limit(what, limits.max_coefficients, "max_coefficients", "Use fewer terms or classes.")
    encoding = equation_encoding(names, equation.features, equation.reference, equation.fill, limits)
    matrix = np.zeros((len(classes), 1 + len(names)))
    for label, terms in by_class.items():
        matrix[label] = [terms.get(name) or 0.0 for name in (INTERCEPT, *names)]

    table = coefficient_table(classes, positive, encoding.term_names, matrix[1:] - matrix[0], None)
    account = Account.untrained(equation.target, Summary(estimator="imported", coefficients=table))
    account.notes = _unfilled_gaps(encoding)
    classifier = Linear(matrix[:, 0].copy(), matrix[:, 1:].copy(), np.zeros(len(names)), matrix[:0])
    threshold = DEFAULT_THRESHOLD if equation.threshold is None else equation.threshold
    return Model("logistic", encoding, classifier, classes, positive, None if positive is None else threshold, account)


def _positive_label(equation: Equation) -> Label | None:
    """A two-class table says itself whose log-odds it gives."""
    rows = equation.coefficients
    if equation.positive is None and len(equation.classes) == 2 and isinstance(rows, list) and rows:
        return equation.classes[find_class(equation.classes, rows[0].label, "coefficients")]
    return equation.positive


def _estimates_by_class(equation: Equation, positive: int | None) -> dict[int, Estimates]:
    """By the position of the positive class, or of each class but the first."""
    classes = equation.classes
    given: Any = equation.coefficients
    if _form(given) == "<terms>":
        given = {classes[1 if positive is None else positive]: given}
    elif _form(given) == "<table>":
        given = _grouped(given)
    wanted = [*range(1, len(classes))] if positive is None else [positive]
    if len(given) == len(wanted):
        by_class = {find_class(classes, name, "coefficients"): terms for name, terms in given.items()}
        if sorted(by_class) == wanted:
            return by_class
    named = listing(classes[label] for label in wanted)
    raise refusal(f"'coefficients' must hold one object of terms for each of {named}.")


def _grouped(rows: list[TableRow]) -> dict[Label, Estimates]:
    by_class: dict[Label, Estimates] = {}
    for row in rows:
        estimates = by_class.setdefault(row.label, {})
        if row.term in estimates:
            raise refusal(f"'coefficients' has {quote(row.term)} twice for the class {quote(row.label)}.")
        estimates[row.term] = row.estimate
    return by_class


def _unfilled_gaps(encoding: Encoding) -> list[Note]:
    factors = (factor for group in encoding.groups for factor in group.factors)
    names = dict.fromkeys(encoding.names[factor.feature] for factor in factors if isinstance(factor, GapIndicator))
    if encoding.fills or not names:
        return []
    message = (
        f"The terms for gaps in {listing(names)} add to the value that training put in each gap, which the equation"
        " lacks. So a gap is a faulty cell. Give 'fill', or import the model's export."
    )
    return [Note(code="no_fill", message=message)]
