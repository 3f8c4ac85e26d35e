"""32-bit floats as the doubles with the same digits, so that 0.1 from a Parquet file is the 0.1 of a CSV."""

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats
from models.parallel import spans

_DIGITS = (9, 8, 7, 6)
"""Nine digits tell any two apart, and a number that needs fewer than six is the same when rounded to six."""

_POWERS_OF_TEN = 10.0 ** np.arange(23)  # These are exact, so dividing by one rounds as parsing the decimal would.
_BLOCK_CELLS = 16_384  # The steps below then stay in the processor's cache.


def with_same_digits(singles: NDArray[np.float32]) -> Floats:
    """Each rounded to the fewest digits that still give it back; NaN where that needs a power of ten beyond ours."""
    doubles = np.empty(len(singles))
    with np.errstate(all="ignore"):
        for span in spans(len(singles), _BLOCK_CELLS):
            doubles[span] = _shortest(singles[span])
    return doubles


def _shortest(singles: NDArray[np.float32]) -> Floats:
    exact = singles.astype(np.float64)
    whole_digits = np.floor(np.log10(np.abs(exact))) + 1
    is_in_reach = (whole_digits <= min(_DIGITS)) & (max(_DIGITS) - whole_digits < len(_POWERS_OF_TEN))
    whole = np.where(is_in_reach, whole_digits, 0).astype(np.intp)
    shortest = exact
    for digits in _DIGITS:
        scale = _POWERS_OF_TEN.take(digits - whole)
        rounded = np.rint(exact * scale) / scale
        shortest = np.where(rounded.astype(np.float32) == singles, rounded, shortest)
    return np.where(is_in_reach | (exact == 0), shortest, np.nan)
