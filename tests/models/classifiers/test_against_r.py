"""Each algorithm beside R's figures, which tests/reference/make.R writes."""

import numpy as np
import pytest
from pytest import approx

from models.evaluation.confusion import decide
from models.insight.assess import assess_model
from tests.fitting import dataset, figures, fit, frame, notes, proba, table, take
from tests.reference.figures import R

GLASS = {
    "features": ["RI", "Na", "Mg", "Al"],
    "params": {"priors": {"Con": 0.1, "Head": 0.1, "Tabl": 0.2, "Veh": 0.2, "WinF": 0.3, "WinNF": 0.1}},
}


def assert_as_r(model, expected, tolerance=1e-6):
    for name, value in expected.items():
        ours = (
            figures(model, name)
            if name in ("estimate", "std_error", "p_value")
            else model.description.plain()["summary"][name]
        )
        assert np.array(ours) == approx(np.array(value), rel=tolerance, abs=1e-10), name


def test_glm_with_powers_categories_and_interactions():
    births = dataset("MASS", "birthwt")
    model = fit(births, "low", features=["age", "race"], categorical=["race"], degree=2, interactions=[["age", "race"]])
    expected = dict(R["glm"])
    intervals = expected.pop("intervals")
    assert figures(model, "term") == ["(Intercept)", "age", "age^2", "race[2]", "race[3]", "age:race[2]", "age:race[3]"]
    assert_as_r(model, expected)
    assert approx(np.array(intervals)) == model.intervals(frame(model, take(births, range(5))), 0.9).T


def test_multinomial_with_counts():
    model = fit(dataset("MASS", "housing"), "Sat", features=["Infl", "Type", "Cont"], weights="Freq")
    assert_as_r(model, R["multinomial"])


def test_firth_when_a_level_has_one_class():
    model = fit(dataset("MASS", "birthwt"), "low", features=["lwt", "ftv"], categorical=["ftv"])
    assert model.account.summary.estimator == "firth"
    assert "ftv[6]" in notes(model)["separation"]
    assert_as_r(model, R["firth"], 1e-5)


def test_firth_with_three_classes():
    model = fit(dataset("datasets", "iris"), "Species", features=["Sepal.Length", "Sepal.Width"])
    assert "Sepal.Length" in notes(model)["separation"]
    assert_as_r(model, R["firth_multinomial"], 1e-5)


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elastic_net"])
def test_glmnet(penalty):
    params = {"penalty": penalty, "strength": 0.02}
    model = fit(dataset("MASS", "Pima.tr"), "type", params=params)
    assert_as_r(model, {"estimate": R[penalty]["estimate"]})
    assert set(figures(model, "p_value")) == {None}
    iris = dataset("datasets", "iris")
    assert proba(fit(iris, "Species", params=params), iris)[70:75] == approx(np.array(R[penalty]["iris"]), rel=1e-5)


def test_lda_with_priors():
    glass = dataset("MASS", "fgl")
    model = fit(glass, "type", algorithm="lda", **GLASS)
    assert proba(model, glass)[:5] == approx(np.array(R["lda"]["probabilities"]))
    assert np.abs(model.account.summary.scaling) == approx(np.array(R["lda"]["scaling"]))
    assert_as_r(model, {name: R["lda"][name] for name in ("means", "proportion_of_trace")})


def test_qda_with_priors():
    glass = dataset("MASS", "fgl")
    assert proba(fit(glass, "type", algorithm="qda", **GLASS), glass)[:5] == approx(np.array(R["qda"]["probabilities"]))


def test_naive_bayes():
    births = dataset("MASS", "birthwt")
    options = {"features": ["age", "lwt", "race", "ftv"], "categorical": ["race", "ftv"]}
    model = fit(births, "low", algorithm="naive_bayes", **options)
    assert proba(model, births)[:5] == approx(np.array(R["naive_bayes"]["probabilities"]))


def test_knn():
    model = fit(dataset("MASS", "Pima.tr"), "type", algorithm="knn", params={"k": 7})
    predicted = decide(proba(model, dataset("MASS", "Pima.te")).T, 1, 0.5)
    assert [model.classes[label] for label in predicted[:60]] == R["knn"]


def test_auc_and_delong_interval():
    model = fit(dataset("MASS", "Pima.tr"), "type")
    metrics = assess_model(model, table(dataset("MASS", "Pima.te")), None, "error", None, None).plain()
    assert [metrics["roc_auc_ci"][0], metrics["roc_auc"], metrics["roc_auc_ci"][1]] == approx(R["roc"])
