"""The fit to the rows without gaps.

A filled gap is a value measured with error, so correlated features take over part of its effect and seem to matter.
The filled fit still predicts best; this one is for inference, and is what R's `glm` gives.
"""

import numpy as np

from models.account.summary import CompleteRows
from models.arrays import Bools
from models.blocks.design import Design
from models.classifiers.basis import is_wide
from models.classifiers.logistic.covariance import covariance_of
from models.classifiers.logistic.guide import Guide
from models.classifiers.logistic.params import LogisticParams
from models.classifiers.logistic.solve import solve
from models.classifiers.logistic.summary import fitted_table
from models.classifiers.logistic.term_tests import kind_of_test, term_tests
from models.classifiers.priors import prior_shift
from models.errors import FitError
from models.features.feature import MISSING_LEVEL
from models.terms.formula import Formula
from models.terms.learning import learn_encoding


def fit_complete_rows(whole: Design, guide: Guide, params: LogisticParams, positive: int | None) -> CompleteRows | None:
    """None if no gap was filled, or if the rows that are left cannot give standard errors."""
    if not any(whole.encoding.imputed):
        return None
    rows = whole.rows.where(~_has_gap(whole))
    if not rows.class_weights.all():
        return None
    design = Design(rows, *learn_encoding(rows, Formula(whole.encoding.groups)))
    if is_wide(design):
        return None
    try:
        # A guide also hands on its estimator, but it may have been the gaps that separated the classes.
        solution = solve(design, params, True, guide if guide.estimator == "maximum_likelihood" else None)
    except FitError:
        return None
    covariance = covariance_of(design, solution, params)
    if covariance.root is None:
        return None
    return CompleteRows(
        rows=rows.count,
        estimator=solution.estimator,
        coefficients=fitted_table(design, solution, covariance, prior_shift(design, params, True), positive),
        test=kind_of_test(solution, params),
        tests=term_tests(design, solution, covariance, params),
    )


def _has_gap(design: Design) -> Bools:
    """For each row of the source."""
    found = np.zeros(len(design.rows.labels), bool)
    for index in np.flatnonzero(design.encoding.imputed).tolist():
        levels, column = design.encoding.features[index].levels, design.rows.source.column(index)
        found |= np.isnan(column) if levels is None else column == levels.index(MISSING_LEVEL)
    return found
