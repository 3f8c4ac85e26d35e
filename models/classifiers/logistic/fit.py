"""Choosing the estimator that suits the data, and running it."""

import functools
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from models.arrays import Floats, Json
from models.blocks.design import Design
from models.checked import Checked
from models.classifiers.base import Algorithm, Fitted
from models.classifiers.basis import Basis, independent_terms, is_wide, varying_terms
from models.classifiers.linear import Linear
from models.classifiers.logistic import likelihood
from models.classifiers.logistic.estimate import (
    Estimate,
    approach,
    firth,
    helpful_sample,
    maximum_likelihood,
    null_start,
)
from models.classifiers.logistic.penalised import Path, validated_strength
from models.classifiers.logistic.separation import SeparationTest
from models.classifiers.logistic.summary import coefficient_table, goodness_of_fit, in_data_units
from models.classifiers.moments import class_moments
from models.errors import FitError
from models.spec import Note, Share

_PENALTIES = ("ridge", "lasso", "elastic_net")


class LogisticParams(Checked):
    """Parameters of logistic regression."""

    penalty: Literal["auto", "none", "firth", "ridge", "lasso", "elastic_net"] = "auto"
    """`auto`: maximum likelihood, or Firth's estimate if the classes are separated, or ridge if there are no
    more rows than terms."""
    strength: float | None = Field(None, gt=0, le=1e12)
    """glmnet's lambda, on standardised terms. Chosen by validation if absent."""
    l1_ratio: Share | None = None
    """The lasso's share of an elastic net; 0.5 by default."""

    @model_validator(mode="after")
    def _belong_to_the_penalty(self) -> Self:
        if self.strength is not None and self.penalty not in _PENALTIES:
            raise ValueError("'strength' needs a 'penalty' of ridge, lasso or elastic_net.")
        if self.l1_ratio is not None and self.penalty != "elastic_net":
            raise ValueError("'l1_ratio' needs the 'penalty' elastic_net.")
        return self


@dataclass(frozen=True)
class _Solution:
    """An estimate, with its coefficients and diagnostics in the design's own coordinates."""

    estimator: str
    basis: Basis
    estimate: Estimate
    root: Floats | None = None
    """R, with R'R the coefficients' covariance; its columns are (classes − 1) × (1 + terms)."""
    notes: list[Note] = field(default_factory=list)
    chosen: Json = field(default_factory=dict)


def fit(design: Design, params: LogisticParams, final: bool) -> Fitted:
    penalise = params.penalty in _PENALTIES or (params.penalty == "auto" and is_wide(design))
    solution = _penalised(design, params) if penalise else _unpenalised(design, params, final)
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


def _unpenalised(design: Design, params: LogisticParams, final: bool) -> _Solution:
    if is_wide(design):
        detail = f"{design.total:,.0f} rows cannot determine {design.terms + 1:,} terms. Set 'penalty' to 'ridge'."
        raise FitError("too_few_rows", detail)
    sample = helpful_sample(design)
    # Terms that are plainly independent in a sample are so in all the rows.
    basis = independent_terms(sample, class_moments(sample, "pooled")) if sample else None
    if basis is None or not _is_plain(basis):
        basis = independent_terms(design, class_moments(design, "pooled"))

    if plain := _is_plain(basis):
        working, reach = design, np.append(1, design.reach)
    else:
        working, sample = design.changed(basis), sample and sample.changed(basis)
        reach = np.append(1, np.full(basis.size, np.sqrt(design.total)))
        if basis.rotation is None:
            reach[1:] = np.minimum(reach[1:], (design.reach[basis.kept] + np.abs(basis.mean)) / basis.spread)

    # The last step is taken but not evaluated, so coefficients err by the square of its change in log-odds and
    # standard errors by less than that change. The bound on it overstates it more, the more terms there are.
    tolerance = 1e-4 if not final else min(1e-4, 2e-6 * len(reach)) if sample else 1e-7
    start, passes = null_start(design, len(reach)), 0
    if sample:
        start, passes = approach(working, sample, reach, 5 * tolerance)

    estimate, notes = None, []
    if params.penalty != "firth":
        test = SeparationTest(design, basis, final)
        estimate = maximum_likelihood(working, start, reach, tolerance, test, diagnose=final and plain)
        if estimate is None and params.penalty == "none":
            raise FitError("separation", f"{test.describe()} Set 'penalty' to 'auto', 'firth' or 'ridge'.")
        if estimate is None:
            notes.append(Note(code="separation", message=f"{test.describe()} Firth's estimate is given instead."))
    estimator = "maximum_likelihood" if estimate else "firth"
    estimate = estimate or firth(working, start, reach, 1e-7 if final else 1e-5)

    root = None
    if final and estimate.root is not None:
        root = estimate.root.reshape(len(estimate.root), design.classes - 1, -1)
        root = root if plain else basis.restore(root)
    coefficients = estimate.coefficients if plain else basis.restore(estimate.coefficients)
    estimate = replace(estimate, coefficients=coefficients, iterations=passes + estimate.iterations)
    return _Solution(estimator, basis, estimate, root, notes)


def _is_plain(basis: Basis) -> bool:
    """Whether the design's own terms will do. Newton's method is indifferent to their scale."""
    return basis.rotation is None and basis.size == basis.terms


def _penalised(design: Design, params: LogisticParams) -> _Solution:
    estimator = "ridge" if params.penalty == "auto" else params.penalty
    l1_ratio = {"ridge": 0.0, "lasso": 1.0}.get(estimator, 0.5 if params.l1_ratio is None else params.l1_ratio)
    if is_wide(design):
        basis = varying_terms(design, class_moments(design, "diagonal"))
    else:
        basis = independent_terms(design, class_moments(design, "pooled")).standard()
    strength = params.strength or validated_strength(design, basis, l1_ratio)
    path = Path(design, basis, l1_ratio)
    path.start_from_sample(strength)
    notes = []
    if params.penalty == "auto":
        message = (
            f"There are no more rows ({design.total:,.0f}) than terms ({design.terms + 1:,}), so the fit is"
            f" ridge regression, with a validated strength of {strength:g} and no p-values."
        )
        notes.append(Note(code="ridge", message=message))
    chosen = {"strength": strength} | ({"l1_ratio": l1_ratio} if estimator == "elastic_net" else {})
    return _Solution(estimator, basis, path.fit(strength, 1e-5), None, notes, chosen)


ALGORITHM = Algorithm(
    "logistic",
    LogisticParams,
    Linear,
    fit,
    cost=lambda size: 30 * (size.rows + size.terms * size.classes) * (size.terms * (size.classes - 1) + 8) ** 2,
    memory=lambda size: 8 * 10 * ((size.terms + 1) * (size.classes - 1)) ** 2,
    coefficients=lambda size: (size.terms + 1) * (size.classes - 1),
)
