"""What the algorithms choose for themselves, that folds follow, and that no start changes an answer."""

import numpy as np
import pytest
from pytest import approx

from models.classifiers.logistic import separation, solve
from models.classifiers.logistic.starts import Start
from tests.fitting import figures, fit, notes, proba


def normal(rows, terms, classes=2, shift=0.5, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    centres = shift * rng.choice([-0.5, 0.5], size=(classes, terms)) if classes > 2 else shift * np.arange(2)[:, None]
    x = rng.normal(size=(rows, terms)) + centres[y]
    return {f"x{j}": column for j, column in enumerate(x.T)} | {"y": y}


def rare_events(events):
    """Forty branches of fifty rows; the first few branches have one event each."""
    rows = np.arange(2_000)
    return {"branch": [f"b{row % 40}" for row in rows], "y": (rows % 40 < 30) & (rows // 40 * 30 + rows % 40 < events)}


@pytest.mark.parametrize(("events", "estimator"), [(16, "ridge"), (119, "ridge"), (120, "firth")])
def test_separated_classes_take_ridge_under_three_events_a_coefficient(events, estimator):
    data = rare_events(events)
    model = fit(data)
    assert model.account.summary.estimator == estimator
    assert "separation" in notes(model)
    if estimator == "ridge":  # Its intercept is free, so it keeps the event rate.
        assert proba(model, data)[:, 1].mean() == approx(events / 2_000)


@pytest.mark.parametrize("data", [normal(10, 30), normal(60, 54), rare_events(16)], ids=["wide", "nearly", "rare"])
@pytest.mark.parametrize("algorithm", ["logistic", "lda", "qda", "naive_bayes", "knn"])
def test_a_models_own_params_give_the_same_model(algorithm, data):
    model = fit(data, algorithm=algorithm)
    again = fit(data, algorithm=algorithm, params=model.account.params)
    assert proba(again, data) == approx(proba(model, data))


@pytest.mark.parametrize(
    ("algorithm", "rows", "shrunk"), [("lda", 19, [True]), ("lda", 20, [False]), ("qda", 39, [False, True])]
)
def test_shrinkage_acts_from_under_two_rows_a_term(algorithm, rows, shrunk):
    model = fit(normal(rows, 10), algorithm=algorithm)
    assert [amount > 0 for amount in model.account.summary.shrinkage] == shrunk


@pytest.mark.parametrize(
    ("data", "options", "in_folds"),
    [
        (normal(44, 20, shift=0.1), {"algorithm": "lda"}, {"algorithm": "lda", "params": {"shrinkage": 0}}),
        (normal(44, 10), {"algorithm": "qda"}, {"algorithm": "qda", "params": {"shrinkage": 0}}),
        (normal(3_000, 45, shift=0.1), {}, {"params": {"penalty": "none"}}),
        (normal(900, 12, classes=5), {}, {"params": {"penalty": "none"}}),
        (rare_events(130), {}, {"params": {"penalty": "firth"}}),
    ],
    ids=["lda", "qda", "started", "classes", "firth"],
)
def test_a_fold_is_the_whole_fits_kind_of_model_on_its_own_rows(data, options, in_folds):
    """Left to itself a fold would shrink, or turn to ridge; and its start knows the held-out rows."""
    labels = np.asarray(data["y"], int)
    fold = (
        np.random.default_rng(1).permutation(len(labels)) % 4 if len(labels) > 50 else np.arange(len(labels)) // 2 % 4
    )
    validated = fit(data | {"fold": fold}, validation={"fold_column": "fold"}, **options).account.validation
    own = np.empty(len(labels))
    for number in range(4):
        held = np.flatnonzero(fold == number)
        model = fit({name: np.asarray(column)[fold != number] for name, column in data.items()}, **in_folds)
        own[held] = proba(model, data)[held, labels[held]]
    assert validated.log_loss == approx(-np.log(own).mean(), rel=1e-5)


@pytest.mark.parametrize("algorithm", ["naive_bayes", "qda"])
@pytest.mark.parametrize("events", [0, 1, 2, 3])
def test_a_rare_flag_leaves_ordinary_rows_alone(algorithm, events):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1_000)
    y = rng.random(1_000) < 1 / (1 + np.exp(1 - x))
    flag = np.zeros(1_000)
    flag[[*np.flatnonzero(y)[:events], *np.flatnonzero(~y)[: 3 - events]]] = 1
    ordinary = {"x": [-1, 0, 1], "flag": [0, 0, 0]}
    model = fit({"x": x, "flag": flag, "y": y}, algorithm=algorithm)
    assert proba(model, ordinary) == approx(proba(fit({"x": x, "y": y}, algorithm=algorithm), ordinary), abs=0.01)
    assert "'flag'" in notes(model)["zero_spread"]


@pytest.mark.parametrize("absent", ["a", "c"])
def test_a_level_that_one_class_lacks_does_not_hand_it_the_other_rows(absent):
    """The first level has no term of its own, so its absence is a direction without spread, not a column."""
    rng = np.random.default_rng(0)
    y = np.arange(2_000) % 2
    level = np.where(
        (y == 0) & (rng.random(2_000) < 0.04), absent, rng.choice(sorted({"a", "b", "c"} - {absent}), 2_000)
    )
    data = {"level": level, "y": y}
    assert proba(fit(data, algorithm="qda"), data)[:, 1].mean() == approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    "options",
    [{"params": {"penalty": penalty, "strength": 0.01}} for penalty in ("ridge", "lasso", "elastic_net")]
    + [{"algorithm": "lda", "params": {"shrinkage": 0.3}}],
    ids=str,
)
def test_a_penalty_keeps_dependent_columns_so_their_order_does_not_matter(options):
    data = normal(300, 3)
    data |= {"sum": data["x0"] + data["x1"], "copy": 2 * data["x2"]}
    forwards, backwards = fit(data, **options), fit(dict(reversed(data.items())), **options)
    assert "aliased" not in notes(forwards)
    assert proba(forwards, data) == approx(proba(backwards, data))


@pytest.mark.parametrize(("penalty", "l1_ratio"), [("ridge", 0), ("lasso", 1), ("elastic_net", 0.2)])
@pytest.mark.parametrize(("rows", "terms"), [(200, 4), (300, 130), (40_000, 25)], ids=["small", "large", "sampled"])
def test_a_penalised_fit_meets_the_conditions_for_an_optimum(penalty, l1_ratio, rows, terms):
    data = normal(rows, terms, shift=0.1)
    params = {"penalty": penalty, "strength": 0.02} | ({"l1_ratio": l1_ratio} if penalty == "elastic_net" else {})
    model = fit(data, params=params)
    x = np.column_stack([data[f"x{j}"] for j in range(terms)])
    slopes = np.array(figures(model, "estimate")[1:]) * x.std(axis=0)
    pull = (x / x.std(axis=0)).T @ (data["y"] - proba(model, data)[:, 1]) / rows - 0.02 * (1 - l1_ratio) * slopes
    assert pull[slopes != 0] == approx(0.02 * l1_ratio * np.sign(slopes[slopes != 0]), abs=1e-7)
    assert np.abs(pull).max() <= 0.02 * l1_ratio + 1e-7


@pytest.mark.parametrize(
    ("laplace", "share"), [(0.5, (3.5 / 5) / (3.5 / 5 + 1.5 / 5)), (3, (6 / 10) / (6 / 10 + 4 / 10))]
)
def test_laplace_is_added_to_every_cell(laplace, share):
    data = {"c": list("uuuvuvvv"), "y": [1] * 4 + [0] * 4}
    model = fit(data, algorithm="naive_bayes", params={"laplace": laplace})
    assert proba(model, {"c": ["u"]})[0, 1] == approx(share)


def test_reference_names_the_level_that_the_others_are_set_against():
    data = {"c": list("aaaabbbbcccc"), "y": [1, 0, 0, 0, 1, 1, 0, 0, 1, 1, 1, 0]}
    model = fit(data, reference={"c": "b"})
    assert figures(model, "term") == ["(Intercept)", "c[a]", "c[c]"]
    assert figures(model, "estimate") == approx([0, -np.log(3), np.log(3)], abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_rare_levels_and_a_redundant_column_fit_in_any_order_of_the_rows(seed):
    rng = np.random.default_rng(0)
    x, level = rng.integers(10, size=18_000), np.append(rng.integers(3, size=17_800), 3 + rng.integers(40, size=200))
    y = rng.random(18_000) < 1 / (1 + np.exp(3 - 0.6 * x))
    order = np.random.default_rng(seed).permutation(18_000)
    model = fit({"x": x[order], "twice": 2 * x[order], "level": [f"l{code}" for code in level[order]], "y": y[order]})
    assert model.account.summary.estimator == "firth"
    assert figures(model, "estimate")[1] == approx(0.6, abs=0.03)


@pytest.mark.parametrize("penalty", ["auto", "firth"])
@pytest.mark.parametrize("size", [30.0, 1e4])
def test_a_wild_start_costs_only_time(penalty, size, monkeypatch):
    data = normal(2_000, 3)
    expected = figures(fit(data, params={"penalty": penalty}), "estimate")
    monkeypatch.setattr(solve, "helpful_sample", lambda design: design.sample(500))
    monkeypatch.setattr(solve, "from_sample", lambda problem, sample: Start(np.full((1, 4), size)))
    assert figures(fit(data, params={"penalty": penalty}), "estimate") == approx(expected, rel=1e-6)


def test_a_large_fit_that_a_combination_separates_needs_no_linear_program(monkeypatch):
    data = normal(4_000, 110, shift=0.1)
    data["x1"] = data["x0"] + (np.arange(4_000) < 20) * data["y"]
    monkeypatch.setattr(separation, "joint_causes", None)
    message = notes(fit(data))["separation"]
    assert "'x0'" in message and "'x1'" in message and "'x2'" not in message
