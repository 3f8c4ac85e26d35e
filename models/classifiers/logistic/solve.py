"""Choosing the estimator that suits the data, and running it."""

from dataclasses import dataclass, field, replace

import numpy as np

from models.account.notes import Note
from models.arrays import Floats, Json
from models.blocks.design import Design
from models.classifiers.basis import Basis, independent_terms, is_wide, varying_terms
from models.classifiers.logistic.estimate import (
    Estimate,
    approach,
    firth,
    helpful_sample,
    maximum_likelihood,
    null_start,
)
from models.classifiers.logistic.guide import Guide
from models.classifiers.logistic.params import PENALTIES, LogisticParams
from models.classifiers.logistic.penalised import Path, validated_strength
from models.classifiers.logistic.separation import SeparationTest
from models.classifiers.moments import class_moments
from models.errors import FitError


@dataclass(frozen=True)
class Solution:
    """An estimate, with its coefficients and diagnostics in the design's own coordinates."""

    estimator: str
    basis: Basis
    estimate: Estimate
    root: Floats | None = None
    """R, with R'R the coefficients' covariance; its columns are (classes − 1) × (1 + terms)."""
    notes: list[Note] = field(default_factory=list)
    chosen: Json = field(default_factory=dict)

    @property
    def guide(self) -> Guide:
        return Guide(self.estimator)


def solve(design: Design, params: LogisticParams, final: bool, guide: Guide | None = None) -> Solution:
    penalise = params.penalty in PENALTIES or (params.penalty == "auto" and is_wide(design))
    return _penalised(design, params) if penalise else _unpenalised(design, params, final)


def _unpenalised(design: Design, params: LogisticParams, final: bool) -> Solution:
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
    return Solution(estimator, basis, estimate, root, notes)


def _is_plain(basis: Basis) -> bool:
    """Whether the design's own terms will do. Newton's method is indifferent to their scale."""
    return basis.rotation is None and basis.size == basis.terms


def _penalised(design: Design, params: LogisticParams) -> Solution:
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
    return Solution(estimator, basis, path.fit(strength, 1e-5), None, notes, chosen)
