"""`gam` beside mgcv. Its splines and penalties are not mgcv's, so curves agree only within their errors."""

import json
from pathlib import Path

import numpy as np
from pytest import approx

from models.insight.shapes import shapes
from tests import reference
from tests.fitting import dataset, fit, proba, take

MGCV = json.loads(Path(next(iter(reference.__path__)), "gam.json").read_text())
NO_PAIRS = {"algorithm": "gam", "params": {"pairs": 0}}


def assert_near(ours, theirs, typical, most):
    differences = np.abs(ours - np.array(theirs))
    assert differences.mean() < typical
    assert differences.max() < most


def test_curves():
    blood, theirs = dataset("survival", "flchain"), MGCV["curves"]
    model = fit(blood, "death", features=["age", "lambda", "sample.yr", "sex"], **NO_PAIRS)
    assert_near(proba(model, blood)[::100, 1], theirs["probabilities"], 0.01, 0.04)
    assert model.account.summary.deviance == approx(theirs["deviance"], rel=0.003)
    age = shapes(model)[0]
    values, errors = (np.interp([55, 65, 75, 85], age.axes[0].knots, each[0]) for each in (age.values, age.errors))
    assert age.name == "age"
    assert values == approx(theirs["age"], abs=0.1)
    assert errors / theirs["age_errors"] == approx(1.5, abs=0.5)  # Wider, as this curve could also have had steps.


def test_a_category_alone_is_mgcvs_random_effect():
    words = dataset("carData", "GSSvocab")
    rows = [(year, score > 6) for year, score in zip(words["year"], words["vocab"], strict=True) if score is not None]
    years, high = map(list, zip(*rows, strict=True))
    model = fit({"year": years, "y": high}, categorical=["year"], **NO_PAIRS)
    shares = proba(model, {"year": sorted(set(years))})
    assert np.log(shares[:, 1] / shares[:, 0]) == approx(MGCV["levels"]["log_odds"], abs=0.005)
    assert model.account.summary.effects[0].edf == approx(MGCV["levels"]["edf"], rel=0.03)


def test_three_classes():
    votes = dataset("carData", "BEPS")
    model = fit(votes, "vote", features=["age", "Europe"], **NO_PAIRS)
    assert_near(proba(model, votes)[::30], MGCV["classes"], 0.02, 0.06)


def test_pairs_that_it_finds_for_itself():
    people = dataset("carData", "TitanicSurvival")
    people = take(people, [row for row, age in enumerate(people["age"]) if age is not None])
    model = fit(people, "survived", features=["sex", "age", "passengerClass"], algorithm="gam")
    assert ["sex", "passengerClass"] in [effect.features for effect in model.account.summary.effects]
    assert_near(proba(model, people)[::15, 1], MGCV["pairs"], 0.025, 0.15)
