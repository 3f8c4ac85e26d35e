"""Choosing the estimator that suits the data, and running it."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from models.account.notes import Note
from models.arrays import Floats, Json
from models.blocks.design import Design
from models.classifiers.basis import Basis, is_wide
from models.classifiers.logistic.estimate import Estimate, maximum_likelihood, null_start
from models.classifiers.logistic.firth import Tolerance, firth
from models.classifiers.logistic.guide import Guide
from models.classifiers.logistic.params import PENALTIES, LogisticParams
from models.classifiers.logistic.penalised import fit_penalised
from models.classifiers.logistic.problem import Problem, helpful_sample
from models.classifiers.logistic.separation import SeparationTest
from models.classifiers.logistic.starts import Start, approach, from_guide, from_sample
from models.errors import FitError

Found = TypeVar("Found")

# Firth's estimate adds about half an event for each coefficient, which misleads where events are few.
_RIDGE_ABOVE_TERMS = 5
_EVENTS_A_COEFFICIENT = 3
_EVEN_MIX = 0.5
_ONE_MAXIMUM_FROM_ROWS = 10  # For each coefficient. On fewer, Firth's answer may depend on where it starts.

# Newton's last step is taken but not evaluated. So coefficients err by the square of its change in log-odds, and
# standard errors by less than that change.
_EXACT_CHANGE = 1e-7
_FOLD_CHANGE = 1e-3  # A fold has no use for standard errors.
_SAMPLED_CHANGE = 2e-7  # Where passes are dear, for each squared term: with more, the bound overstates more.
_FIRTH_START_CHANGE = 1e-2  # Firth's estimate is seldom nearer than this to that of maximum likelihood.
_EXACT_ERRORS, _FOLD_ERRORS = 1e-7, 1e-3  # The same for Firth's estimate, in standard errors,
_ERRORS_SHARED_BY = 100  # for each so many coefficients together.


@dataclass(frozen=True)
class Solution:
    """An estimate, with its coefficients and diagnostics in the design's own coordinates."""

    estimator: str
    basis: Basis
    estimate: Estimate
    guide: Guide
    root: Floats | None = None
    """R, with R'R the coefficients' covariance; its columns are (classes − 1) × (1 + terms)."""
    notes: list[Note] = field(default_factory=list)
    chosen: Json = field(default_factory=dict)


def solve(design: Design, params: LogisticParams, final: bool, guide: Guide | None = None) -> Solution:
    """A fold, which has a `guide`, takes the estimator of all the rows wherever its own rows allow it."""
    if params.penalty in PENALTIES:
        return _penalised(design, params)
    if params.penalty == "auto" and guide and guide.estimator == "ridge":
        return _penalised(design, LogisticParams(penalty="ridge"))
    if is_wide(design):
        if params.penalty == "auto":
            return _ridge_instead(design, f"There are no more rows ({design.total:,.0f}) than terms ({design.width:,})")
        detail = f"{design.total:,.0f} rows cannot determine {design.width:,} terms. Set 'penalty' to 'ridge'."
        raise FitError("too_few_rows", detail)
    return _unpenalised(design, params, final, guide)


def _unpenalised(design: Design, params: LogisticParams, final: bool, guide: Guide | None) -> Solution:
    problem = Problem.of(design, helpful_sample(design))
    start = from_guide(problem, guide) if guide else None
    if start is None and problem.sample:
        start = from_sample(problem, problem.sample)
    if params.penalty == "firth" or (params.penalty == "auto" and guide and guide.estimator == "firth"):
        return _firth(problem, start and approach(problem, start, _FIRTH_START_CHANGE), final)

    separation = SeparationTest(problem, final)
    if not separation.is_plain() and (solution := _maximum_likelihood(problem, start, separation, final)):
        return solution
    if params.penalty == "none":
        raise FitError("separation", f"{separation.describe()} Set 'penalty' to 'auto', 'firth' or 'ridge'.")

    events = design.total - design.rows.class_weights.max()
    many_terms = problem.basis.size > _RIDGE_ABOVE_TERMS
    if guide is None and many_terms and events < _EVENTS_A_COEFFICIENT * problem.coefficients:
        reason = f"Only {events:,.0f} rows lie outside the largest class, for {problem.coefficients:,} coefficients"
        solution, remedy = _ridge_instead(design, reason), "Ridge regression is used instead."
    else:
        solution, remedy = _firth(problem, start, final), "Firth's estimate is given instead."
    note = Note(code="separation", message=f"{separation.describe()} {remedy}")
    return replace(solution, notes=[note, *solution.notes])


def _maximum_likelihood(
    problem: Problem, start: Start | None, separation: SeparationTest, final: bool
) -> Solution | None:
    tolerance = _tolerance(problem, final)
    start = start and approach(problem, start, tolerance)
    diagnose = final and problem.basis.is_plain and problem.sample is not None  # Then the first pass is the last.
    estimate = _from_any_start(
        problem, start, lambda at, is_near: maximum_likelihood(problem, at, tolerance, separation, diagnose)
    )
    return _solution("maximum_likelihood", problem, estimate, start, final) if estimate else None


def _firth(problem: Problem, start: Start | None, final: bool) -> Solution:
    if problem.design.total < _ONE_MAXIMUM_FROM_ROWS * problem.coefficients:
        start = None
    errors = (_EXACT_ERRORS if final else _FOLD_ERRORS) * max(1, problem.coefficients / _ERRORS_SHARED_BY)
    tolerance = Tolerance(_tolerance(problem, final), errors)
    estimate = _from_any_start(problem, start, lambda at, is_near: firth(problem, at, tolerance, is_near))
    return _solution("firth", problem, estimate, start, final)


def _tolerance(problem: Problem, final: bool) -> float:
    if not final:
        return _FOLD_CHANGE
    return min(_FOLD_CHANGE, _SAMPLED_CHANGE * len(problem.reach) ** 2) if problem.sample else _EXACT_CHANGE


def _from_any_start(problem: Problem, start: Start | None, search: Callable[[Floats, bool], Found]) -> Found:
    """A search that fails from a start is made again from the intercepts alone."""
    if start is not None:
        with contextlib.suppress(FitError):
            return search(start.at, True)
    return search(null_start(problem.design, len(problem.reach)), False)


def _solution(estimator: str, problem: Problem, estimate: Estimate, start: Start | None, final: bool) -> Solution:
    design, basis = problem.original, problem.basis
    root = None
    if final and estimate.root is not None:
        root = basis.restore(estimate.root.reshape(len(estimate.root), design.classes - 1, -1))
    coefficients = basis.restore(estimate.coefficients)
    estimate = replace(
        estimate, coefficients=coefficients, iterations=estimate.iterations + (start.passes if start else 0)
    )
    guide = Guide(estimator, design.rows.classes, design.encoding, design.total, coefficients, root)
    return Solution(estimator, basis, estimate, guide, root)


def _ridge_instead(design: Design, reason: str) -> Solution:
    solution = _penalised(design, LogisticParams(penalty="ridge"))
    strength = solution.chosen["strength"]
    message = f"{reason}, so the fit is ridge regression, with a validated strength of {strength:g} and no p-values."
    return replace(solution, notes=[Note(code="ridge", message=message)], chosen=solution.chosen | {"penalty": "ridge"})


def _penalised(design: Design, params: LogisticParams) -> Solution:
    mix = _EVEN_MIX if params.l1_ratio is None else params.l1_ratio
    l1_ratio = {"ridge": 0.0, "lasso": 1.0}.get(params.penalty, mix)
    basis, strength, estimate = fit_penalised(design, l1_ratio, params.strength)
    chosen = {"strength": strength} | ({"l1_ratio": l1_ratio} if params.penalty == "elastic_net" else {})
    own = Guide(params.penalty, design.rows.classes, design.encoding, design.total, estimate.coefficients, None)
    return Solution(params.penalty, basis, estimate, own, chosen=chosen)
