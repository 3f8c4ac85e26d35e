"""Tests of terms, sandwich errors, priors and the fit to complete rows, beside R or arithmetic."""

import numpy as np
import pytest
from pytest import approx

from models.blocks import design
from models.classifiers.logistic import sandwich
from models.errors import InvalidInputError
from tests.fitting import dataset, figures, fit, frame, mixed, notes, proba, take
from tests.reference.figures import R

BIRTHS = "low ~ age + log(lwt) + factor(race) + factor(ftv) + smoke"
INFECTIONS = "y ~ trt + week"
RATIOS = {"tests": "likelihood_ratio"}
ROBUST = {"errors": "robust"}


def by_formula(columns, formula, **fields):
    return fit(columns, None, formula=formula, **fields)


def of_tests(model, name):
    return [getattr(test, name) for test in model.account.summary.tests]


@pytest.fixture
def births():
    columns = dataset("MASS", "birthwt")
    return take(columns, [row for row, visits in enumerate(columns["ftv"]) if visits <= 2])


def test_wald_tests_inflation_and_odds_limits(births):
    model, expected = by_formula(births, BIRTHS), R["tests"]
    assert of_tests(model, "term") == ["age", "log(lwt)", "race", "ftv", "smoke"]
    for ours, theirs in (("df", "df"), ("chi2", "wald"), ("p_value", "wald_p"), ("vif", "vif")):
        assert of_tests(model, ours) == approx(expected[theirs], rel=1e-6)
    limits = np.array([figures(model, "odds_ratio_low"), figures(model, "odds_ratio_high")]).T
    assert limits == approx(np.array(expected["odds_limits"]), rel=1e-5)


def test_likelihood_ratios_are_drop1s(births):
    model = by_formula(births, BIRTHS, params=RATIOS)
    assert of_tests(model, "chi2") == approx(R["tests"]["likelihood_ratio"], rel=1e-6)
    assert of_tests(model, "p_value") == approx(R["tests"]["likelihood_ratio_p"], rel=1e-6)


def test_the_likelihood_ratio_of_the_only_term_is_against_the_null_model(births):
    summary = by_formula(births, "low ~ lwt", params=RATIOS).account.summary
    assert summary.tests[0].chi2 == approx(summary.null_deviance - summary.deviance)


@pytest.mark.parametrize("kind", ["wald", "likelihood_ratio"])
def test_terms_are_tested_over_all_classes_with_counts(kind):
    model = by_formula(dataset("MASS", "housing"), "Sat ~ Infl + Type + Cont", weights="Freq", params={"tests": kind})
    assert (of_tests(model, "df"), of_tests(model, "vif")) == ([4, 6, 2], [None] * 3)
    assert of_tests(model, "chi2") == approx(R["multinomial_tests"][kind], rel=1e-5)


def test_a_term_within_an_interaction_is_not_tested(births):
    model = by_formula(births, "low ~ age * smoke * ui + I(age^2)")
    assert (of_tests(model, "term"), of_tests(model, "vif")) == (["age^2", "age:smoke:ui"], [None, None])


def test_a_redundant_term_has_nothing_to_test(births):
    columns = births | {"months": [12 * age for age in births["age"]]}
    wald = by_formula(columns, "low ~ age + months + smoke")
    assert (of_tests(wald, "df"), of_tests(wald, "p_value")[1]) == ([1, 0, 1], None)
    assert of_tests(by_formula(columns, "low ~ age + months + smoke", params=RATIOS), "df") == [0, 0, 1]


def test_robust_and_clustered_errors_are_sandwichs():
    infections, expected = dataset("MASS", "bacteria"), R["sandwich"]
    assert figures(by_formula(infections, INFECTIONS, params=ROBUST), "std_error") == approx(expected["rows"])
    model = by_formula(infections, INFECTIONS, cluster="ID")
    assert (model.account.summary.errors, model.account.summary.clusters) == ("robust", 50)
    assert figures(model, "std_error") == approx(expected["clusters"])
    assert of_tests(model, "chi2")[0] == approx(expected["wald"])
    intervals = model.intervals(frame(model, take(infections, range(3))), 0.95).T
    assert intervals == approx(np.array(expected["intervals"]))


@pytest.mark.parametrize("score_bytes", [2**20, 8 * 4 * 7])
def test_clusters_may_be_spread_over_blocks_and_passes(monkeypatch, score_bytes):
    monkeypatch.setattr(design, "_LEAST_BLOCK_ROWS", 32)
    monkeypatch.setattr(design, "_MOST_BLOCK_ROWS", 32)
    monkeypatch.setattr(sandwich, "_SCORE_BYTES", score_bytes)
    shuffled = take(dataset("MASS", "bacteria"), np.random.default_rng(0).permutation(220))
    assert figures(by_formula(shuffled, INFECTIONS, cluster="ID"), "std_error") == approx(R["sandwich"]["clusters"])


@pytest.mark.parametrize(("units", "fields"), [("rows", {"params": ROBUST}), ("clusters", {"cluster": "plot"})])
def test_sandwich_errors_of_three_classes(units, fields):
    flowers = dataset("datasets", "iris") | {"plot": [row % 30 for row in range(150)]}
    model = by_formula(flowers, "Species ~ Sepal.Width", **fields)
    assert figures(model, "std_error") == approx(R["multinomial_sandwich"][units], rel=1e-5)


@pytest.mark.parametrize(("units", "cluster", "scale"), [("rows", None, 1), ("clusters", "province", 1e-9)])
def test_sampling_weights_give_svyglms_figures_at_any_scale(units, cluster, scale):
    voters = dataset("carData", "CES11")
    voters = voters | {"weight": [weight * scale for weight in voters["weight"]]}
    model = by_formula(voters, "abortion ~ gender + importance", sampling_weights="weight", cluster=cluster)
    for name in ("estimate", "std_error"):
        assert figures(model, name) == approx(R["survey"][units][name], rel=1e-6)
    assert (model.account.summary.deviance, model.account.summary.aic) == (approx(R["survey"][units]["deviance"]), None)


@pytest.mark.parametrize("fields", [{"params": ROBUST}, {"cluster": "ID"}])
def test_a_count_is_so_many_rows_in_the_sandwich(fields):
    infections = dataset("MASS", "bacteria")
    counts = np.random.default_rng(0).integers(4, size=220)
    counted = by_formula(infections | {"n": counts}, INFECTIONS, weights="n", **fields)
    repeated = by_formula(take(infections, np.repeat(range(220), counts)), INFECTIONS, **fields)
    assert figures(counted, "std_error") == approx(figures(repeated, "std_error"))


def test_robust_errors_keep_their_digits_where_terms_are_nearly_dependent(births):
    """Shifting x changes neither the coefficient of its highest power nor that one's error."""
    cubic = "low ~ age + I(age^2) + I(age^3)"
    shifted = by_formula(births | {"age": [age + 2_000 for age in births["age"]]}, cubic, params=ROBUST)
    plain = by_formula(births, cubic, params=ROBUST)
    assert figures(shifted, "std_error")[3] == approx(figures(plain, "std_error")[3], rel=1e-6)


def test_intervals_cover_under_clustering_where_the_models_own_do_not():
    """A treatment with no effect is given to whole clusters, which differ among themselves."""
    random, runs = np.random.default_rng(1), 200
    cluster = np.repeat(range(60), 10)
    covered = {"robust": 0, "model": 0}
    for _ in range(runs):
        log_odds = random.normal(scale=1.5, size=60)[cluster]
        columns = {"treated": cluster % 2, "g": cluster, "y": 1 * (random.logistic(size=600) < log_odds)}
        for errors in covered:
            model = by_formula(columns, "y ~ treated", cluster="g", params={"errors": errors})
            covered[errors] += figures(model, "ci_low")[1] < 0 < figures(model, "ci_high")[1]
    assert covered["robust"] / runs == approx(0.95, abs=0.04)  # Over two binomial standard errors.
    assert covered["model"] / runs < 0.8


def test_few_clusters_give_no_errors_or_a_warning():
    infections = dataset("MASS", "bacteria")
    model = by_formula(infections, "y ~ week", cluster="trt")
    assert figures(model, "p_value") == [None, None] and model.account.summary.tests is None
    assert "there are 3" in notes(model)["few_clusters"]

    model = by_formula(infections | {"g": [row % 5 for row in range(220)]}, "y ~ factor(week) * ap", cluster="g")
    assert "only 5" in notes(model)["few_clusters"]


def test_a_term_with_as_many_coefficients_as_clusters_is_not_tested():
    columns = mixed(classes=4) | {"g": [row % 6 for row in range(240)]}
    model = by_formula(columns, "y ~ a + colour", cluster="g")
    assert of_tests(model, "df") == [3, 6]
    assert [p is None for p in of_tests(model, "p_value")] == [False, True]


def test_a_clusters_own_indicator_gets_no_error_rather_than_zero():
    columns = mixed() | {"g": [f"g{row % 6}" for row in range(240)]}
    model = by_formula(columns | {"same": columns["g"]}, "y ~ same", cluster="g")
    assert set(figures(model, "p_value")) == set(of_tests(model, "p_value")) == {None}


def test_separation_does_not_make_robust_errors_small():
    columns = {"x": [0] * 20 + [1] * 20, "y": [0, 1] * 10 + [1] * 20}
    robust, own = fit(columns, params=ROBUST), fit(columns)
    assert figures(robust, "std_error")[1] >= figures(own, "std_error")[1] * (1 - 1e-9) > 1.4
    instead = fit(columns, params=RATIOS)
    assert instead.account.summary.test == "wald" and "wald_tests" in notes(instead)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"params": ROBUST | {"penalty": "lasso"}}, "no errors or tests"),
        ({"params": RATIOS | {"penalty": "firth"}}, "use 'wald'"),
        ({"params": RATIOS, "sampling_weights": "age"}, "independent rows"),
        ({"params": RATIOS, "cluster": "age"}, "independent rows"),
    ],
)
def test_inference_that_does_not_apply_is_refused(births, fields, words):
    with pytest.raises(InvalidInputError, match=words):
        by_formula(births, "low ~ lwt", **fields)


@pytest.mark.parametrize("classes", [2, 3])
def test_priors_reweigh_probabilities_by_bayes_rule(classes):
    columns = mixed(classes=classes)
    priors = np.array([0.9, 0.1] if classes == 2 else [0.7, 0.2, 0.1])
    plain = fit(columns)
    moved = fit(columns, params={"priors": dict(zip(plain.classes, priors.tolist(), strict=True))})
    expected = proba(plain, columns) * priors / [columns["y"].count(label) for label in plain.classes]
    assert proba(moved, columns) == approx(expected / expected.sum(axis=1, keepdims=True))
    assert figures(moved, "std_error") == approx(figures(plain, "std_error"))


def test_filled_gaps_bring_glms_table_of_the_complete_rows():
    model = fit(dataset("carData", "TitanicSurvival"), "survived", features=["sex", "age", "passengerClass"])
    complete, expected = model.account.summary.complete_rows, R["complete_rows"]
    assert (model.account.rows, complete.rows) == (1_309, expected["rows"])
    for name in ("estimate", "std_error"):
        assert [getattr(each, name) for each in complete.coefficients] == approx(expected[name], rel=1e-6)


def test_complete_rows_leave_out_gaps_in_categories_and_keep_the_clusters():
    columns = mixed() | {"g": [row % 40 for row in range(240)]}
    columns["colour"][:30] = [None] * 30
    filled, dropped = fit(columns, cluster="g"), fit(columns, cluster="g", missing="drop")
    assert dropped.account.summary.complete_rows is None
    assert [each.std_error for each in filled.account.summary.complete_rows.coefficients] == approx(
        figures(dropped, "std_error")
    )


def test_too_few_complete_rows_give_no_table():
    columns = mixed()
    columns["a"] = [a if b is None else None for a, b in zip(columns["a"], columns["b"], strict=True)]
    assert fit(columns).account.summary.complete_rows is None
