"""Two models on the same rows, and rows with weights."""

import numpy as np
import pytest
from pytest import approx

from models.blocks.outcomes import Outcomes
from models.errors import InvalidInputError
from models.evaluation.auc import Auc
from models.evaluation.comparison import compare
from models.evaluation.metrics import evaluate
from models.evaluation.scored import Scored
from models.insight.assess import assess_model
from models.insight.weighing import Weighing
from tests.fitting import dataset, fit, mixed, table, take


def assess(model, data, invalid="error", **options):
    return assess_model(model, table(data), None, invalid, None, None, **options)


def scored(scores, outcomes, **options):
    return Scored([0, 1], outcomes, np.array([1 - scores, scores]), **options)


def test_the_paired_tests_are_rs():
    # R 4.2.2: pROC::roc.test(method = "delong"), t.test(paired = TRUE) and ks.test, on glm's scores for Pima.te.
    larger, smaller = (fit(dataset("MASS", "Pima.tr"), "type", features=f) for f in (["glu", "bmi", "ped"], ["glu"]))
    metrics = assess(larger, dataset("MASS", "Pima.te"), against=smaller)
    expected = {
        "roc_auc_difference": 0.051795778994,
        "roc_auc_p_value": 0.001974016206,
        "log_loss_difference": -0.035292554315,
        "log_loss_p_value": 0.068190104410,
    }
    assert metrics.comparison.plain() == approx(expected, rel=1e-5)
    assert metrics.ks == approx(0.600032912330)


def test_a_model_does_not_differ_from_itself():
    model = fit(mixed(classes=3))
    comparison = assess(model, mixed(classes=3, seed=1), against=model).comparison
    assert (comparison.roc_auc_difference, comparison.log_loss_p_value, comparison.roc_auc_p_value) == (0, 1, None)


def test_only_rows_that_both_models_can_score_are_compared():
    ours, theirs = fit(mixed(), features=["a"]), fit(mixed(), features=["colour"])
    data = mixed(seed=1)
    data["colour"][0] = "mauve"
    metrics = assess(ours, data, "null", against=theirs)
    assert (metrics.rows, metrics.skipped_rows, metrics.problems[0]["column"]) == (239, 1, "colour")
    assert metrics.comparison == assess(ours, take(data, range(1, 240)), against=theirs).comparison


def test_models_of_other_classes_are_not_compared():
    with pytest.raises(InvalidInputError, match="same classes"):
        assess(fit(mixed()), mixed(), against=fit(mixed(classes=3)))


def test_a_count_is_so_many_rows_in_every_figure():
    counts = np.random.default_rng(0).integers(4, size=240)
    data = mixed(seed=1) | {"n": counts.tolist()}
    model, other = fit(data, weights="n"), fit(mixed(), features=["a"])
    once_each = Weighing.of(model).by(None, sampled=False)
    counted = assess(model, data, against=other)
    repeated = assess(model, take(data, np.repeat(np.arange(240), counts)), against=other, weighing=once_each)
    assert counted.confusion_matrix == repeated.confusion_matrix
    assert counted.comparison.plain() == approx(repeated.comparison.plain())
    for name in ("rows", "roc_auc", "roc_auc_ci", "log_loss", "brier", "ks", "average_precision"):
        assert getattr(counted, name) == approx(getattr(repeated, name))
    assert assess(model, data, weighing=once_each).rows == assess(model, mixed()).rows == 240
    with pytest.raises(InvalidInputError, match="'m'"):
        assess(model, data, weighing=once_each.by("m", sampled=False))


def test_validated_auc_pairs_only_rows_of_one_fold():
    # The first fold has one pair in order of two, and the second its only pair; pooled, it would be 3 of 6.
    outcomes, scores = Outcomes(np.array([1, 0, 0, 1, 0])), np.array([0.2, 0.1, 0.3, 0.6, 0.5])
    assert Auc(scored(scores, outcomes, folds=(slice(0, 3), slice(3, 5))), 1).area == approx(2 / 3)
    alone = evaluate(scored(scores, outcomes, folds=tuple(slice(row, row + 1) for row in range(5))), 1, None)
    assert (alone.roc_auc, alone.roc_auc_ci) == (None, None)


@pytest.mark.parametrize("design", ["independent", "folds", "clusters", "sampling weights"])
def test_intervals_cover_and_equal_models_seldom_differ(design):
    rng, truth = np.random.default_rng(0), 0.7602  # Φ(1 / √2): normal scores whose means are 1 apart.
    covered, alarms = [], []
    for _ in range(300):
        repeats = 4 if design == "clusters" else 1
        labels = np.repeat(np.arange(200) % 2, repeats)
        first, second = (1 / (1 + np.exp(-labels - np.repeat(rng.normal(size=200), repeats))) for _ in range(2))
        outcomes = {
            "clusters": Outcomes(labels, clusters=np.arange(len(labels)) // repeats),
            "sampling weights": Outcomes(labels, rng.exponential(size=len(labels)), sampled=True),
        }.get(design, Outcomes(labels))
        options = {"folds": tuple(slice(row, row + 40) for row in range(0, 200, 40))} if design == "folds" else {}
        ours, theirs = scored(first, outcomes, **options), scored(second, outcomes, **options)
        low, high = Auc(ours, 1).interval()
        comparison = compare(ours, theirs, 1)
        covered.append(low < truth < high)
        alarms.append([comparison.roc_auc_p_value < 0.05, comparison.log_loss_p_value < 0.05])
    assert np.mean(covered) == approx(0.95, abs=0.04)
    assert np.mean(alarms, axis=0) == approx(0.05, abs=0.04)
