"""How a score is shared among the features. That the shares add up is tested for every classifier."""

import numpy as np
import pytest
from pytest import approx

from models.insight.explanation import explain
from tests.fitting import figures, fit, frame, mixed, take


def explained(model, data):
    return explain(model, frame(model, data))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("algorithm", ["logistic", "gam", "lda", "qda", "naive_bayes"])
def test_a_row_is_explained_the_same_to_the_last_digit_in_any_batch(algorithm, classes):
    data = mixed(classes=classes)
    data["shop"] = [f"shop {row % 11}" for row in range(240)]
    model = fit(data, algorithm=algorithm, degree=2, interactions=[["a", "colour"]])
    whole = explained(model, data)
    assert [explained(model, take(data, [row]))[0] for row in range(20)] == whole[:20]


def test_a_features_terms_add_together_and_an_interaction_is_halved():
    random = np.random.default_rng(0)
    a, b = random.uniform(1, 3, (2, 300))
    data = {"a": a, "b": b, "y": a + random.logistic(size=300) > b}
    model = fit(data, None, formula="y ~ a + log(a) + b + a:b")
    estimates = dict(zip(figures(model, "term"), figures(model, "estimate"), strict=True))
    terms = {"a": a, "log(a)": np.log(a), "b": b, "a:b": a * b}
    part = {name: estimates[name] * (values[0] - values.mean()) for name, values in terms.items()}
    expected = {"a": part["a"] + part["log(a)"] + part["a:b"] / 2, "b": part["b"] + part["a:b"] / 2}
    assert explained(model, data)[0]["contributions"] == approx(expected)


@pytest.mark.parametrize("algorithm", ["logistic", "gam"])
def test_near_copies_share_what_they_contribute(algorithm):
    data = mixed()
    alone = explained(fit(data, algorithm=algorithm), data)
    data["copy"] = np.array(data["a"]) * 3 + np.random.default_rng(0).normal(size=240) / 1_000
    shared = [each["contributions"] for each in explained(fit(data, algorithm=algorithm), data)]
    assert all(parts["a"] == parts["copy"] for parts in shared)
    misses = [2 * parts["a"] - each["contributions"]["a"] for parts, each in zip(shared, alone, strict=True)]
    assert np.abs(misses).mean() < 0.2


def test_a_feature_with_no_term_contributes_nothing():
    data = mixed() | {"constant": ["same"] * 240}
    assert explained(fit(data, algorithm="gam"), data)[0]["contributions"]["constant"] == 0
