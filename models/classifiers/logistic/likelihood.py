"""The logistic likelihood and its derivatives on one block of rows.

Coefficients are (classes − 1) × (1 + terms): each class's log-odds against the first.
"""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats
from models.blocks.design import Block
from models.blocks.outcomes import Outcomes

_LEAST_MARGIN = -700.0  # exp overflows soon after.
_CAUTION = 0.5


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
    """As `first_order`, with the Fisher information, whose (a, b) block is X' diag(p_a (δ_ab − p_b)) X."""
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


def firth_terms(coefficients: Floats, root: Floats, cautious: bool, block: Block) -> tuple[Floats, Floats]:
    """The gradient of −log|I| / 2, where root' root = I⁻¹, and a stand-in for its curvature.

    With Q_ab = x' [I⁻¹]_ab x and W = diag(p) − pp', a row adds −x W (diag(Q) − 2Qp) / 2 to the gradient. It acts
    like half a count more in every class for each unit of its leverage, tr(QW) / (classes − 1).

    A row that is badly predicted has a large gradient and little curvature, so a rare level of such rows is thrown
    far past its answer. `cautious` adds their curvature halfway to what was observed.
    """
    rows, width = rowwise(coefficients, block), block.x.width
    p = rows.fitted
    own, along_fitted = np.empty_like(p), np.empty_like(p)
    for part in block.x.parts(len(p)):
        x = block.x.dense()[:, part]
        fitted = None if len(p) == 1 else root @ (p[:, None, part] * x).reshape(len(root), -1)
        for label, start in enumerate(range(0, len(root), width)):
            whitened = root[start:, start : start + width] @ x  # The root is a lower triangle.
            own[label, part] = np.einsum("in,in->n", whitened, whitened)
            if fitted is not None:
                along_fitted[label, part] = np.einsum("in,in->n", whitened, fitted[start:])
    if rows.variance is not None:
        leverage = rows.variance * own[0]
        adjustment = leverage * (1 - 2 * p)
    else:
        leverage = np.maximum((p * (own - along_fitted)).sum(axis=0), 0) / len(p)
        u = own - 2 * along_fitted
        adjustment = p * (u - (p * u).sum(axis=0))
    counts = leverage * (len(p) + 1) / 2
    if cautious:
        halfway = p + rows.residuals / 2
        counts += _CAUTION * np.square(rows.residuals).max(axis=0)
        rows = rows._replace(fitted=halfway, variance=None if rows.variance is None else halfway[0] * (1 - halfway[0]))
    added = Block(block.x, Outcomes(block.labels, block.weigh(counts)))
    return -0.5 * block.x.rmatvec(block.weigh(adjustment)), _information(rows, added)


def _loss_and_gradient(rows: Rowwise, block: Block) -> tuple[float, Floats]:
    return float(block.weigh(rows.loss).sum()), -block.x.rmatvec(block.weigh(rows.residuals))


def _information(rows: Rowwise, block: Block) -> Floats:
    if rows.variance is not None:
        return block.x.sandwich(block.weigh(rows.variance))
    width, fitted = block.x.width, rows.fitted
    information = -block.x.outer_sandwich(fitted if block.weights is None else fitted * np.sqrt(block.weights))
    # A class's own block is summed apart: as Σp − Σp², rows that are certain would drown the rest.
    for label, variance in enumerate(block.weigh(fitted * (1 - fitted))):
        own = slice(label * width, (label + 1) * width)
        information[own, own] = block.x.sandwich(variance)
    return information


def _diagnostics(rows: Rowwise, block: Block) -> tuple[Floats, list[Floats]]:
    sums = block.x.rmatvec(block.weigh(np.ones((1, block.x.rows))))[0]
    return sums, [] if rows.variance is None else [np.copysign(np.sqrt(2 * rows.loss), rows.residuals[0])]
