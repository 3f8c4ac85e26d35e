"""Folds, tuning and `auto`: nothing learnt from a row may help to score it."""

import numpy as np
import pytest
from pytest import approx

from models.errors import InvalidInputError
from models.validation.dealing import Dealer
from tests.fitting import ALGORITHMS, fit, frame, mixed, notes, take


def noise(rows, terms, seed):
    rng = np.random.default_rng(seed)
    return {f"x{j}": rng.normal(size=rows) for j in range(terms)} | {"y": rng.permutation(rows) % 2}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "auto"},
        {"algorithm": "knn", "params": {"k": [1, 3, 5, 9, 15]}},
        {"params": {"penalty": "lasso"}},
    ],
)
def test_random_labels_validate_near_chance(options):
    # One cross-validated area has a standard error of about 0.07, so the mean of twelve has one of 0.02.
    areas = [fit(noise(120, 6, seed), validation={}, **options).account.validation.roc_auc for seed in range(12)]
    assert np.mean(areas) == approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    "options",
    [*({"algorithm": name} for name in ALGORITHMS), {"params": {"penalty": "firth"}}, {"params": {"penalty": "ridge"}}],
)
@pytest.mark.parametrize("oddity", ["a lone level", "no gaps", "a far outlier"])
def test_validation_equals_training_afresh_without_each_fold(options, oddity):
    data = mixed(200) | {"fold": [row % 4 for row in range(200)]}
    if oddity == "no gaps":
        del data["b"]
    elif oddity == "a far outlier":
        data["a"][0] = 1e6 if data["y"][0] == "c1" else -1e6
    elif options != {"algorithm": "logistic"}:  # There, a lone level would make every fold Firth's.
        data["colour"][0] = "unique"
    options = options | {"validation": {"fold_column": "fold"}}
    losses = []
    for fold in range(4):
        model = fit(take(data, [row for row in range(200) if row % 4 != fold]), **options)
        held = take(data, range(fold, 200, 4))
        own = model.probabilities(frame(model, held, "fill"))[[int(label[1]) for label in held["y"]], range(50)]
        losses += list(-np.log(np.maximum(own, 1e-15)))
    assert fit(data, **options).account.validation.log_loss == approx(np.mean(losses), rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_folds_share_out_each_class_and_keep_groups_whole(seed):
    rng = np.random.default_rng(seed)
    labels, groups = rng.choice(3, 200, p=[0.8, 0.15, 0.05]), rng.integers(30, size=200)
    fold = Dealer(seed=seed).rows(labels)
    assert np.ptp([np.bincount(labels[fold == number], minlength=3) for number in range(5)], axis=0).max() <= 1
    for dealer in (Dealer(seed=seed), Dealer(holdout=0.3, seed=seed)):
        fold = dealer.groups(labels, groups, None)
        assert len(set(zip(groups, fold, strict=True))) == len(set(groups)) and len(set(fold)) > 1


def test_groups_stop_copies_from_flattering_a_model():
    data = take(noise(100, 3, 0) | {"person": np.arange(100)}, np.repeat(np.arange(100), 4))
    data = {name: np.array(column) for name, column in data.items()}
    data["x0"] += np.random.default_rng(1).normal(0, 0.01, 400)
    options = {"algorithm": "knn", "params": {"k": 1}, "exclude": ["person"]}
    assert fit(data, validation={}, **options).account.validation.accuracy > 0.95
    assert fit(data, validation={"group_by": "person"}, **options).account.validation.accuracy < 0.65


def test_an_ordered_holdout_takes_the_last_rows_and_keeps_ties_together():
    days = [f"2026-01-{1 + row % 8:02}" for row in range(240)]
    model = fit(mixed() | {"day": days}, validation={"holdout": 0.2, "order_by": "day"})
    assert model.account.validation.rows == 60
    assert (model.account.rows, model.encoding.names) == (240, ["a", "b", "colour"])
    assert model.account.validation.method.endswith("25% of rows by 'day', from 2026-01-07")
    with pytest.raises(InvalidInputError, match="date_order"):
        fit(mixed() | {"day": [f"{1 + row % 12}/2/2026" for row in range(240)]}, validation={"order_by": "day"})


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2024-01-01T23:00:00+09:00", "2024-01-01T15:00:00Z"),
        ("12/31/2023", "1/2/2024"),
        ("2023-12", "2024-01"),
        ("2023 Q4", "2024 Q1"),
    ],
)
def test_an_ordered_holdout_compares_instants(earlier, later):
    model = fit(mixed() | {"at": [later] * 48 + [earlier] * 192}, validation={"order_by": "at"})
    assert model.account.validation.rows == 48


def test_above_100_000_rows_one_fifth_is_held_out():
    assert fit(noise(100_010, 1, 0), validation={}).account.validation.rows == 20_002


def test_a_fold_that_lacks_a_class_gives_it_no_probability():
    data = mixed(classes=3)
    data["fold"] = [0 if label == "c2" else row % 3 for row, label in enumerate(data["y"])]
    matrix = fit(data, validation={"fold_column": "fold"}).account.validation.confusion_matrix
    assert matrix[2][2] == 0 and sum(matrix[2]) == data["y"].count("c2")


@pytest.mark.parametrize("algorithm", ["logistic", "auto"])
def test_too_few_rows_train_with_a_note(algorithm):
    model = fit({"x": [1, 2, 3, 4, 9], "y": list("aaaab")}, validation={}, algorithm=algorithm)
    assert model.account.validation is None
    assert "'b' has only 1" in notes(model)["validation_skipped"]


def test_a_rule_is_met_on_the_validation_scores_and_needs_them():
    rule = {"threshold": {"min_recall": 0.9}, "positive": "c0"}
    model = fit(mixed(), validation={}, **rule)
    assert 0.9 <= model.account.validation.recall < 0.92
    assert model.threshold == model.account.validation.threshold
    with pytest.raises(InvalidInputError, match="validation"):
        fit(mixed(), **rule)
    with pytest.raises(InvalidInputError, match="positive"):
        fit(mixed(), validation={}, threshold={"min_recall": 0.9})


@pytest.mark.parametrize("algorithm", ["logistic", "lda", "qda", "naive_bayes", "knn"])
@pytest.mark.parametrize(("holdout", "early_gaps"), [(0.7, False), (0.2, True)])
def test_held_out_rows_of_another_size_cost_a_fold_no_digits(algorithm, holdout, early_gaps):
    """They hold most of the column's values, so the median of all rows is among them."""
    data, cut = noise(300, 1, 0) | {"day": list(range(300)), "y": [0, 1] * 150}, round(300 * (1 - holdout))
    tiny = 1e-9 * (np.random.default_rng(0).normal(size=cut) + data["y"][:cut])
    early = [None if early_gaps and row >= 30 else value for row, value in enumerate(tiny.tolist())]
    data["dose"] = early + [1e9] * (300 - cut)
    options = {"algorithm": algorithm, "exclude": ["day"]}
    model, held = fit(take(data, range(cut)), **options), take(data, range(cut, 300))
    own = model.probabilities(frame(model, held))[held["y"], range(300 - cut)]
    validated = fit(data, validation={"holdout": holdout, "order_by": "day"}, **options).account.validation
    assert validated.log_loss == approx(-np.log(np.maximum(own, 1e-15)).mean(), rel=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_held_out_number_whose_square_overflows_is_still_scored(algorithm):
    data = mixed()
    data["a"][0] = 1e250
    validation = fit(data, algorithm=algorithm, validation={}).account.validation
    assert validation.rows == 240 and np.isfinite(validation.log_loss)
