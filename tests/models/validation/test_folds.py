"""How rows are dealt: by what they hold, with counts split and copies whole."""

import numpy as np
import pytest
from pytest import approx

from models import training
from models.insight.assess import assess_model
from models.spec import Spec
from models.validation.dealing import Dealer
from tests.fitting import dataset, fit, mixed, notes, proba, table, take

NEAREST = {"algorithm": "knn", "params": {"k": 1}, "validation": {}}


def validated(data, **options):
    return fit(data, **({"validation": {}} | options)).account.validation


def noise(rows, columns, rng):
    return {f"x{j}": rng.normal(size=rows).tolist() for j in range(columns)} | {"y": (np.arange(rows) % 2).tolist()}


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": {"maximize": "f1"}, "positive": "c1"},
        {"params": {"penalty": "lasso"}, "validation": None},
        {"algorithm": "auto"},
        {"features": ["colour"]},
        {"weights": "n"},
        {"validation": {"holdout": 0.3}},
        {"validation": {"group_by": "site"}},
    ],
)
def test_the_order_of_rows_and_columns_changes_nothing(options):
    rng = np.random.default_rng(0)
    data = mixed() | {"n": rng.integers(1, 4, 240).tolist(), "site": rng.integers(30, size=240).tolist()}
    shuffled = dict(reversed(take(data, rng.permutation(240)).items()))
    first, second = (fit(each, **({"validation": {}} | options)) for each in (data, shuffled))
    assert (first.algorithm, first.account.params) == (second.algorithm, second.account.params)
    assert first.threshold == approx(second.threshold)
    assert proba(first, data) == approx(proba(second, data), abs=1e-5)
    if first.account.validation:
        assert first.account.validation.log_loss == approx(second.account.validation.log_loss)


def test_units_reference_levels_and_class_names_do_not_move_rows_between_folds():
    data = mixed()
    other = data | {"a": [1000 * value + 7 for value in data["a"]], "y": [label == "c0" for label in data["y"]]}
    assert validated(other, reference={"colour": "red"}).log_loss == approx(validated(data).log_loss)
    assert validated(data, validation={"seed": 1}).log_loss != approx(validated(data).log_loss)


@pytest.mark.parametrize("validation", [{}, {"holdout": 0.25}])
def test_counts_validate_exactly_as_the_rows_that_they_stand_for(validation):
    counted = dataset("datasets", "UCBAdmissions")
    repeated = take(counted, np.repeat(np.arange(24), counted["Freq"]))
    options = {"target": "Admit", "features": ["Gender", "Dept"], "validation": validation}
    first, second = validated(counted, weights="Freq", **options), validated(repeated, **options)
    assert first.confusion_matrix == second.confusion_matrix
    assert (first.log_loss, *first.roc_auc_ci) == approx((second.log_loss, *second.roc_auc_ci))


def test_huge_counts_are_shared_out_without_being_listed():
    counts = np.array([1e12, 3e11, 7])
    parts = np.array(list(Dealer().counts(np.array([0, 1, 1]), counts)))
    assert parts.sum(axis=0).tolist() == counts.tolist()
    assert parts[:, :2] / counts[:2] == approx(0.2, abs=1e-4)


@pytest.mark.parametrize("columns", [1, 2, 6])
@pytest.mark.parametrize("repeats", [[2, 2], [1, 5]], ids=["doubled", "oversampled"])
def test_copies_of_noise_stay_at_chance(columns, repeats):
    data = take(noise(300, columns, np.random.default_rng(columns)), np.repeat(np.arange(300), repeats * 150))
    model = fit(data, **NEAREST)
    assert "duplicates" in notes(model)
    assert model.account.validation.roc_auc == approx(0.5, abs=0.1)


@pytest.mark.parametrize("features", [["store"], ["store", "name"], ["age"], ["age", "sex"], ["spent"]])
def test_rows_that_agree_by_chance_are_no_copies(features):
    rng = np.random.default_rng(0)
    store = rng.integers(45, size=500)
    data = {
        "store": [f"s{each}" for each in store],
        "name": [f"n{each}" for each in store],
        "age": rng.integers(18, 90, 500),
        "sex": rng.integers(2, size=500),
        "spent": rng.exponential(size=500) * rng.integers(2, size=500),
        "y": rng.integers(2, size=500),
    }
    assert "duplicates" not in notes(fit(data, features=features, algorithm="naive_bayes", validation={}))


def test_the_method_gives_the_share_really_held_out():
    method = validated(mixed() | {"week": [row % 4 for row in range(240)]}, validation={"order_by": "week"}).method
    assert method == "one holdout of the last 25% of rows by 'week', from 3"


def test_progress_rises_within_a_single_fit():
    shares = []
    observer = training.Observer(progress=lambda stage, share: shares.append(share))
    training.train(table(mixed()), Spec(target="y", validation=None), observer=observer)
    assert shares == sorted(shares) and len({share for share in shares if 0.1 < share < 0.95}) > 2


def test_near_copies_are_named_together():
    data = mixed()
    jitter = np.random.default_rng(0).normal(size=(2, 240))
    data |= {"minus": -3 * np.array(data["a"]) + jitter[0] / 100, "akin": np.array(data["a"]) + jitter[1] / 5}
    model = fit(data)
    assert model.profile.near_copies == [["a", "minus"]]
    assert "'a', 'minus'" in notes(model)["collinear"].replace(" and", ",")


def test_a_cluster_is_kept_whole_as_a_group_would_be():
    data = mixed() | {"ward": [row // 8 for row in range(240)]}
    by_cluster, by_group = validated(data, cluster="ward"), validated(data, validation={"group_by": "ward"})
    assert (by_cluster.method, by_cluster.log_loss) == (
        "5 stratified folds, with groups kept whole",
        approx(by_group.log_loss),
    )


def test_sampling_weights_keep_rows_whole_and_weigh_them_at_any_scale():
    data = mixed()
    weights = np.where(np.array(data["y"]) == "c1", 9.5, 0.5)
    share = weights[weights > 1].sum() / weights.sum()
    small, large = (validated(data | {"w": weights * scale}, sampling_weights="w") for scale in (1, 1e6))
    assert (small.rows, small.null_accuracy) == (approx(240, abs=1), approx(share))
    assert (small.log_loss, *small.roc_auc_ci) == approx((large.log_loss, *large.roc_auc_ci))
    model = fit(data | {"w": weights}, sampling_weights="w")
    metrics = assess_model(model, table(data | {"w": weights * 1e6}), None, "error", None, None)
    assert (metrics.rows, metrics.null_accuracy) == (approx(240, abs=1), approx(share))


def test_oversampled_rows_of_small_whole_numbers_stay_at_chance():
    rng = np.random.default_rng(0)
    data = {f"x{j}": rng.integers(1, 6, 500).tolist() for j in range(8)} | {"y": (rng.random(500) < 0.2).tolist()}
    oversampled = take(data, [*range(500), *np.flatnonzero(data["y"]).tolist() * 3])
    model = fit(oversampled, algorithm="knn", params={"k": 1}, validation={})
    assert "duplicates" in notes(model)
    assert model.account.validation.roc_auc == approx(0.5, abs=0.1)
