"""The quick median and counts, against numpy's plain ones."""

import numpy as np
import pytest

from models.counting import count_codes
from models.quantiles import median

LONG = 300_000  # Enough for the median to be bracketed by a sample.
COLUMNS = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "sorted": lambda rng, rows: np.sort(rng.exponential(size=rows)),
    "flag": lambda rng, rows: np.arange(rows) % 2.0,
    "whole numbers": lambda rng, rows: rng.integers(200, size=rows).astype(float),
    "two far halves": lambda rng, rows: rng.random(rows) + 10 * (np.arange(rows) % 2),
    "periodic": lambda rng, rows: rng.random(rows) + np.arange(rows) % 33,  # In step with the sample, so it misleads.
}


@pytest.mark.parametrize("rows", [1, 2, 1_001, LONG, LONG + 1])
@pytest.mark.parametrize("kind", COLUMNS)
def test_the_median_is_exact(kind, rows):
    values = COLUMNS[kind](np.random.default_rng(rows), rows)
    before = values.copy()
    assert median(values, None) == pytest.approx(np.median(values), rel=1e-15)
    assert (values == before).all()


@pytest.mark.parametrize("kinds", [1, 2, 5, 40])
@pytest.mark.parametrize("rows", [0, 10, 10_000])
def test_codes_are_counted_even_where_the_last_is_absent(kinds, rows):
    codes = np.random.default_rng(0).integers(kinds, size=rows, dtype=np.int16)
    assert count_codes(codes, kinds + 1).tolist() == [codes.tolist().count(code) for code in range(kinds + 1)]
