"""Inverting an information matrix level by level, against numpy and against arithmetic."""

import numpy as np
import pytest
from pytest import approx

from models.classifiers.logistic.inverse import ByLevel, Whole
from tests.fitting import figures, fit, proba


def information(rng, others, levels):
    """Of rows with an intercept, a number, a category and another number; and the places of the category's levels."""
    rows = 40 * levels
    indicators = np.arange(rows) % (levels + 1) == np.arange(levels)[:, None]
    x = np.vstack([np.ones(rows), rng.normal(size=rows), indicators, rng.normal(size=rows)])
    scaled = (rng.normal(size=(others, 1, rows)) * x).reshape(-1, rows)
    return scaled @ scaled.T, 2 + np.arange(levels)[:, None] + len(x) * np.arange(others), x


@pytest.mark.parametrize(("others", "levels"), [(1, 1), (1, 9), (2, 5), (4, 7)])
def test_both_inverses_agree_with_numpy(others, levels):
    rng = np.random.default_rng(others + levels)
    matrix, at_levels, x = information(rng, others, levels)
    expected, vector = np.linalg.inv(matrix), rng.normal(size=(others, len(x)))
    occur_together = np.tile(np.abs(x) @ np.abs(x).T > 0, (others, others))
    for inverse in (Whole.of(matrix), ByLevel.of(matrix, at_levels)):
        assert inverse.root().T @ inverse.root() == approx(expected, abs=1e-12)
        assert inverse.solve(vector) == approx((expected @ vector.ravel()).reshape(vector.shape))
        assert inverse.log_determinant() == approx(-np.linalg.slogdet(matrix)[1] / 2)
        assert inverse.entries()[occur_together] == approx(expected[occur_together], abs=1e-12)


@pytest.mark.parametrize("place", [0, 3], ids=["the intercept", "a level"])
def test_a_matrix_that_is_not_positive_definite_has_none(place):
    matrix, at_levels, _ = information(np.random.default_rng(0), 2, 4)
    matrix[place, place] = -1
    assert Whole.of(matrix) is None and ByLevel.of(matrix, at_levels) is None


@pytest.mark.parametrize(("penalty", "added"), [("none", 0), ("firth", 0.5)])
@pytest.mark.parametrize(("classes", "levels"), [(2, 210), (4, 70)])
def test_a_large_category_alone_gets_each_levels_shares(classes, levels, penalty, added):
    """Firth's estimate adds a half to each count, and a log-odds has the variance 1 / n₁ + 1 / n₀ of fitted counts."""
    counts = np.random.default_rng(0).integers(0 if added else 1, 12, size=(levels, classes)) + np.eye(1, classes)
    level, label = np.divmod(np.repeat(np.arange(counts.size), counts.ravel().astype(int)), classes)
    model = fit({"shop": level, "y": label}, categorical=["shop"], params={"penalty": penalty})
    shares = (counts + added) / (counts + added).sum(axis=1, keepdims=True)
    assert proba(model, {"shop": list(range(levels))}) == approx(shares, abs=1e-6)
    fitted = shares * counts.sum(axis=1, keepdims=True)
    variances = 1 / fitted[:, 1] + 1 / fitted[:, 0]
    expected = np.sqrt([variances[0], *(variances[0] + variances[1:])])
    assert figures(model, "std_error")[:levels] == approx(expected, rel=1e-4)
