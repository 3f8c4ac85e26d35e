"""What a released version wrote must open in every later one. Never rewrite a sample: add a folder for a new format.

Each holds a model for every algorithm, trained on the 8 rows of TINY twice over, a name with a history, and
a model for each kind of term.
"""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from models.storage.upgrade import FORMAT
from tests.servers import Server, post

SAMPLES = Path(__file__).with_name("samples")
FORMATS = sorted(folder.name for folder in SAMPLES.iterdir())

# P(yes) at x = 1. The classes have means 1/4 and 3/4 and each a variance of 3/14, so the normal models' log-odds
# are (9/16 − 1/16) / (2 × 3/14) = 7/6.
NORMAL = 1 / (1 + math.exp(-7 / 6))
EXPECTED = {"logistic": 0.75, "lda": NORMAL, "qda": NORMAL, "naive_bayes": NORMAL, "knn": 0.75, "null": 0.5}

# These fits are saturated, so each probability is its class's share of the training rows like it.
EQUATION_LOG_ODDS = [-6 + 2 + 1.8 + 1.2, -6 + 0.4 + 2 + 1.8 + 1.2, -6 - 0.3 + 2 + 1.8 + 1.2 + 0.8]
LAST_CLASS = {
    "powers": ({"x": [0, 1, 2]}, [2 / 8, 6 / 8, 4 / 8]),
    "interactions": (
        {"x": [0, 1] * 3, "colour": ["blue", "blue", "green", "green", "red", "red"]},
        [2 / 8, 6 / 8, 4 / 8, 1 / 8, 5 / 8, 3 / 8],
    ),
    "gaps": ({"x": [0, 1, None]}, [5 / 20, 18 / 24, 4 / 20]),
    "three-classes": ({"x": [0, 1]}, [5 / 20, 12 / 20]),
    "equation": (
        {"hours": [40] * 3, "gpa": [3] * 3, "school": ["north", "south", "east"]},
        [1 / (1 + math.exp(-log_odds)) for log_odds in EQUATION_LOG_ODDS],
    ),
}


@pytest.fixture(scope="module", params=FORMATS)
def sample(request, tmp_path_factory):
    source, folder = SAMPLES / request.param, tmp_path_factory.mktemp("sample")
    shutil.copytree(source / "registry", folder / "registry")
    with Server(folder) as server:
        yield server.client, source


@pytest.mark.parametrize("algorithm", EXPECTED)
def test_a_stored_model_and_its_export_still_score(sample, algorithm):
    client, source = sample
    export = json.loads((source / "exports" / f"{algorithm}.json").read_text())
    post(client, "/models", 201, name=f"imported-{algorithm}", model=export)
    for name in (algorithm, f"imported-{algorithm}"):
        assert post(client, "/proba", model=name, data={"x": 1})["probabilities"][0][1] == approx(EXPECTED[algorithm])
        assert post(client, "/metrics", model=name, threshold=0)["confusion_matrix"] == [[0, 8], [0, 8]]
        assert client.get(f"/models/{name}/report").status_code == 200


@pytest.mark.parametrize("kind", LAST_CLASS)
def test_each_kind_of_term_still_scores(sample, kind):
    client, source = sample
    rows, expected = LAST_CLASS[kind]
    export = json.loads((source / "exports" / f"{kind}.json").read_text())
    post(client, "/models", 201, name=f"imported-{kind}", model=export)
    for name in (kind, f"imported-{kind}"):
        assert [row[-1] for row in post(client, "/proba", model=name, data=rows)["probabilities"]] == approx(expected)
        assert client.get(f"/models/{name}").json()["summary"]["coefficients"][0]["term"] == "(Intercept)"
        assert client.get(f"/models/{name}/report").status_code == 200


# Format 2's own kinds. The fits are saturated, as above.
SINCE_FORMAT_2 = {
    "log": ({"x": [1, 10]}, [2 / 8, 6 / 8]),
    "spline": ({"x": [0, 1, 2]}, [2 / 8, 6 / 8, 4 / 8]),
    "dates": ({"x": ["13/01/2024", "2024-02-13", "2030-01-01"]}, [2 / 8, 6 / 8, 6 / 8]),
    "amounts": ({"x": ["1.000,50 €", 2000.5]}, [2 / 8, 6 / 8]),
}


@pytest.mark.parametrize("kind", SINCE_FORMAT_2)
@pytest.mark.parametrize("sample", FORMATS[1:], indirect=True)
def test_formulas_dates_and_amounts_still_score(sample, kind):
    client, source = sample
    rows, expected = SINCE_FORMAT_2[kind]
    export = json.loads((source / "exports" / f"{kind}.json").read_text())
    assert post(client, "/models", 201, name=f"imported-{kind}", model=export)["validation"]
    for name in (kind, f"imported-{kind}"):
        assert [row[-1] for row in post(client, "/proba", model=name, data=rows)["probabilities"]] == approx(expected)
        assert post(client, "/drift", model=name, data=rows)["rows"] == len(expected)


@pytest.mark.parametrize("sample", FORMATS[1:], indirect=True)
def test_a_gam_still_interpolates_its_stored_curve(sample):
    client, source = sample
    export = json.loads((source / "exports" / "gam.json").read_text())
    (((curve,),), classifier), x = (export["groups"], export["classifier"]), [-5, 0.3, 1.7, 9]
    log_odds = classifier["intercepts"][1] + np.interp(x, curve["knots"], classifier["values"][1][:-1])
    assert np.ptp(log_odds) > 1
    post(client, "/models", 201, name="imported-gam", model=export)
    for name in ("gam", "imported-gam"):
        scored = post(client, "/proba", model=name, data={"x": x})["probabilities"]
        assert [row[1] for row in scored] == approx(1 / (1 + np.exp(-log_odds)))


def test_a_history_is_read_whole(sample):
    """Three versions with a category and gaps were added, the first promoted and the second deleted."""
    client, _ = sample
    versions = client.get("/models/history/versions").json()["versions"]
    assert [(version["version"], version["live"]) for version in versions] == [(1, True), (3, False)]
    rows = {"colour": ["blue", "red", None]}
    assert [row[1] for row in post(client, "/proba", model="history", data=rows)["probabilities"]] == approx(
        [0.25, 0.75, 0.5]
    )


def test_every_format_has_a_sample():
    assert [f"format-{number}" for number in range(1, FORMAT + 1)] == FORMATS
