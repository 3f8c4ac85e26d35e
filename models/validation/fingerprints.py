"""One number for each row's features. Folds are dealt in the order of these, so a table's own order does not matter.

Nor do the order of its columns, their units or a category's reference level.
"""

import functools
import operator

import numpy as np
from numpy.typing import NDArray

from models.blocks.outcomes import Outcomes
from models.blocks.rows import Rows
from models.blocks.sources import Pass
from models.features.feature import Frame
from models.tables.cells import spelling

Fingerprints = NDArray[np.uint64]

_BLOCK_ROWS = 32_768  # A block's scratch columns stay in the processor's cache.


def fingerprints(rows: Rows) -> Fingerprints:
    """Equal for rows with equal features, and all but surely different for others."""
    random = np.random.default_rng(0)
    numbers: dict[int, tuple[float, float, np.uint64]] = {}
    levels: dict[int, Fingerprints] = {}
    for index, feature in sorted(enumerate(rows.features), key=lambda entry: entry[1].name):
        keys = random.bit_generator.random_raw(len(feature.levels or [0]))
        if feature.levels is None:
            extent = rows.extent(index)
            numbers[index] = extent.median + 0.0, 1 / ((extent.high - extent.low) or 1.0), keys[0] | np.uint64(1)
        else:
            alphabetical = np.argsort(np.array(list(map(spelling, feature.levels)), object), kind="stable")
            levels[index] = keys[np.argsort(alphabetical)]
    in_frame_order = [numbers[i] for i in sorted(numbers)], [levels[i] for i in sorted(levels)]
    work = Pass(functools.partial(_of_block, *in_frame_order), operator.iadd, _BLOCK_ROWS)
    return np.concatenate(rows.source.run(work, rows.outcomes))


def _of_block(
    numbers: list[tuple[float, float, np.uint64]], levels: list[Fingerprints], frame: Frame, outcomes: Outcomes
) -> list[Fingerprints]:
    """The sum, modulo 2⁶⁴, of a random key for each level and a random multiple of each number's bits."""
    total = np.zeros(frame.rows, np.uint64)
    for keys, codes in zip(levels, frame.codes, strict=True):
        total += keys[codes]
    rounded = np.empty(frame.rows, np.float32)  # Single precision drops the last digits, which other units change.
    with np.errstate(all="ignore"):
        for (median, scale, multiplier), values in zip(numbers, frame.numbers, strict=True):
            np.multiply(median - values, scale, out=rounded, casting="same_kind")
            if frame.gaps:
                rounded[np.isnan(rounded)] = np.inf  # NaN has many patterns of bits.
            total += rounded.view(np.uint32) * multiplier
    return [total]
