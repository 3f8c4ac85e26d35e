"""Arithmetic whose answer for a row does not depend, to the last digit, on the other rows of its batch.

A matrix product adds in an order that depends on the shape of the batch, and so does numpy's `sum`.
"""

import numpy as np

from models.arrays import Floats

_DOTS_UP_TO = 4  # For more vectors than this, one matrix product a row is quicker than a dot product for each.
_MOST_EXPONENT = 709.0  # exp overflows soon after.


def row_products(vectors: Floats, x: Floats) -> Floats:
    """`vectors @ x`, for terms × rows, by the same call to BLAS for every row."""
    rows = np.ascontiguousarray(x.T)
    if len(vectors) <= _DOTS_UP_TO:
        products: Floats = np.vecdot(vectors[:, None], rows, order="C")
        return products
    return np.ascontiguousarray((rows[:, None] @ vectors.T)[:, 0].T)


def row_sums(values: Floats) -> Floats:
    """For ... × items × rows, each row's items added from first to last."""
    if values.shape[-1] == 1 and values.size:  # numpy would add a lone row's items in pairs.
        return np.add.accumulate(values, axis=-2)[..., -1, :]
    sums: Floats = np.add.reduce(np.ascontiguousarray(values), axis=-2)
    return sums


def softmax(scores: Floats) -> Floats:
    """Classes × rows scores to probabilities. The scores may be overwritten."""
    if len(scores) == 2:
        odds_against = scores[::-1] - scores
        np.minimum(odds_against, _MOST_EXPONENT, out=odds_against)
        np.exp(odds_against, out=odds_against)
        odds_against += 1.0
        return np.reciprocal(odds_against, out=odds_against)
    scores -= np.maximum.reduce(scores)
    np.exp(scores, out=scores)
    scores /= row_sums(scores)
    return scores
