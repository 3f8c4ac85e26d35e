"""A logistic fit as a classifier and its summary."""

import functools

import numpy as np

from models.account.notes import Note
from models.account.summary import Summary
from models.arrays import Floats
from models.blocks.design import Design
from models.classifiers.base import Fitted
from models.classifiers.linear import Linear
from models.classifiers.logistic import likelihood
from models.classifiers.logistic.complete_rows import fit_complete_rows
from models.classifiers.logistic.covariance import Covariance, covariance_of, is_robust
from models.classifiers.logistic.guide import Guide
from models.classifiers.logistic.params import PENALTIES, LogisticParams
from models.classifiers.logistic.solve import Solution, solve
from models.classifiers.logistic.summary import fitted_table, goodness_of_fit
from models.classifiers.logistic.term_tests import kind_of_test, term_tests
from models.classifiers.priors import prior_shift
from models.errors import InvalidInputError


def fit(design: Design, params: LogisticParams, final: bool, guide: Guide | None = None) -> Fitted:
    _check_likelihood_ratios(design, params)
    shift = prior_shift(design, params, final)
    solution = solve(design, params, final, guide)
    notes = solution.basis.notes(design) + solution.notes
    covariance = Covariance()
    residuals: list[Floats] = []
    loss, sums = 0.0, np.ones(1 + design.terms)
    if final:
        diagnose = functools.partial(likelihood.diagnostics, solution.estimate.coefficients)
        loss, sums, residuals = solution.estimate.diagnostics or design.sum(diagnose)
        covariance = covariance_of(design, solution, params)
        notes += covariance.notes + _check_estimator(solution, params)

    def summary(positive: int | None) -> Summary:
        estimated = None if solution.root is None else len(solution.root)
        has_errors = covariance.root is not None
        inference = Summary(
            estimator=solution.estimator,
            coefficients=fitted_table(design, solution, covariance, shift, positive),
            errors=covariance.kind,
            clusters=covariance.clusters,
            test=kind_of_test(solution, params) if has_errors else None,
            tests=term_tests(design, solution, covariance, params) if has_errors else None,
            complete_rows=fit_complete_rows(design, solution.guide, params, positive) if has_errors else None,
            iterations=solution.estimate.iterations,
        )
        return inference.model_copy(update=goodness_of_fit(design.rows, positive, loss, residuals, estimated).plain())

    classifier = _classifier(solution.estimate.coefficients, shift, sums[1:] / sums[0], covariance.root)
    refit = functools.partial(fit, params=params, final=False, guide=solution.guide)
    return Fitted(classifier, summary, notes, solution.chosen, refit=refit)


def _classifier(coefficients: Floats, shift: Floats, means: Floats, root: Floats | None) -> Linear:
    """The first class scores zero. Only two classes have intervals for their probabilities, and so keep the root."""
    every_class = np.vstack([np.zeros(coefficients.shape[1]), coefficients])
    error_root = root[:, 0] if root is not None and len(coefficients) == 1 else np.empty((0, coefficients.shape[1]))
    return Linear(every_class[:, 0] + shift, every_class[:, 1:].copy(), means, error_root)


def _check_likelihood_ratios(design: Design, params: LogisticParams) -> None:
    outcomes = design.rows.outcomes
    if params.tests == "likelihood_ratio" and (outcomes.sampled or is_robust(params, outcomes)):
        detail = (
            "Likelihood-ratio tests assume independent rows of equal weight, so they do not go with"
            " 'sampling_weights', 'cluster' or robust errors. Set 'params.tests' to 'wald'."
        )
        raise InvalidInputError("no_inference", detail)


def _check_estimator(solution: Solution, params: LogisticParams) -> list[Note]:
    """Say so if `penalty: auto` chose an estimator that lacks the errors or tests that were asked for."""
    if solution.estimator in PENALTIES and params.asks_for_inference:
        detail = (
            "The rows are too few for so many terms, so the fit is ridge regression, which has no errors or tests."
            " Use fewer terms, or leave out 'params.errors' and 'params.tests'."
        )
        raise InvalidInputError("no_inference", detail)
    if params.tests == "likelihood_ratio" and kind_of_test(solution, params) == "wald":
        message = "Likelihood ratios need maximum likelihood, which has no answer here, so the tests are Wald's."
        return [Note(code="wald_tests", message=message)]
    return []
