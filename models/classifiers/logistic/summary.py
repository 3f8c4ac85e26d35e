"""The table that R prints for a logistic fit."""

import math
from statistics import NormalDist

import numpy as np

from models.account.summary import Coefficient, Summary
from models.arrays import Floats
from models.blocks.design import Design
from models.blocks.rows import Rows
from models.classifiers.logistic.covariance import Covariance
from models.classifiers.logistic.solve import Solution
from models.quantiles import quantiles
from models.tables.cells import Label
from models.terms.encoding import Encoding
from models.terms.names import INTERCEPT

_Z_95 = NormalDist().inv_cdf(0.975)
_LARGEST_EXPONENT = 709  # e to any more overflows.
_QUARTILES = [0, 0.25, 0.5, 0.75, 1]


def fitted_table(
    design: Design, solution: Solution, covariance: Covariance, shift: Floats, positive: int | None
) -> list[Coefficient]:
    """A fit's coefficients in the data's units. `shift` is what priors add to each class's intercept."""
    encoding = design.encoding
    estimates = _in_data_units(encoding, solution.estimate.coefficients)
    estimates[:, 0] += shift[1:]
    estimates[:, 1 + np.delete(np.arange(design.terms), solution.basis.kept)] = np.nan
    errors = None
    if covariance.root is not None:
        errors = np.hypot.reduce(_in_data_units(encoding, covariance.root), initial=0)
        if covariance.vanished is not None:
            errors[covariance.vanished] = np.nan
    return coefficient_table(design.rows.classes, positive, encoding.term_names, estimates, errors)


def coefficient_table(
    classes: list[Label], positive: int | None, terms: list[str], estimates: Floats, errors: Floats | None
) -> list[Coefficient]:
    """One entry for each class but the reference, and each term. NaN marks a figure that there is not."""
    if positive == 0:
        classes, estimates = classes[::-1], -estimates + 0.0
    if errors is None:
        errors = np.full(estimates.shape, np.nan)
    return [
        _coefficient(label, term, estimate, error)
        for label, own_estimates, own_errors in zip(classes[1:], estimates.tolist(), errors.tolist(), strict=True)
        for term, estimate, error in zip([INTERCEPT, *terms], own_estimates, own_errors, strict=True)
    ]


def goodness_of_fit(
    rows: Rows, positive: int | None, loss: float, residuals: list[Floats], estimated: int | None
) -> Summary:
    """Deviances and what follows from them. `estimated` counts coefficients; a penalty leaves it undefined."""
    counts = rows.class_weights
    total, others = round(counts.sum()), len(counts) - 1
    # Sampling weights make a deviance that is no likelihood's, so no information criterion follows from it.
    size = None if rows.outcomes.sampled else estimated
    figures = Summary(
        deviance=2 * loss,
        null_deviance=2 * rows.null_loss,
        df_residual=None if estimated is None else total * others - estimated,
        df_null=(total - 1) * others,
        aic=None if size is None else 2 * loss + 2 * size,
        bic=None if size is None else 2 * loss + math.log(total) * size,
    )
    if residuals:
        signed = np.concatenate(residuals) * (1 if positive else -1)
        if rows.outcomes.sampled and rows.used_weights is not None:
            signed *= np.sqrt(rows.used_weights)
        figures.deviance_residuals = quantiles(signed, rows.used_counts, _QUARTILES)
    return figures


def _in_data_units(encoding: Encoding, coefficients: Floats) -> Floats:
    """An intercept and slopes (in the last axis) on centred, scaled terms, as the same on raw ones."""
    slopes = coefficients[..., 1:] / encoding.scale
    return np.concatenate([(coefficients[..., 0] - slopes @ encoding.centre)[..., None], slopes], axis=-1)


def _coefficient(label: Label, term: str, estimate: float, error: float) -> Coefficient:
    if not math.isfinite(estimate) or not 0 < error < math.inf:
        error = math.nan
    z, low, high = estimate / error, estimate - _Z_95 * error, estimate + _Z_95 * error
    return Coefficient(
        label=label,
        term=term,
        estimate=_known(estimate),
        std_error=_known(error),
        z=_known(z),
        p_value=_known(math.erfc(abs(z) / math.sqrt(2))),
        ci_low=_known(low),
        ci_high=_known(high),
        odds_ratio=_odds(estimate),
        odds_ratio_low=_odds(low),
        odds_ratio_high=_odds(high),
    )


def _known(figure: float) -> float | None:
    return figure if math.isfinite(figure) else None


def _odds(log_odds: float) -> float | None:
    return math.exp(log_odds) if -math.inf < log_odds < _LARGEST_EXPONENT else None
