"""What `gam` stores, how it scores from that, and what it makes of a request."""

import json

import numpy as np
import pytest
from pytest import approx

from models.blocks.design import Design
from models.classifiers.gam.axes import KNOTS, choose_knots
from models.classifiers.gam.bases import DenseBasis, Kind, LevelBasis, ProductBasis
from models.classifiers.gam.bins import BinnedMatrix
from models.errors import InvalidInputError
from models.insight.explanation import explain
from models.insight.shapes import shapes
from models.spec import Limits
from models.storage.state import from_state, to_state
from models.terms.curves import date_part
from service.formats.json_text import dumps
from tests.fitting import fit, frame, mixed, notes, proba, take

EVERY_KIND_OF_PAIR = [["a", "b"], ["a", "colour"], ["shop", "colour"], ["day", "shop"]]


def varied(classes=2):
    random = np.random.default_rng(0)
    days = (np.datetime64("2020-01-01") + random.integers(900, size=600)).astype(str).tolist()
    shops = [f"shop {number}" for number in random.integers(20, size=600)]
    return mixed(600, classes) | {"shop": shops, "day": [None] * 30 + days[30:]}


@pytest.fixture(scope="module", params=[2, 3])
def trained(request):
    data = varied(request.param)
    return fit(data, algorithm="gam", interactions=EVERY_KIND_OF_PAIR), data


def test_look_ups_equal_the_products_of_terms_and_values(trained):
    model, data = trained
    odd = data | {"a": [-1e308, 1.7e308, *data["a"][2:]], "shop": [*data["shop"][:-1], "new"]}
    rows = frame(model, odd)
    by_terms = model.classifier.probabilities(model.encoding.expand(rows))
    assert model.probabilities(rows) == approx(by_terms, abs=1e-12)


def test_a_curve_is_flat_beyond_the_training_range(trained):
    model, data = trained
    rows = take(data, [40] * 3) | {"a": [max(data["a"]), 50, 1e305]}
    assert len(np.unique(proba(model, rows), axis=0)) == 1


def test_a_row_scores_the_same_to_the_last_digit_in_any_batch(trained):
    model, data = trained
    whole = proba(model, data)
    for rows in ([7], [300], [7, 8], range(100)):
        assert (proba(model, take(data, rows)) == whole[rows]).all()


def test_counts_equal_copies_in_any_order_with_dates_and_pairs_too():
    data, random = varied(3), np.random.default_rng(1)
    counts = random.integers(1, 4, 600)
    copies = take(data, random.permutation(np.repeat(np.arange(600), counts)))
    options = {"algorithm": "gam", "interactions": EVERY_KIND_OF_PAIR}
    counted, copied = fit(data | {"n": counts}, weights="n", **options), fit(copies, **options)
    assert proba(counted, data) == approx(proba(copied, data), abs=1e-7)


def test_shapes_are_centred_and_cover_the_rows(trained):
    model, _ = trained
    for shape in shapes(model):
        assert shape.values.shape == (len(shape.classes), *shape.shares.shape)
        if len(shape.axes) == 1:
            covered = 570 / 600 if shape.axes[0].kind in ("month", "weekday") else 1
            assert shape.shares.sum() == approx(covered)
            assert shape.values @ shape.shares == approx(0, abs=0.05)  # Rows lie between the knots.


def test_importance_is_the_mean_absolute_contribution():
    data = mixed(600)
    model = fit(data, algorithm="gam", params={"pairs": 0}, positive="c0")
    explanations = explain(model, frame(model, data))
    for effect in model.account.summary.effects:
        parts = [explanation["contributions"][effect.features[0]] for explanation in explanations]
        assert effect.importance == approx(np.abs(parts).mean())
    assert shapes(model)[0].values[0, 0] > 0  # A low `a` speaks for c0.
    own = proba(model, data)[np.arange(600), [int(label[1]) for label in data["y"]]]
    assert model.account.summary.deviance == approx(-2 * np.log(own).sum())


def test_priors_move_only_the_odds():
    data = mixed()
    plain = proba(fit(data, algorithm="gam"), data)
    moved = proba(fit(data, algorithm="gam", params={"priors": {"c0": 0.9, "c1": 0.1}}), data)
    factor = (0.1 / 0.9) / (data["y"].count("c1") / data["y"].count("c0"))
    assert moved[:, 1] / moved[:, 0] == approx(factor * plain[:, 1] / plain[:, 0])


def test_the_scale_of_sampling_weights_does_not_matter():
    data, weights = mixed(), np.random.default_rng(0).uniform(1, 3, 240)
    small, large = (fit(data | {"w": weights * scale}, algorithm="gam", sampling_weights="w") for scale in (1, 5e4))
    assert proba(small, data) == approx(proba(large, data), abs=1e-6)


def test_a_formula_names_the_features_and_pairs_but_not_the_shapes():
    data = mixed()
    written = fit(data, None, formula="y ~ ns(a, 3) + a * colour", algorithm="gam")
    listed = fit(data, features=["a", "colour"], interactions=[["a", "colour"]], algorithm="gam")
    assert proba(written, data) == approx(proba(listed, data))
    assert "shapes_learnt" in notes(written) and "shapes_learnt" not in notes(listed)
    three = fit(data, interactions=[["a", "b", "colour"]], algorithm="gam")
    assert "pairs_only" in notes(three) and len(three.account.summary.effects) == 6


@pytest.mark.parametrize("pairs", [-1, 201, "all", 1.5])
def test_wrong_pairs_are_refused(pairs):
    with pytest.raises(InvalidInputError, match=r"params\.pairs"):
        fit(mixed(), algorithm="gam", params={"pairs": pairs})


def test_a_fit_takes_few_passes(monkeypatch):
    """They are what a streamed fit costs."""
    passes, summed = [], Design.sum
    monkeypatch.setattr(Design, "sum", lambda *arguments: passes.append(1) or summed(*arguments))
    fit(mixed(5_000), algorithm="gam")
    assert 5 < len(passes) < 60


def _reversed_knots(state):
    state["groups"][0][0]["knots"].reverse()


def _lost_edf(state):
    state["classifier"]["edf"].pop()


def _other_factor(state):
    state["groups"][0] = [{"kind": "power", "feature": 0}]


@pytest.mark.parametrize("damage", [_reversed_knots, _lost_edf, _other_factor])
def test_a_damaged_export_is_refused(trained, damage):
    state = json.loads(dumps(to_state(trained[0])))
    damage(state)
    with pytest.raises(InvalidInputError, match="cannot be used"):
        from_state(state, Limits())


def test_a_value_that_most_rows_share_takes_few_knots():
    knots = choose_knots(np.arange(1_000.0), np.r_[50_000, np.ones(999)])
    assert knots[0] == 0 and len(knots) > KNOTS - 6


def test_parts_of_dates():
    times = np.array(["1969-12-31T23:00", "2024-02-29T07:00", "1600-03-01T00:00", "NaT"], "datetime64[s]")
    days = (times - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    assert date_part("month", days).tolist() == [11, 1, 2, 12]
    assert date_part("weekday", days).tolist() == [2, 3, 2, 7]
    assert date_part("hour", days).tolist() == [23, 7, 0, 24]


def test_a_binned_matrix_is_its_columns_of_ones():
    matrix = BinnedMatrix(np.array([[4], [3]], np.int32), 5, BinnedMatrix(np.array([[1], [2]], np.int32), 3))
    cells, weights = np.array([[1, 1, 0, 0, 1], [1, 0, 1, 1, 0]]), np.array([2.0, 3.0])
    assert (matrix.dense() == cells.T).all()
    assert matrix.rmatvec(weights[None])[0] == approx(weights @ cells)
    assert matrix.sandwich(weights) == approx(cells.T * weights @ cells)


def bases():
    random = np.random.default_rng(0)
    product = ProductBasis(random.normal(size=(4, 3)), random.normal(size=(5, 2)), random.random(4), np.r_[0, 5, 2, 3])
    return [LevelBasis(6), DenseBasis([(Kind.STEPS, random.normal(size=(7, 3)))]), product]


@pytest.mark.parametrize("basis", bases(), ids=lambda basis: type(basis).__name__)
def test_a_covariance_inverts_the_information_with_the_intercept_free(basis):
    random = np.random.default_rng(1)
    weights, precisions = random.random((1, basis.bins)), random.random(basis.width)
    x = np.vstack([np.ones(basis.bins), basis.expand(np.eye(basis.width))])
    expected = np.linalg.inv(x * weights @ x.T + np.diag([0, *precisions]))[1:, 1:]
    covariance = basis.covariance(weights, precisions)
    assert basis.reduce(weights) == approx(weights @ x[1:].T)
    assert covariance.diagonal[0] == approx(expected.diagonal())
    assert covariance.times(precisions[None])[0] == approx(expected @ precisions)
    assert covariance.log_determinant() == approx(np.log(np.linalg.det(expected)))
