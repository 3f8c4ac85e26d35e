"""The likelihood's terms on one block of rows, and their sums in each bin."""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats
from models.blocks.design import Block
from models.classifiers.logistic import likelihood

_LEAST_WEIGHT = 1e-10  # So that a class that is certain keeps some curvature.


class Working(NamedTuple):
    """A block's loss; and scores × rows, the residuals and working weights. All have the rows' own weights."""

    loss: float
    residuals: Floats
    weights: Floats


def overlap(scores: int) -> float:
    """The number of scores for each one that is free."""
    return 1.0 if scores == 1 else scores / (scores - 1)


def working(tables: Floats, block: Block) -> Working:
    rows = likelihood.rowwise(tables if len(tables) == 1 else tables[1:] - tables[0], block)
    if rows.variance is not None:
        residuals, weights = rows.residuals, rows.variance[None]
    else:
        residuals = np.vstack([-rows.residuals.sum(axis=0), rows.residuals])
        fitted = np.vstack([1 - rows.fitted.sum(axis=0), rows.fitted])
        weights = fitted * (1 - fitted) * overlap(len(tables))
    weights = np.maximum(weights, _LEAST_WEIGHT)
    return Working(float(block.weigh(rows.loss).sum()), block.weigh(residuals), block.weigh(weights))


def bin_sums(tables: Floats, weighed: bool, block: Block) -> tuple[float, Floats] | tuple[float, Floats, Floats]:
    """The loss, and each bin's sum of residuals and, if `weighed`, of working weights."""
    rows = working(tables, block)
    residuals = block.x.rmatvec(rows.residuals)
    return (rows.loss, residuals, block.x.squares(rows.weights)) if weighed else (rows.loss, residuals)
