"""A logistic fit as a classifier and its summary."""

import functools

import numpy as np

from models.arrays import Floats, Json
from models.blocks.design import Design
from models.classifiers.base import Fitted
from models.classifiers.linear import Linear
from models.classifiers.logistic import likelihood
from models.classifiers.logistic.params import LogisticParams
from models.classifiers.logistic.solve import solve
from models.classifiers.logistic.summary import coefficient_table, goodness_of_fit, in_data_units


def fit(design: Design, params: LogisticParams, final: bool) -> Fitted:
    solution = solve(design, params, final)
    estimate, root = solution.estimate, solution.root
    coefficients = np.vstack([np.zeros(1 + design.terms), estimate.coefficients])
    residuals: list[Floats]
    loss, sums, residuals = 0.0, np.ones(1 + design.terms), []
    if final:
        diagnose = functools.partial(likelihood.diagnostics, estimate.coefficients)
        loss, sums, residuals = estimate.diagnostics or design.sum(diagnose)
    error_root = root[:, 0] if root is not None and design.classes == 2 else np.empty((0, 1 + design.terms))

    def summary(positive: int | None) -> Json:
        estimates = in_data_units(design.encoding, estimate.coefficients)
        estimates[:, 1 + np.delete(np.arange(design.terms), solution.basis.kept)] = np.nan
        errors = None if root is None else np.hypot.reduce(in_data_units(design.encoding, root), initial=0)
        table = coefficient_table(design.rows.classes, positive, design.encoding.term_names, estimates, errors)
        goodness = goodness_of_fit(design.rows, positive, loss, residuals, None if root is None else len(root))
        return {
            "estimator": solution.estimator,
            "coefficients": table,
            **goodness,
            "iterations": estimate.iterations,
        }

    classifier = Linear(coefficients[:, 0].copy(), coefficients[:, 1:].copy(), sums[1:] / sums[0], error_root)
    return Fitted(classifier, summary, solution.basis.notes(design) + solution.notes, solution.chosen)
