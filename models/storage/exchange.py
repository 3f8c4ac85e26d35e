"""Exports, and what can be believed of one that comes back."""

from dataclasses import replace

import numpy as np

from models.account.account import Account
from models.account.notes import Note
from models.account.summary import Coefficient, Summary
from models.arrays import Json
from models.classifiers.linear import Linear
from models.model import Model
from models.spec import Limits
from models.storage.checks import require
from models.storage.checksum import FIELD, checksum
from models.storage.equation import from_equation
from models.storage.state import from_state, to_state
from models.storage.vetting import stays_finite

_ALTERED = (
    "This export was changed after it was made, so its summary and validation would describe another model."
    " They were not kept."
)
_UNVERIFIED = (
    "This export is of format 1, which has no checksum. Its summary and validation are kept as it gives them,"
    " but cannot be shown to describe the numbers that it scores with."
)
_ROUNDING = 1e-8


def export(model: Model) -> Json:
    state = to_state(model)
    return state | {FIELD: checksum(state)}


def imported(fields: Json, limits: Limits) -> Model:
    """An export or an equation as a model. An account is kept only if it may still be that of the numbers."""
    is_export = "format" in fields
    model = from_state(fields, limits) if is_export else from_equation(fields, limits)
    require(stays_finite(model), "its numbers overflow")
    if is_export and fields["format"] == 1:
        model = _unverified(model) if _agrees_with_account(model) else _altered(model)
    elif is_export and fields.get(FIELD) != checksum(fields):
        model = _altered(model)
    return model.with_account(origin="import")


def _unverified(model: Model) -> Model:
    return model.with_notes([Note(code="unverified", message=_UNVERIFIED)])


def _altered(model: Model) -> Model:
    """Only what scoring needs is kept. Standard errors belong to the summary."""
    classifier = model.classifier
    if isinstance(classifier, Linear):
        classifier = replace(classifier, error_root=classifier.error_root[:0])
    account = Account.untrained(model.account.target, Summary())
    bare = replace(model, classifier=classifier, account=account, profile=None, ranking=None, baseline=None)
    return bare.with_notes([Note(code="altered", message=_ALTERED)])


def _agrees_with_account(model: Model) -> bool:
    """Without a checksum only what is said twice can be checked: the threshold, and a table of coefficients."""
    validation, coefficients = model.account.validation, model.account.summary.coefficients
    if validation and (validation.threshold, validation.positive) != (model.threshold, model.positive_class):
        return False
    if coefficients and isinstance(model.classifier, Linear):
        return _scores_by(coefficients, model, model.classifier)
    return True


def _scores_by(table: list[Coefficient], model: Model, classifier: Linear) -> bool:
    """Whether the table, put on the terms' own scale, is what the classifier holds.

    It has a block for each class but one, against which the others are measured: the intercept, and then each term.
    """
    encoding = model.encoding
    listed = {row.label for row in table}
    others = [index for index, label in enumerate(model.classes) if label in listed]
    if len(others) != len(model.classes) - 1 or len(table) != len(others) * (1 + encoding.terms):
        return False
    (base,) = set(range(len(model.classes))) - set(others)
    estimates = np.reshape([row.estimate or 0.0 for row in table], (len(others), 1 + encoding.terms))
    intercepts, slopes = estimates[:, 0], estimates[:, 1:]
    with np.errstate(all="ignore"):
        slope_errors = slopes * encoding.scale - (classifier.slopes[others] - classifier.slopes[base])
        at_centre = intercepts + slopes @ encoding.centre
        intercept_errors = at_centre - (classifier.intercepts[others] - classifier.intercepts[base])
        sizes = 1 + np.abs(intercepts) + np.abs(slopes) @ (np.abs(encoding.centre) + encoding.scale)
        errors = np.abs(np.column_stack([intercept_errors, slope_errors]))
        return bool((errors <= _ROUNDING * sizes[:, None]).all())
