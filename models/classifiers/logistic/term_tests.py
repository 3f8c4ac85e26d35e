"""Whether each term of the formula matters, as R's `drop1` and `car::Anova` ask, and how collinear it is."""

import functools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import scipy

from models.account.summary import TermTest
from models.arrays import Floats
from models.blocks.design import Design
from models.classifiers.basis import inverse_root
from models.classifiers.logistic import likelihood
from models.classifiers.logistic.covariance import Covariance
from models.classifiers.logistic.params import LogisticParams
from models.classifiers.logistic.solve import Solution, solve
from models.errors import FitError
from models.terms.encoding import Encoding

_SINGULAR = 1e12  # A variance inflated by this much leaves too few digits to compute with.


class _Statistic(NamedTuple):
    df: int
    chi2: float | None


def kind_of_test(solution: Solution, params: LogisticParams) -> str:
    asked = params.tests == "likelihood_ratio"
    return "likelihood_ratio" if asked and solution.estimator == "maximum_likelihood" else "wald"


def term_tests(design: Design, solution: Solution, covariance: Covariance, params: LogisticParams) -> list[TermTest]:
    encoding, groups = design.encoding, _outermost(design.encoding)
    if kind_of_test(solution, params) == "wald":
        statistics = _wald_statistics(design, solution, covariance, groups)
    else:
        loss = _loss(design, solution)
        statistics = [_likelihood_ratio(design.without_group(group), solution, loss) for group in groups]
    inflation = _variance_inflation(design, solution)
    return [
        TermTest(
            term=encoding.groups[group].label(encoding.features),
            df=df,
            chi2=chi2,
            p_value=None if chi2 is None else _upper_tail(df, chi2),
            vif=inflation[group] if inflation else None,
        )
        for group, (df, chi2) in zip(groups, statistics, strict=True)
    ]


def _wald_statistics(design: Design, solution: Solution, covariance: Covariance, groups: list[int]) -> list[_Statistic]:
    """b' V⁻¹ b for each term's estimated coefficients b, in all classes. It takes no pass over the rows."""
    assert covariance.root is not None
    root, estimated = covariance.root, set(solution.basis.kept.tolist())
    errors = np.sqrt(np.einsum("ick,ick->ck", root, root))
    z = np.divide(solution.estimate.coefficients, errors, out=np.zeros_like(errors), where=errors > 0)
    statistics = []
    for group in groups:
        span = design.encoding.spans[group]
        columns = [1 + term for term in range(span.start, span.stop) if term in estimated]
        df, chi2 = len(columns) * len(z), None
        if covariance.can_test(columns):
            chi2 = (
                z.item(columns[0]) ** 2 if df == 1 else _joint(z[:, columns], root[:, :, columns] / errors[:, columns])
            )
        statistics.append(_Statistic(df, chi2))
    return statistics


def _joint(z: Floats, correlation_root: Floats) -> float | None:
    """z' C⁻¹ z, which is the same on any scale."""
    whiten = _whitening(correlation_root.reshape(len(correlation_root), -1))
    return None if whiten is None else float(np.square(whiten @ z.ravel()).sum())


def _whitening(standard: Floats) -> Floats | None:
    """Given a root of correlations, a root of their inverse; None if they are too near singular to trust it."""
    whiten = inverse_root(standard.T @ standard)
    return None if whiten is None or np.square(whiten).sum(axis=0).max(initial=0) > _SINGULAR else whiten


def _likelihood_ratio(smaller: Design, whole: Solution, loss: float) -> _Statistic:
    """The rise in deviance when a term is left out and the rest are fitted again.

    A term that was redundant may come in when another goes, so df is the fall in rank, as in R.
    """
    others = smaller.classes - 1
    try:
        solution = solve(smaller, LogisticParams(penalty="none"), False, whole.guide)
    except FitError:
        return _Statistic(max(0, len(whole.basis.kept) - smaller.terms) * others, None)
    df = max(0, len(whole.basis.kept) - len(solution.basis.kept)) * others
    return _Statistic(df, max(0.0, 2 * (_loss(smaller, solution) - loss)) if df else None)


def _loss(design: Design, solution: Solution) -> float:
    return design.sum(functools.partial(likelihood.loss, solution.estimate.coefficients))[0]


def _upper_tail(df: int, chi2: float) -> float:
    return math.erfc(math.sqrt(chi2 / 2)) if df == 1 else float(scipy.special.chdtrc(df, chi2))


def _outermost(encoding: Encoding) -> list[int]:
    """The groups that no interaction contains. A test of any other would depend on where zero or the reference is."""
    if _is_additive(encoding):
        return list(range(len(encoding.groups)))
    variables = [
        {factor.label(encoding.features[factor.feature]) for factor in group.factors} for group in encoding.groups
    ]
    interactions_with = defaultdict(list)
    for members in variables:
        if len(members) > 1:
            for member in members:
                interactions_with[member].append(members)
    return [
        group
        for group, members in enumerate(variables)
        if not any(members < larger for larger in interactions_with[min(members)])
    ]


def _is_additive(encoding: Encoding) -> bool:
    return all(len(group.factors) == 1 for group in encoding.groups)


def _variance_inflation(design: Design, solution: Solution) -> list[float | None] | None:
    """Fox and Monette's generalised factor of each group: det(C_gg) det((C⁻¹)_gg), for the slopes' correlations C.

    It describes the terms, not the sampling, so C is the model's own even where the errors are robust.
    """
    encoding = design.encoding
    has_redundant = len(solution.basis.kept) < design.terms
    if solution.root is None or design.classes > 2 or has_redundant or not _is_additive(encoding):
        return None
    slopes = solution.root[:, 0, 1:]
    standard = slopes / np.sqrt(np.einsum("ij,ij->j", slopes, slopes))
    whiten = _whitening(standard)
    if whiten is None:
        return None
    alone = np.einsum("ij,ij->j", whiten, whiten).tolist()
    factors = [
        alone[span.start] if span.stop - span.start == 1 else _determinants(standard[:, span], whiten[:, span])
        for span in encoding.spans
    ]
    return [factor if math.isfinite(factor) else None for factor in factors]


def _determinants(*roots: Floats) -> float:
    """The product of det(R'R) for each R; infinite if that overflows."""
    logarithm = sum(np.linalg.slogdet(root.T @ root)[1] for root in roots)
    with np.errstate(over="ignore"):
        return float(np.exp(logarithm))
