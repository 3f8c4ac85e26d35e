"""32-bit floats as the doubles with the same digits, so that 0.1 from a Parquet file is the 0.1 of a CSV."""

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats, Ints
from models.parallel import in_threads, spans

_MOST_DIGITS, _FEWEST_DIGITS = 9, 6
"""Nine digits tell any two apart, and a number that needs fewer than six is the same when rounded to six."""

_POWERS_OF_TEN = 10.0 ** np.arange(23)  # These are exact, so dividing by one rounds as parsing the decimal would.
_BLOCK_CELLS = 65_536  # Small enough for the processor's cache; large enough that threads seldom wait for the GIL.


def with_same_digits(singles: NDArray[np.float32]) -> Floats:
    """Each rounded to the fewest digits that still give it back; NaN where that needs a power of ten beyond ours."""
    doubles = np.empty(len(singles))
    blocks = spans(len(singles), _BLOCK_CELLS)
    for span, shortest in zip(blocks, in_threads(_shortest, [singles[span] for span in blocks]), strict=True):
        doubles[span] = shortest
    return doubles


@np.errstate(all="ignore")
def _shortest(singles: NDArray[np.float32]) -> Floats:
    exact = singles.astype(np.float64)
    whole_digits = np.floor(np.log10(np.abs(exact))) + 1
    is_in_reach = (whole_digits <= _FEWEST_DIGITS) & (_MOST_DIGITS - whole_digits < len(_POWERS_OF_TEN))
    most_decimals = _MOST_DIGITS - np.where(is_in_reach, whole_digits, 0).astype(np.intp)
    needless = np.zeros(len(singles), np.int8)  # How many of the nine digits each can do without.
    for dropped in range(1, _MOST_DIGITS - _FEWEST_DIGITS + 1):
        gives_it_back = _rounded(exact, most_decimals - dropped).astype(np.float32) == singles
        needless = np.maximum(needless, gives_it_back * np.int8(dropped))
    return np.where(is_in_reach | (exact == 0), _rounded(exact, most_decimals - needless), np.nan)


def _rounded(numbers: Floats, decimals: Ints) -> Floats:
    scale = _POWERS_OF_TEN.take(decimals, mode="clip")
    return np.asarray(np.rint(numbers * scale) / scale)
