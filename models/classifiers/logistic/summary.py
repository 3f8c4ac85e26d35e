"""The table that R prints for a logistic fit."""

import math
from statistics import NormalDist

import numpy as np

from models.arrays import Floats, Json
from models.blocks.rows import Rows
from models.quantiles import quantiles
from models.tables.cells import Label
from models.terms.encoding import Encoding

INTERCEPT = "(Intercept)"
_Z_95 = NormalDist().inv_cdf(0.975)
_FIGURES = ("estimate", "std_error", "z", "p_value", "ci_low", "ci_high", "odds_ratio")


def in_data_units(encoding: Encoding, coefficients: Floats) -> Floats:
    """An intercept and slopes (in the last axis) on centred, scaled terms, as the same on raw ones."""
    slopes = coefficients[..., 1:] / encoding.scale
    return np.concatenate([(coefficients[..., 0] - slopes @ encoding.centre)[..., None], slopes], axis=-1)


def coefficient_table(
    classes: list[Label], positive: int | None, terms: list[str], estimates: Floats, errors: Floats | None
) -> list[Json]:
    """One entry per non-reference class and term. A NaN estimate marks a term that was left out."""
    if positive == 0:
        classes, estimates = classes[::-1], -estimates + 0.0
    return [
        {"class": label, "term": term}
        | _figures(float(estimates[row, column]), None if errors is None else float(errors[row, column]))
        for row, label in enumerate(classes[1:])
        for column, term in enumerate([INTERCEPT, *terms])
    ]


def goodness_of_fit(
    rows: Rows, positive: int | None, loss: float, residuals: list[Floats], estimated: int | None
) -> Json:
    """Deviances and what follows from them. `estimated` counts coefficients; a penalty leaves it undefined."""
    counts = rows.class_weights
    total, others = round(counts.sum()), len(counts) - 1
    figures: Json = {
        "deviance": 2 * loss,
        "null_deviance": float(-2 * counts @ np.log(counts / total)),
        "df_residual": None if estimated is None else total * others - estimated,
        "df_null": (total - 1) * others,
        "aic": None if estimated is None else 2 * loss + 2 * estimated,
        "bic": None if estimated is None else 2 * loss + math.log(total) * estimated,
    }
    if residuals:
        signed = np.concatenate(residuals) * (1 if positive else -1)
        figures["deviance_residuals"] = quantiles(signed, rows.used_weights, [0, 0.25, 0.5, 0.75, 1])
    return figures


def _figures(estimate: float, error: float | None) -> Json:
    figures: Json = dict.fromkeys(_FIGURES)
    if math.isfinite(estimate):
        figures |= {"estimate": estimate, "odds_ratio": math.exp(estimate) if estimate < 709 else None}
        if error and math.isfinite(error):
            z, margin = estimate / error, _Z_95 * error
            figures |= {"std_error": error, "z": z, "p_value": math.erfc(abs(z) / math.sqrt(2))}
            figures |= {"ci_low": estimate - margin, "ci_high": estimate + margin}
    return figures
