"""A logistic equation fitted elsewhere, as a model."""

import re
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator, Field, Tag

from models.account.account import Account
from models.account.summary import Summary
from models.checked import Checked
from models.classifiers.linear import Linear
from models.classifiers.logistic.summary import coefficient_table
from models.errors import InvalidInputError, listing, over_limit, quote
from models.evaluation.metrics import DEFAULT_THRESHOLD
from models.features.feature import Feature
from models.features.target import find_class, obvious_pair, positive_class
from models.model import Model
from models.spec import Limits, Share
from models.storage.state import are_labels, check_power, check_size
from models.tables.cells import Label, Matcher, spelling
from models.tables.table import clean_name
from models.terms.encoding import Encoding
from models.terms.factors import Factor, LevelIndicators, Power
from models.terms.groups import Group, join_levels
from models.terms.names import INTERCEPT

Coefficients = dict[str, Annotated[float, Field(ge=-1e100, le=1e100)]]
_FACTOR = re.compile(r"(?P<name>.+?)(\[(?P<level>.+)\]|\^(?P<power>[1-9]\d?))?", re.DOTALL)
_COLON_OUTSIDE_BRACKETS = re.compile(r":(?![^\[]*\])")


def _by_class(value: Any) -> str:
    return "<classes>" if isinstance(value, dict) and dict in map(type, value.values()) else "<terms>"


class Equation(Checked):
    """A logistic equation. Terms are named as training names them: `hours`, `hours^2`, `sex[male]`, `a:b`."""

    algorithm: Literal["logistic"]
    """Always `logistic`."""
    classes: list[Label] = Field(min_length=2)
    """The classes, the reference first."""
    coefficients: Annotated[
        Annotated[Coefficients, Tag("<terms>")] | Annotated[dict[str, Coefficients], Tag("<classes>")],
        Discriminator(_by_class),
    ]
    """`{term: value}`, the log-odds of `positive`; with more classes, one such object for each but the first."""
    reference: dict[str, Label] = {}
    """For each category, the level that has no term."""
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
        raise _refusal(f"The classes {listing(classes)} repeat, or one is blank.")
    positive = positive_class(classes, equation.positive, equation.threshold)
    given: dict[str, Any] = equation.coefficients
    check_size(len(classes), 0, limits)
    if _by_class(given) == "<terms>":
        by_class = {1 if positive is None else positive: given}
    else:
        by_class = {find_class(classes, name, "coefficients"): terms for name, terms in given.items()}
    wanted = [*range(1, len(classes))] if positive is None else [positive]
    if sorted(by_class) != wanted or (_by_class(given) == "<classes>" and len(given) > len(wanted)):
        named = listing(classes[label] for label in wanted)
        raise _refusal(f"'coefficients' must hold one object of terms for each of {named}.")

    names = list(dict.fromkeys(name for terms in by_class.values() for name in terms if name != INTERCEPT))
    check_size(len(classes), len(names), limits)
    if (count := len(by_class) * (1 + len(names))) > limits.max_coefficients:
        what = f"The equation has {count:,} coefficients, counting those left out as zero"
        raise over_limit(what, limits.max_coefficients, "max_coefficients", "Use fewer terms or classes.")
    encoding = _encoding(names, equation.reference, limits)
    matrix = np.zeros((len(classes), 1 + len(names)))
    for label, terms in by_class.items():
        matrix[label] = [terms.get(name, 0.0) for name in (INTERCEPT, *names)]
    table = coefficient_table(classes, positive, encoding.term_names, matrix[1:] - matrix[0], None)
    account = Account.untrained(equation.target, Summary.parse({"estimator": "imported", "coefficients": table}))
    classifier = Linear(matrix[:, 0].copy(), matrix[:, 1:].copy(), np.zeros(len(names)), matrix[:0])
    threshold = DEFAULT_THRESHOLD if equation.threshold is None else equation.threshold
    return Model("logistic", encoding, classifier, classes, positive, None if positive is None else threshold, account)


def _encoding(names: list[str], reference: dict[str, Label], limits: Limits) -> Encoding:
    levels: dict[str, list[Label] | None] = {}
    groups: list[Group] = []
    for name in names:
        parts = [_FACTOR.fullmatch(part.strip()) for part in _COLON_OUTSIDE_BRACKETS.split(name[:1_000])]
        if None in parts or len(parts) > 10 or len(name) > 1_000 or name.strip("()").lower() == "intercept":
            raise _refusal(f"{quote(name)} is not a term. Write {INTERCEPT}, x, x^2, x[level] or x:y.")
        groups.append(Group(tuple(_factor(part, levels, limits) for part in parts if part)))
        check_size(0, len(levels), limits)
    for name, known in levels.items():
        if known is not None:
            pair = obvious_pair(known[1]) if len(known) == 2 else None
            other = pair[1 - pair.index(known[1])] if pair else None
            if (first := reference.get(name, other)) is None or Matcher(known[1:]).find(first) is not None:
                raise _refusal(f"Name the level of {quote(name)} that has no term, as 'reference': {{column: level}}.")
            known[0] = first
            if not are_labels(known):
                raise _refusal(f"A level of {quote(name)} is blank.")
    features = [Feature(name=name, levels=known) for name, known in levels.items()]
    order = max((group.order for group in groups), default=1)
    bounds = [1e100 ** (1 / order)] * len(features)
    centre, scale = np.zeros(len(names)), np.ones(len(names))
    return Encoding(features, join_levels(groups), [], [False] * len(features), bounds, centre, scale)


def _factor(part: re.Match[str], levels: dict[str, list[Label] | None], limits: Limits) -> Factor:
    name, level, power = clean_name(part["name"]), part["level"], int(part["power"] or 1)
    known = levels.setdefault(name, None if level is None else [""])
    if (known is None) != (level is None):
        raise _refusal(f"{quote(name)} is used both as a number and as a category.")
    check_power(name, power, limits)
    if known is None:
        return Power(feature=list(levels).index(name), degree=power)
    if spelling(level) not in known[1:]:
        known.append(spelling(level))
    return LevelIndicators(feature=list(levels).index(name), codes=[known.index(spelling(level), 1)])


def _refusal(detail: str) -> InvalidInputError:
    return InvalidInputError("invalid_model", detail)
