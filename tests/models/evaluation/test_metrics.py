"""The figures, against their definitions."""

import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

from models.blocks.outcomes import Outcomes
from models.errors import InvalidInputError
from models.evaluation.metrics import evaluate
from models.evaluation.scored import Scored
from models.insight.assess import assess_predictions, assess_scores, assess_stored, with_threshold
from models.spec import ThresholdRule
from tests.fitting import fit, mixed, notes

ROWS = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 10).map(lambda n: n / 10)), min_size=2, max_size=40)


def of_scores(labels, scores, threshold=None, positive=None):
    return assess_scores(list(labels), list(scores), positive, threshold, 1_000).plain()


def test_rates_of_a_confusion_table():
    metrics = assess_predictions([0] * 100 + [1] * 100, [0] * 60 + [1] * 40 + [0] * 30 + [1] * 70, None, 1_000).plain()
    expected = {
        "accuracy": 0.65,
        "precision": 70 / 110,
        "recall": 0.7,
        "specificity": 0.6,
        "false_positive_rate": 0.4,
        "negative_predictive_value": 60 / 90,
        "f1": 140 / 210,
        "kappa": 0.3,
        "mcc": (70 * 60 - 40 * 30) / math.sqrt(110 * 100 * 100 * 90),
        "roc_auc": None,
    }
    assert metrics["confusion_matrix"] == [[60, 40], [30, 70]]
    assert {name: metrics[name] for name in expected} == approx(expected)


def test_three_classes_are_averaged_and_brier_is_summed():
    probabilities = np.array([[0.5, 0.5, 0], [0.2, 0.7, 0.1], [0.6, 0.1, 0.3]]).T
    metrics = evaluate(Scored(["a", "b", "c"], Outcomes(np.arange(3)), probabilities), None, None).plain()
    assert metrics["confusion_matrix"] == [[1, 0, 0], [0, 1, 0], [1, 0, 0]]
    assert metrics["recall"] == approx(2 / 3)
    assert metrics["roc_auc"] == approx((0.5 + 1 + 1) / 3)
    assert metrics["brier"] == approx((0.5 + 0.14 + 0.86) / 3)
    assert metrics["log_loss"] == approx(-math.log(0.5 * 0.7 * 0.3) / 3)


@given(ROWS)
def test_auc_is_the_share_of_pairs_in_the_right_order(rows):
    positives, negatives = ([score for label, score in rows if label == side] for side in (1, 0))
    assume(positives and negatives)
    metrics = of_scores(*zip(*rows, strict=True))
    assert metrics["roc_auc"] == approx(np.mean([(p > n) + (p == n) / 2 for p in positives for n in negatives]))
    precisions = [np.mean([label for label, score in rows if score >= cut]) for cut in positives]
    assert metrics["average_precision"] == approx(np.mean(precisions))


@given(ROWS)
def test_a_rule_picks_the_highest_of_the_best_thresholds(rows):
    labels, scores = zip(*rows, strict=True)
    assume(len(set(labels)) == 2)
    tried = [of_scores(labels, scores, cut) for cut in sorted(set(scores), reverse=True)]
    merits = [
        ({"maximize": "f1"}, lambda m: m["f1"]),
        ({"maximize": "accuracy"}, lambda m: m["accuracy"]),
        ({"maximize": "youden"}, lambda m: m["recall"] + m["specificity"]),
        ({"min_recall": 0.6}, lambda m: m["recall"] >= 0.6),
        (
            {"costs": {"false_positive": 1, "false_negative": 3}},
            lambda m: -np.vdot(m["confusion_matrix"], [0, 1, 3, 0]),
        ),
    ]
    for rule, merit in merits:
        best = max(tried, key=lambda metrics: round(float(merit(metrics)), 9))
        assert of_scores(labels, scores, ThresholdRule.parse(rule))["threshold"] == best["threshold"]


def test_least_precision_takes_the_lowest_threshold_or_says_what_is_possible():
    rule = ThresholdRule(min_precision=0.7)
    assert of_scores([0, 1, 0, 1, 1], [0.1, 0.3, 0.5, 0.7, 0.9], rule)["threshold"] == 0.3
    with pytest.raises(InvalidInputError, match=r"best is 0\.5"):
        of_scores([1, 0], [0.2, 0.8], rule)


def test_ties_are_relative():
    assert of_scores([0, 1], [0.3, 0.1 + 0.2])["roc_auc"] == 0.5
    assert of_scores([0, 1], [1e-20, 2e-20])["roc_auc"] == 1


def test_one_class_leaves_the_undefined_null():
    metrics = of_scores([0, 0], [0.2, 0.9])
    assert metrics["confusion_matrix"] == [[1, 1], [0, 0]]
    assert (metrics["roc_auc"], metrics["recall"], metrics["curves"]["roc"]) == (None, None, None)


def test_curves_are_thinned_and_keep_their_ends():
    rng = np.random.default_rng(0)
    scores = rng.random(20_000)
    metrics = of_scores((rng.random(20_000) < scores).tolist(), scores.tolist())
    roc, calibration = metrics["curves"]["roc"], metrics["curves"]["calibration"]
    assert len(roc["threshold"]) <= 500
    assert np.trapezoid(roc["true_positive_rate"], roc["false_positive_rate"]) == approx(metrics["roc_auc"], abs=1e-3)
    assert calibration["observed"] == approx(calibration["predicted"], abs=0.04)
    assert sum(calibration["rows"]) == 20_000


def test_stored_validation_moves_with_the_threshold_and_the_positive_class():
    model = fit(mixed(), validation={})
    for positive, threshold in (("c1", 0.2), ("c0", 0.7)):
        retrained = fit(mixed(), validation={}, positive=positive, threshold=threshold).description.plain()[
            "validation"
        ]
        moved = assess_stored(model, positive, threshold).plain()
        assert moved["confusion_matrix"] == retrained["confusion_matrix"]
        assert moved["average_precision"] == approx(retrained["average_precision"])
        assert moved["roc_auc"] == approx(retrained["roc_auc"])


def test_a_new_threshold_gives_what_training_with_it_would():
    model = fit(mixed(), validation={}, positive="c1", threshold=1)
    assert "flags_nobody" in notes(model)
    for cut in (0.3, {"flag_share": 0.05}):
        retrained = fit(mixed(), validation={}, positive="c1", threshold=cut)
        moved = with_threshold(model, ThresholdRule.parse(cut) if isinstance(cut, dict) else cut)
        assert (moved.threshold, moved.account.request) == (retrained.threshold, retrained.account.request)
        assert moved.account.validation.confusion_matrix == retrained.account.validation.confusion_matrix
        assert notes(moved) == notes(retrained)
    assert "only 12 flagged" in notes(moved)["few_flagged"]


def test_without_validation_a_threshold_can_only_be_a_number():
    assert with_threshold(fit(mixed()), 0.2).threshold == 0.2
    with pytest.raises(InvalidInputError, match="validation scores"):
        with_threshold(fit(mixed()), ThresholdRule(min_recall=0.9))


def test_a_share_to_flag_is_never_exceeded():
    labels, scores = [0, 1, 0, 1, 1], [0.1, 0.3, 0.7, 0.7, 0.9]
    chosen = [of_scores(labels, scores, ThresholdRule(flag_share=share))["threshold"] for share in (0.2, 0.5, 0.6, 1)]
    assert chosen == [0.9, 0.9, 0.7, 0.1]
    with pytest.raises(InvalidInputError, match=r"highest score alone has 0\.2"):
        of_scores(labels, scores, ThresholdRule(flag_share=0.1))


def test_gains_share_the_events_of_tied_rows():
    # Four rows at 0.9 hold three events, and sixteen at 0.1 hold one.
    gains = of_scores([1, 1, 1, 0, 1] + [0] * 15, [0.9] * 4 + [0.1] * 16)["gains"]
    assert [group["rows"] for group in gains] == [2] * 10
    assert [group["events"] for group in gains] == approx([1.5] * 2 + [0.125] * 8)
    assert (gains[0]["lift"], gains[1]["captured"], gains[-1]["captured"]) == approx((3.75, 0.75, 1))


def test_calibration_bins_hold_equal_rows_however_rare_the_event():
    scores = np.random.default_rng(0).beta(1, 100, 1_000)
    calibration = of_scores([0] * 999 + [1], scores.tolist())["curves"]["calibration"]
    assert calibration["rows"] == [100] * 10
    assert calibration["predicted"] == approx(np.sort(scores).reshape(10, 100).mean(axis=1))


def test_a_class_that_is_never_predicted_lowers_macro_precision():
    metrics = assess_predictions(list("aaaaaaaabc"), ["a"] * 10, None, 1_000)
    assert (metrics.precision, metrics.per_class[1].precision) == (approx(0.8 / 3), None)
