"""`auto`: plain logistic regression unless another is clearly better, and no optimism from having chosen."""

import numpy as np
import pytest
from pytest import approx

from models.classifiers import ALGORITHMS
from models.spec import Limits
from tests.fitting import fit, mixed, notes

AUTO = {"algorithm": "auto", "validation": {}}


def simulated(rows, log_odds, seed, columns=3):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (columns, rows))
    return {f"x{j}": x[j] for j in range(columns)} | {"y": rng.logistic(size=rows) < log_odds(x)}


def tried(model):
    return {entry.algorithm for entry in model.account.leaderboard}


def test_a_straight_truth_keeps_plain_logistic_regression():
    models = [fit(simulated(500, lambda x: x[0] - x[1], seed), **AUTO) for seed in range(5)]
    assert sum(model.account.summary.estimator == "maximum_likelihood" for model in models) >= 4


@pytest.mark.parametrize("validation", [{}, {"holdout": 0.4}, None])
def test_a_curved_truth_goes_to_gam(validation):
    model = fit(simulated(1_500, lambda x: 2 * np.sin(2.5 * x[0]) + x[1], 0), algorithm="auto", validation=validation)
    first, *others = model.account.leaderboard
    assert model.algorithm == first.algorithm == "gam" and tried(model) == set(ALGORITHMS)
    assert [entry.log_loss for entry in others] == sorted(entry.log_loss for entry in others)
    assert model.account.validation is None if validation is None else model.account.validation.roc_auc > 0.8


def test_choosing_among_many_on_noise_flatters_the_leaderboard_but_not_validation():
    # Twenty tries at k: with so few rows, one of them does well by luck.
    options = {"algorithm": "knn", "params": {"k": list(range(5, 45, 2))}, "validation": {}}
    models = [fit(simulated(80, lambda x: 0, seed), **options) for seed in range(8)]
    flattery = [model.account.validation.log_loss - model.account.leaderboard[0].log_loss for model in models]
    assert min(flattery) > -1e-12 and np.mean(flattery) > 0.003
    assert np.mean([model.account.validation.log_loss for model in models]) > 0.685
    assert np.mean([model.account.validation.roc_auc for model in models]) == approx(0.5, abs=0.06)


def test_noise_gets_a_real_model_and_the_warning_that_it_is_no_use():
    model = fit(simulated(200, lambda x: 0, 1, columns=8), **AUTO)
    assert model.algorithm != "null" and "null" in tried(model) and "no_better_than_null" in notes(model)


def test_what_cannot_run_is_skipped():
    model = fit(mixed() | {"n": [2] * 240}, weights="n", **AUTO)
    assert "knn" in notes(model)["candidate_skipped"] and "knn" not in tried(model)


def test_gam_is_tried_however_many_the_levels():
    data = mixed(600) | {"store": [f"s{row % 30}" for row in range(600)]}
    model = fit(data, limits=Limits(max_terms=20), **AUTO)
    assert model.algorithm == "gam" and "max_terms" in notes(model)["candidate_skipped"].lower()


def test_when_gam_wins_its_rare_levels_are_its_own():
    data = simulated(900, lambda x: 3 * np.sin(2.5 * x[0]), 0, columns=1)
    model = fit(data | {"store": [f"s{row % 60}" for row in range(900)]}, **AUTO)
    assert model.algorithm == "gam" and len(model.encoding.features[1].levels) == 60
    assert "pooled_levels" not in notes(model)


def test_a_separated_fit_of_many_terms_points_to_auto_unless_auto_chose_it():
    data = simulated(300, lambda x: x[0], 0, columns=6) | {"rare": [1] * 2 + [0] * 298}
    data["y"][:2] = True
    assert notes(fit(data))["separation"].count("'auto'") == 1
    assert "'auto'" not in notes(fit(data, features=["x0", "rare"]))["separation"]
    assert "'auto'" not in notes(fit(data, **AUTO))["separation"]
