"""Under the defaults, validation tells the truth: each model is then tried on many new rows from the same source."""

import numpy as np
import pytest
from pytest import approx

from models.insight.assess import assess_model
from tests.fitting import fit, notes, proba, table

REPEATS, NEW_ROWS = 12, 2_000


def normal(rows, columns, rate=0.5):
    """Classes whose means are 2 apart, so that the best possible area is 0.92."""

    def draw(rng, count=rows):
        labels = rng.permutation(count) < rate * count
        return {f"x{j}": rng.normal(size=count) + labels * 2 / columns**0.5 for j in range(columns)} | {"y": labels}

    return draw


def counted(rng, count=1_000):
    """People in 24 cells, as a table of counts."""
    cells, log_odds = np.arange(24), np.repeat(np.linspace(-1.5, 1.5, 12), 2)
    shares = 1 / (1 + np.exp(np.where(cells % 2, -log_odds, log_odds))) / 12
    return {"cell": [f"c{cell // 2}" for cell in cells], "y": cells % 2, "n": rng.multinomial(count, shares)}


def grouped(rng, count=600):
    """Six like rows a person, whom a flexible model could recognise."""
    people = normal(count // 6, 4)(rng)
    rows = {name: np.repeat(values, 6) for name, values in people.items()}
    jittered = {name: rows[name] + rng.normal(0, 0.05, len(rows["y"])) for name in rows if name != "y"}
    return rows | jittered | {"person": np.arange(len(rows["y"])) // 6}


def branches(rng, count=1_500):
    """Few events for many levels."""
    x = rng.normal(size=count)
    branch = [f"b{each}" for each in rng.permutation(count) % 40]
    return {"x": x, "branch": branch, "y": rng.random(count) < 1 / (1 + np.exp(4.5 - x))}


CASES = {
    "tall": (normal(400, 4), {}),
    "nearly wide": (normal(60, 50), {}),
    "wide": (normal(100, 110), {}),
    "nearly wide, lda": (normal(60, 50), {"algorithm": "lda"}),
    "nearly wide, qda": (normal(60, 26), {"algorithm": "qda"}),
    "rare class": (normal(800, 6, rate=0.02), {}),
    "rare class, naive Bayes": (normal(800, 6, rate=0.02), {"algorithm": "naive_bayes"}),
    "rare class, many levels": (branches, {}),
    "counts": (counted, {"weights": "n"}),
    "groups": (grouped, {"algorithm": "knn", "validation": {"group_by": "person"}}),
}


@pytest.mark.parametrize(("draw", "options"), CASES.values(), ids=CASES)
def test_validated_auc_and_mean_probability_are_near_the_truth(draw, options):
    rng = np.random.default_rng(0)
    errors, probabilities, rates = [], [], []
    for _ in range(REPEATS):
        model, new = fit(draw(rng), **({"validation": {}} | options)), draw(rng, NEW_ROWS)
        truth = assess_model(model, table(new), None, "error", None, None)
        errors.append(model.account.validation.roc_auc - truth.roc_auc)
        probabilities.append(np.average(proba(model, new)[:, 1], weights=new.get("n")))
        rates.append(np.average(new["y"], weights=new.get("n")))
    assert np.mean(errors) == approx(0, abs=0.05)
    assert np.mean(probabilities) == approx(np.mean(rates), rel=0.25)


def test_the_null_classifier_is_at_chance_however_the_folds_differ():
    data = {"x": list(range(103)), "y": [row % 5 == 0 for row in range(103)]}
    assert fit(data, algorithm="null", validation={"folds": 7}).account.validation.roc_auc == 0.5


def test_a_model_of_noise_says_so_and_a_real_one_does_not():
    rng = np.random.default_rng(0)
    data = normal(200, 20)(rng)
    assert "no_better_than_null" not in notes(fit(data, validation={}))
    assert "'auto'" in notes(fit(data | {"y": rng.permutation(data["y"])}, validation={}))["no_better_than_null"]
