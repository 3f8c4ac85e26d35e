"""Counting the rows that have each code."""

import numpy as np

from models.arrays import Floats, Ints

_FEW_CODES = 5  # `np.bincount` waits on its own last sum when codes repeat, so for these a comparison each is quicker,
_MANY_ROWS = 5_000  # once the rows repay the calls.


def count_codes(codes: Ints, kinds: int) -> Ints:
    """For each code from 0 to `kinds` − 1, how many rows have it."""
    if kinds <= _FEW_CODES and len(codes) >= _MANY_ROWS:
        return np.array([np.count_nonzero(codes == code) for code in range(kinds)])
    return np.bincount(codes, minlength=kinds)


def weigh_codes(codes: Ints, kinds: int, weights: Floats | None) -> Floats:
    """The same, for rows that may have weights."""
    totals = count_codes(codes, kinds) if weights is None else np.bincount(codes, weights, kinds)
    return totals.astype(np.float64)
