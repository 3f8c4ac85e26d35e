"""Separation, dependent terms, singular covariances, and the short cuts taken on many rows."""

import contextlib
import itertools

import numpy as np
import pytest
import scipy.optimize
from pytest import approx

from models.errors import FitError
from tests.fitting import dataset, figures, fit, notes, proba


def columns(x, y):
    return {f"x{j}": column for j, column in enumerate(x.T)} | {"y": y}


def overlap(x, y):
    """Stiemke's lemma, which is the dual of the product's test: positive weights make the signed rows cancel."""
    classes, design = np.eye(y.max() + 1), np.column_stack([np.ones(len(x)), x])
    signed = [
        np.kron(classes[own] - classes[other], row)
        for row, own in zip(design, y, strict=True)
        for other in range(len(classes))
        if other != own
    ]
    zeros = np.zeros(len(signed[0]))
    return scipy.optimize.linprog(
        np.zeros(len(signed)), A_eq=np.transpose(signed), b_eq=zeros, bounds=(1, None)
    ).success


def newton(x, y):
    """The textbook's iteration, on all rows at every step."""
    design, beta = np.column_stack([np.ones(len(x)), x]), np.zeros(x.shape[1] + 1)
    for _ in range(30):
        p = 1 / (1 + np.exp(-design @ beta))
        information = design.T * (p * (1 - p)) @ design
        beta += np.linalg.solve(information, design.T @ (y - p))
    return beta, np.sqrt(np.diag(np.linalg.inv(information)))


@pytest.mark.parametrize("classes", [2, 3])
def test_firth_is_chosen_exactly_when_classes_are_separated(classes):
    found = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        x = rng.integers(-2, 3, size=(10 * classes, 3)).astype(float)
        y = (1.2 * x @ rng.normal(size=(3, classes)) + rng.gumbel(size=(len(x), classes))).argmax(axis=1)
        if len(set(y)) == classes:
            found.append(overlap(x, y))
            estimator = fit(columns(x, y)).account.summary.estimator
            assert estimator == ("maximum_likelihood" if found[-1] else "firth"), seed
    assert 10 < sum(found) < len(found) - 10


def test_firth_adds_a_half_to_each_cell_of_a_saturated_table():
    data = {"x": [0] * 4 + [1] * 4, "y": ["no"] * 4 + ["yes"] * 4}
    assert proba(fit(data), {"x": [0, 1]})[:, 1] == approx([0.5 / 5, 4.5 / 5])


def test_separation_names_the_first_level_too():
    data = {"town": ["Aix"] * 3 + ["Bath"] * 4 + ["Cork"] * 4, "y": [0, 0, 0, 0, 1, 0, 1, 1, 0, 1, 1]}
    assert "town[Aix]" in notes(fit(data))["separation"]
    with pytest.raises(FitError, match=r"separated.*town\[Aix\].*penalty"):
        fit(data, params={"penalty": "none"})


def test_separation_by_a_combination_names_only_its_columns():
    x = np.random.default_rng(0).normal(size=(3_000, 4))
    message = notes(fit(columns(x, x[:, 0] + x[:, 2] > 0)))["separation"]
    assert "'x0'" in message and "'x2'" in message


def test_one_overlapping_pair_among_many_rows_is_not_separation():
    x = np.linspace(-1, 1, 20_000)
    y = x > 0
    y[[9_999, 10_000]] = True, False
    assert fit({"x": x, "y": y}).account.summary.estimator == "maximum_likelihood"


def test_a_far_outlier_is_not_separation():
    x = np.append([0, 0, 0, 0, 1, 1, 1, 1], 1e9)
    model = fit({"x": x, "y": [0, 0, 0, 1, 0, 1, 1, 1, 1]})
    assert figures(model, "estimate") == approx([np.log(1 / 3), np.log(9)])


@pytest.mark.parametrize("kind", ["plain", "sorted", "rare level", "rare class"])
def test_many_rows_give_the_textbook_answer(kind):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(60_000, 3)) + 5
    y = rng.random(len(x)) < 1 / (1 + np.exp(x[:, 1] - x[:, 0] + 6 * (kind == "rare class")))
    if kind == "rare level":
        x[:, 2] = 0
        x[[*np.flatnonzero(y)[:3], np.flatnonzero(~y)[0]], 2] = 1
    order = np.lexsort((x[:, 0], y)) if kind == "sorted" else slice(None)
    model = fit(columns(x[order], y[order]))
    estimates, errors = newton(x, y)
    assert figures(model, "estimate") == approx(estimates, rel=1e-7)
    assert figures(model, "std_error") == approx(errors, rel=1e-6)


@pytest.mark.parametrize("algorithm", ["logistic", "lda", "qda"])
def test_constant_and_dependent_terms_are_left_out(algorithm):
    rng = np.random.default_rng(4)
    a, b = rng.normal(size=(2, 200))
    base = {"a": a + 1e9, "b": b, "y": a + rng.normal(size=200) > 0}
    more = base | {"flat": [0.3, 0.1 + 0.2] * 100, "sum": a + 3 * b}
    model = fit(more, algorithm=algorithm)
    assert "'flat', 'sum'" in notes(model)["aliased"]
    assert proba(model, more) == approx(proba(fit(base, algorithm=algorithm), base))


@pytest.mark.parametrize("algorithm", ["logistic", "lda", "qda"])
def test_raw_powers_of_a_year_span_the_same_curves_as_centred_ones(algorithm):
    rng = np.random.default_rng(5)
    offset = rng.integers(-10, 11, size=400)
    y = rng.random(400) < 1 / (1 + np.exp(-np.sin(offset / 3)))
    raw, centred = ({"year": offset + origin, "y": y} for origin in (2_000, 0))
    model = fit(raw, algorithm=algorithm, degree=3)
    assert not notes(model).keys() & {"aliased", "shrinkage"}
    assert proba(model, raw) == approx(proba(fit(centred, algorithm=algorithm, degree=3), centred), rel=1e-5)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_more_terms_than_rows_meets_the_conditions_for_an_optimum(penalty):
    rng = np.random.default_rng(6)
    x = rng.normal(size=(40, 150))
    y = x[:, 0] + x[:, 1] > 0
    data = columns(x, y)
    model = fit(data, params={"penalty": penalty, "strength": 0.03})
    slopes = np.array(figures(model, "estimate")[1:]) * x.std(axis=0)
    pull = ((x - x.mean(axis=0)) / x.std(axis=0)).T @ (y - proba(model, data)[:, 1]) / 40
    if penalty == "ridge":
        assert pull == approx(0.03 * slopes, abs=1e-8)
    else:
        assert pull[slopes != 0] == approx(0.03 * np.sign(slopes[slopes != 0]), abs=1e-8)
        assert np.abs(pull).max() <= 0.03 + 1e-8


def test_no_more_rows_than_terms_is_ridge_by_default_and_otherwise_refused():
    data = columns(np.random.default_rng(7).normal(size=(10, 9)), np.arange(10) % 2)
    model = fit(data)
    assert model.account.summary.estimator == "ridge"
    assert model.account.params["strength"] > 0
    assert "shrinkage" in notes(fit(data, algorithm="lda"))
    with pytest.raises(FitError, match="ridge"):
        fit(data, params={"penalty": "none"})


@pytest.mark.parametrize("algorithm", ["qda", "naive_bayes"])
def test_a_feature_that_is_constant_within_a_class_still_predicts_it(algorithm):
    data = {"x": [0.1] * 4 + [3, 4, 5, 6], "y": ["flat"] * 4 + ["wide"] * 4}
    assert proba(fit(data, algorithm=algorithm), {"x": [0.1, 5]}).argmax(axis=1).tolist() == [0, 1]


def test_a_singular_class_without_shrinkage_is_named():
    data = {"x": [0.1] * 4 + [3, 4, 5, 6], "y": ["flat"] * 4 + ["wide"] * 4}
    with pytest.raises(FitError, match=r"'flat'.*'x' never varies"):
        fit(data, algorithm="qda", params={"shrinkage": 0})


def test_full_shrinkage_is_the_nearest_standardised_mean():
    rng = np.random.default_rng(8)
    y = np.arange(60) % 2
    x = rng.normal(size=(60, 2)) * [1, 50] + y[:, None]
    z = x / x.std(axis=0, ddof=1)
    near, far = (np.square(z - z[y == k].mean(axis=0)).sum(axis=1) for k in (1, 0))
    model = fit(columns(x, y), algorithm="lda", params={"shrinkage": 1})
    assert proba(model, columns(x, y))[:, 1] == approx(1 / (1 + np.exp((near - far) / 2)))


def test_a_tight_class_far_from_the_rest_keeps_its_spread():
    tight, wide = 1e6 + 1e-3 * np.array([-1, 0, 1]), np.array([-2.0, -1, 0, 1, 2])
    model = fit({"x": np.append(tight, wide), "y": [1] * 3 + [0] * 5}, algorithm="qda")
    assert np.ravel(model.account.summary.standard_deviations) == approx([2.5**0.5, 1e-3])


@pytest.mark.parametrize("terms", [1, 3, 12, 40])
@pytest.mark.parametrize("kind", ["smooth", "grid", "outlier", "clusters"])
def test_knn_agrees_with_measuring_every_distance(terms, kind):
    rng = np.random.default_rng(terms)
    x = rng.integers(3, size=(2_100, terms)) * 0.1 if kind == "grid" else rng.normal(size=(2_100, terms))
    x[::700] *= 1e12 if kind == "outlier" else 1
    x[::2] += 1e5 * (kind == "clusters")
    stored, queries, y = x[:2_000], x[1_950:], rng.integers(3, size=2_000)
    distances = np.linalg.norm(queries[:, None] - stored, axis=2)
    for k in (1, 7, 600):
        near = distances <= np.sort(distances, axis=1)[:, [k - 1]] * (1 + 1e-9)
        expected = near @ np.eye(3)[y] / near.sum(axis=1, keepdims=True)
        model = fit(columns(stored, y), algorithm="knn", params={"k": k, "standardize": False})
        assert proba(model, columns(queries, y[:150])) == approx(expected)
        assert proba(model, columns(queries[:2], y[:2])) == approx(expected[:2])


@pytest.mark.parametrize(
    ("package", "name", "target"),
    [
        ("openintro", "nba_players_19", "position"),
        ("mosaicData", "Births2015", "wday"),
        ("ISLR", "Caravan", "Purchase"),
    ],
)
def test_firth_converges_with_rare_levels_rare_classes_and_nearly_dependent_terms(package, name, target):
    model = fit(dataset(package, name), target, params={"penalty": "firth"})
    assert model.account.summary.estimator == "firth"
    assert model.account.summary.deviance < model.account.summary.null_deviance


def test_awkward_tables_always_converge():
    """Heavy tails, rare indicators and rare classes; the exact test still agrees with its dual."""
    for seed in range(80):
        rng = np.random.default_rng(seed)
        rows, classes = rng.choice([20, 120]), rng.choice([2, 4, 6])
        x = np.column_stack([rng.lognormal(0, 2.5, rows), rng.random(rows) < 0.07, rng.standard_cauchy(rows)])
        scores = 3 * np.tanh(x) @ rng.normal(size=(3, classes)) + rng.gumbel(size=(rows, classes))
        y = np.unique(scores.argmax(axis=1), return_inverse=True)[1]
        if y.max():
            default = fit(columns(x, y)).description.plain()["summary"]
            assert (default["estimator"] == "maximum_likelihood") == overlap(x, y), seed
            weak = fit(columns(x, y), params={"penalty": "lasso", "strength": 1e-4}).description.plain()["summary"]
            assert weak["deviance"] <= weak["null_deviance"]


def test_firth_converges_on_many_rows_whose_classes_were_cut_from_the_features():
    """Nearly every row is certain, so the information rests on the few at the cuts."""
    x = np.random.default_rng(1).normal(size=(30_000, 12))
    y = np.digitize(x[:, 0] + x[:, 1], [-1, 0, 1])
    model = fit(columns(x, y))
    assert model.account.summary.estimator == "firth" and model.account.summary.iterations < 120
    assert (proba(model, columns(x, y)).argmax(axis=1) == y).mean() > 0.999


def test_firth_is_not_thrown_by_rare_levels_of_a_rare_class():
    """In a saturated table Firth's estimate adds a half to each cell."""
    level = np.repeat(np.arange(60), 150)
    model = fit({"level": [f"l{code}" for code in level], "y": (level == 7).astype(int)}, params={"penalty": "firth"})
    assert proba(model, {"level": ["l7", "l8"]})[:, 1] == approx([150.5 / 151, 0.5 / 151])
    assert model.account.summary.iterations < 25


@pytest.mark.parametrize("algorithm", ["logistic", "lda", "qda", "naive_bayes", "knn"])
def test_a_product_that_is_always_zero_changes_nothing(algorithm):
    """Each row has a zero among its factors, though none of their medians is zero."""
    for seed in range(20):
        rng = np.random.default_rng(seed)
        factors = rng.uniform(0.1, 1, (3, 200)) * (rng.integers(3, size=200) != np.arange(3)[:, None])
        data = dict(zip("abc", factors, strict=True)) | {"y": rng.integers(2, size=200)}
        with_product = fit(data, algorithm=algorithm, interactions=[["a", "b", "c"]])
        assert proba(with_product, data) == approx(proba(fit(data, algorithm=algorithm), data), abs=1e-7)


def test_a_far_outlier_among_many_classes_is_not_separation():
    """Here a tiny direction gains on the outlier, and loses on the other rows only within the solver's tolerance."""
    rng = np.random.default_rng(170)
    a, b = rng.normal(size=(2, 600))
    a[0] = 1e7
    model = fit({"a": a, "b": b, "c": rng.choice(["u", "v"], 600), "y": rng.integers(6, size=600)})
    assert model.account.summary.estimator == "maximum_likelihood"


@pytest.mark.parametrize("seed", [4, 79, 81, 170, 204])
def test_the_search_for_separation_ends_though_the_solver_leaves_a_row_just_wrong(seed, monkeypatch):
    """The outlier makes all other margins tiny. Each round must add one of the 28 rows, so there are at most 29."""
    rounds, solve = itertools.count(1), scipy.optimize.linprog

    def counted(*arguments, **options):
        assert next(rounds) <= 29
        return solve(*arguments, **options)

    monkeypatch.setattr(scipy.optimize, "linprog", counted)
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, 28))
    a[0], b[rng.random(28) < 0.75] = 1e7, np.nan
    with contextlib.suppress(FitError):  # Whether the solver copes at all turns on the processor's rounding.
        fit({"a": a, "b": b, "c": c, "y": np.arange(28) % 2}, interactions=[["a", "b"]])
