"""The logistic likelihood and its derivatives on one block of rows.

Coefficients are (classes − 1) × (1 + terms): each class's log-odds against the first.
"""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats
from models.blocks.design import Block
from models.blocks.matrix import Matrix

_LEAST_MARGIN = -700.0  # exp overflows soon after.


class Rowwise(NamedTuple):
    loss: Floats
    """Each row's negative log-likelihood."""
    residuals: Floats
    """Observed less fitted, (classes − 1) × rows."""
    fitted: Floats
    """Probabilities, (classes − 1) × rows."""
    variance: Floats | None
    """With two classes, p (1 − p), free of cancellation."""


def rowwise(coefficients: Floats, block: Block) -> Rowwise:
    if len(coefficients) == 1:
        sign = 2.0 * block.labels - 1.0
        margin = block.x.matvec(coefficients)[0] * sign
        bounded = np.maximum(margin, _LEAST_MARGIN)
        odds_against = np.exp(-bounded)
        right = 1 / (1 + odds_against)
        wrong = odds_against * right
        residual = (wrong * sign)[None]
        loss = np.log1p(odds_against) + (bounded - margin)
        return Rowwise(loss, residual, block.labels - residual, wrong * right)
    scores = np.zeros((len(coefficients) + 1, block.x.rows))
    scores[1:] = block.x.matvec(coefficients)
    scores -= scores.max(axis=0)
    observed = block.labels == np.arange(len(scores))[:, None]
    fitted = np.exp(scores)
    total = fitted.sum(axis=0)
    fitted /= total
    return Rowwise(np.log(total) - (scores * observed).sum(axis=0), (observed - fitted)[1:], fitted[1:], None)


def loss(coefficients: Floats, block: Block) -> tuple[float]:
    return (float(block.weigh(rowwise(coefficients, block).loss).sum()),)


def first_order(coefficients: Floats, block: Block) -> tuple[float, Floats]:
    """The negative log-likelihood and its gradient."""
    return _loss_and_gradient(rowwise(coefficients, block), block)


def second_order(coefficients: Floats, block: Block) -> tuple[float, Floats, Floats]:
    """As `first_order`, with the Fisher information."""
    rows = rowwise(coefficients, block)
    return *_loss_and_gradient(rows, block), _information(rows, block)


def second_order_with_diagnostics(
    coefficients: Floats, block: Block
) -> tuple[float, Floats, Floats, Floats, list[Floats]]:
    """As `second_order`, with `diagnostics`, to save the final fit a pass."""
    rows = rowwise(coefficients, block)
    return *_loss_and_gradient(rows, block), _information(rows, block), *_diagnostics(rows, block)


def diagnostics(coefficients: Floats, block: Block) -> tuple[float, Floats, list[Floats]]:
    """The loss, the sums of the terms, and with two classes each row's deviance residual."""
    rows = rowwise(coefficients, block)
    return float(block.weigh(rows.loss).sum()), *_diagnostics(rows, block)


def _loss_and_gradient(rows: Rowwise, block: Block) -> tuple[float, Floats]:
    return float(block.weigh(rows.loss).sum()), -block.x.rmatvec(block.weigh(rows.residuals))


def information(x: Matrix, fitted: Floats, variance: Floats | None, weights: Floats | None) -> Floats:
    """Fisher's, whose (a, b) block is X' diag(p_a (δ_ab − p_b)) X."""
    if variance is not None:
        return x.sandwich(variance if weights is None else variance * weights)
    # A class's own block is summed apart: as Σp − Σp², rows that are certain would drown the rest.
    variances = fitted * (1 - fitted)
    if weights is not None:
        fitted, variances = fitted * np.sqrt(weights), variances * weights
    return x.block_sandwich(variances, fitted)


def _information(rows: Rowwise, block: Block) -> Floats:
    return information(block.x, rows.fitted, rows.variance, block.weights)


def _diagnostics(rows: Rowwise, block: Block) -> tuple[Floats, list[Floats]]:
    sums = block.x.rmatvec(block.weigh(np.ones((1, block.x.rows))))[0]
    return sums, [] if rows.variance is None else [np.copysign(np.sqrt(2 * rows.loss), rows.residuals[0])]
