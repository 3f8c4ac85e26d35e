"""Scoring: the same answer in any batch, levels by look-up, and neighbours of far rows."""

import tracemalloc

import numpy as np
import pytest
from pytest import approx

from tests.fitting import fit, frame, proba


def random_table(rows, numbers, categories, classes):
    rng = np.random.default_rng(numbers)
    data = {f"x{j}": rng.normal(size=rows) for j in range(numbers)}
    data |= {f"c{j}": [f"l{code}" for code in rng.integers(9, size=rows)] for j in range(categories)}
    return data | {"y": rng.integers(classes, size=rows)}


@pytest.mark.parametrize("algorithm", ["lda", "qda", "naive_bayes", "knn"])
@pytest.mark.parametrize("shape", [(1, 0, 2), (21, 0, 2), (37, 1, 3), (9, 9, 2), (0, 9, 3), (11, 0, 11)], ids=str)
def test_a_row_scores_the_same_to_the_last_digit_in_any_batch(algorithm, shape):
    data = random_table(600, *shape)
    model = fit(data, algorithm=algorithm)
    rows = frame(model, data)
    whole = model.probabilities(rows)
    for start, count in [*((row, 1) for row in range(12)), (1, 2), (3, 7), (5, 33), (7, 300)]:
        batch = slice(start, start + count)
        assert (model.probabilities(rows.take(batch)) == whole[:, batch]).all()


def test_an_interval_is_the_same_in_any_batch():
    data = random_table(300, 21, 1, 2)
    model = fit(data)
    rows = frame(model, data)
    alone = np.hstack([model.intervals(rows.take(slice(row, row + 1)), 0.9) for row in range(20)])
    assert (alone == model.intervals(rows, 0.9)[:, :20]).all()


@pytest.mark.parametrize("algorithm", ["lda", "naive_bayes"])
def test_levels_that_are_looked_up_score_as_their_indicators(algorithm):
    data = random_table(600, 2, 9, 3)
    model = fit(data, algorithm=algorithm)
    indicators = model.encoding.expand(frame(model, data))
    assert approx(model.classifier.probabilities(indicators), rel=1e-12) == proba(model, data).T


@pytest.mark.parametrize("terms", [2, 12])
def test_a_far_row_has_the_neighbours_on_its_side(terms):
    """Far along a 0/1 column, the nearest rows have a 1 there, and the other columns choose among them."""
    data = random_table(3_000, terms, 0, 3)
    data["x0"] = (data["x0"] > 0) * 1.0
    x = np.column_stack([data[f"x{j}"] for j in range(terms)])
    model = fit(data, algorithm="knn", params={"k": 7, "standardize": False})
    queries = x[:20] + 0.01
    distances = np.linalg.norm(queries[:, None, 1:] - x[:, 1:], axis=2) + 1e6 * (1 - x[:, 0])
    expected = np.eye(3)[data["y"][np.argsort(distances)[:, :7]]].mean(axis=1)
    far = {f"x{j}": queries[:, j] for j in range(terms)} | {"x0": [1.7e12] * 20}
    assert proba(model, far) == approx(expected)


def test_knn_reports_its_memory_which_does_not_grow_with_the_classes():
    data = random_table(20_000, 12, 0, 400)
    model = fit(data, algorithm="knn")
    stored = type(model.classifier)
    tracemalloc.start()
    copy = stored(**{name: getattr(model.classifier, name).copy() for name in stored.SHAPES})
    copy.warm()
    taken = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert copy.nbytes == approx(taken, rel=0.1)
    assert copy.nbytes < 3 * copy.points.nbytes
