"""What must hold for every algorithm, with two classes and with three."""

import json

import numpy as np
import pytest
from pytest import approx

from models.blocks import design
from models.insight.explanation import explain
from models.storage.state import from_state, to_state
from service.formats.json_text import dumps
from tests.fitting import ALGORITHMS, fit, frame, mixed, proba, take

VARIANTS = {name: {"algorithm": name} for name in ALGORITHMS} | {
    "firth": {"params": {"penalty": "firth"}},
    "lasso": {"params": {"penalty": "lasso", "strength": 0.01}},
    "ridge": {"params": {"penalty": "ridge", "strength": 0.01}},
    "shrunk": {"algorithm": "qda", "params": {"shrinkage": 0.3}},
}


@pytest.fixture(params=VARIANTS.values(), ids=VARIANTS)
def options(request):
    return request.param


@pytest.fixture(params=[2, 3])
def data(request):
    return mixed(classes=request.param)


def assert_same(first, second):
    assert first == (None if second is None else approx(second, rel=1e-6, abs=1e-9))


def test_probabilities_sum_to_one_even_far_from_the_data(options, data):
    far = data | {"a": [1e6, -1e30, 1e300, *data["a"][3:]]}
    probabilities = proba(fit(data, **options), far)
    assert probabilities.min() >= 0
    assert probabilities.sum(axis=1) == approx(1)


def test_row_order_does_not_matter_given_the_folds(options, data):
    data = data | {"fold": [row % 4 for row in range(240)]}
    shuffled = take(data, np.random.default_rng(1).permutation(240))
    first, second = (fit(rows, validation={"fold_column": "fold"}, **options) for rows in (data, shuffled))
    assert_same(proba(first, data), proba(second, data))
    assert_same(first.account.validation.log_loss, second.account.validation.log_loss)


def test_column_order_does_not_matter(options, data):
    backwards = dict(reversed(data.items()))
    assert_same(proba(fit(data, **options), backwards), proba(fit(backwards, **options), data))


def test_class_names_do_not_matter(options, data):
    renamed = data | {"y": [9 - int(label[1]) for label in data["y"]]}
    first, second = (fit(rows, validation={}, **options) for rows in (data, renamed))
    assert_same(proba(first, data), proba(second, data)[:, ::-1])
    assert_same(first.account.validation.log_loss, second.account.validation.log_loss)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e3, 1.7e9), (1e-200, 0), (1e200, 0), (-2, 5)])
def test_units_and_origin_do_not_matter(options, data, unit, origin):
    moved = data | {"a": [value * unit + origin for value in data["a"]]}
    assert_same(proba(fit(data, **options), data), proba(fit(moved, **options), moved))


def test_weights_equal_repeated_rows(options, data):
    if options.get("algorithm") == "knn":
        pytest.skip("KNN takes no weights")
    counts = np.random.default_rng(2).integers(4, size=240)
    data = data | {"fold": [row % 3 for row in range(240)]}
    options = options | {"validation": {"fold_column": "fold"}}
    weighted = fit(data | {"n": counts}, weights="n", **options)
    repeated = fit(take(data, np.repeat(np.arange(240), counts)), **options)
    assert_same(proba(weighted, data), proba(repeated, data))
    for name in ("rows", "log_loss", "roc_auc", "roc_auc_ci", "brier", "kappa"):
        assert_same(weighted.description.plain()["validation"][name], repeated.description.plain()["validation"][name])
    for name in ("deviance", "df_residual", "bic", "deviance_residuals"):
        assert_same(
            weighted.description.plain()["summary"].get(name), repeated.description.plain()["summary"].get(name)
        )


def test_one_row_scores_as_in_a_batch(options, data):
    model = fit(data, **options)
    assert_same(np.vstack([proba(model, take(data, [row])) for row in range(20)]), proba(model, data)[:20])


def test_blocks_do_not_matter(options, monkeypatch):
    data = mixed(rows=3_000, classes=3)
    whole = proba(fit(data, **options), data)
    monkeypatch.setattr(design, "_BLOCK_CELLS", 1)
    monkeypatch.setattr(design, "HELD_BYTES", 0)
    assert_same(proba(fit(data, **options), data), whole)


def test_an_export_scores_exactly_as_its_source(options, data):
    model = fit(data, validation={}, degree=2, interactions=[["a", "colour"]], **options)
    copy = from_state(json.loads(dumps(to_state(model))))
    assert (proba(copy, data) == proba(model, data)).all()
    assert copy.description.plain() == model.description.plain()


def test_explanations_add_up_to_the_log_odds(options, data):
    model = fit(data, degree=2, interactions=[["a", "colour"]], **options)
    for explanation, shares in zip(explain(model, frame(model, data)), proba(model, data), strict=True):
        own, other = (shares[model.classes.index(explanation[side])] for side in ("class", "against"))
        if "neighbors" in explanation:
            votes = [data["y"][neighbour["row"]] == explanation["class"] for neighbour in explanation["neighbors"]]
            assert np.mean(votes) == approx(own)
            continue
        parts = list(explanation["contributions"].values())
        assert explanation["baseline"] + sum(parts) == approx(np.log(own / other), abs=1e-9)
        assert explanation["log_odds"] == approx(np.log(own / other), abs=1e-9)
        assert parts == sorted(parts, key=abs, reverse=True)


def test_only_a_constant_feature_gives_the_class_shares(options):
    data = {"x": [7] * 8, "c": ["u"] * 8, "y": ["a"] * 6 + ["b"] * 2}
    expected = [6.5 / 9, 2.5 / 9] if options == VARIANTS["firth"] else [0.75, 0.25]
    assert proba(fit(data, **options), data)[0] == approx(expected)
