"""One screen of text for a terminal, and the coefficient table as CSV."""

import csv
import io
import unicodedata

import numpy as np
import pytest
from pytest import approx

from service.formats.terminal.layout import HEIGHT, WIDTH
from service.formats.terminal.model_text import model_text
from service.schemas.models import ModelAnswer
from tests.fitting import ALGORITHMS, fit, mixed
from tests.servers import TINY

TEXT = {"accept": "text/plain"}


def text_of(model):
    identity = {"name": "m", "version": 1, "live": True, "created": "2024-01-01T00:00:00Z"}
    return model_text(ModelAnswer.parse(identity | model.description.plain()))


def line_of(text, start):
    (line,) = (line for line in text.splitlines() if line.startswith(start))
    return line.removeprefix(start).split()


def assert_one_screen(text):
    lines = text.splitlines()
    assert len(lines) <= HEIGHT and max(map(len, lines)) <= WIDTH


def test_train_and_get_answer_with_the_table_and_metrics_with_the_matrix(client, name):
    """One in four is positive at x = 0 and three in four at x = 1, so the odds ratio is 9."""
    trained = client.post("/train", json={"name": name, "data": TINY, "formula": "y ~ x"}, headers=TEXT)
    assert (trained.status_code, trained.headers["content-type"]) == (201, "text/plain; charset=utf-8")
    assert trained.headers["location"] == f"/models/{name}@1"
    assert line_of(trained.text, "x ")[:5] == ["2.197", "1.633", "1.35", "0.1785", "9.000"]  # log 9, sqrt(8 / 3)
    assert client.get(f"/models/{name}", headers=TEXT).text == trained.text

    metrics = client.post("/metrics", json={"model": name, "data": TINY}, headers=TEXT).text
    assert line_of(metrics, "this model")[0] == "0.750" and line_of(metrics, "null classifier")[0] == "0.500"
    given = client.post("/metrics", json={"labels": ["a", "a", "b"], "predictions": ["a", "b", "b"]}, headers=TEXT).text
    assert (line_of(given, "a "), line_of(given, "b ")) == (["1", "1"], ["0", "1"])


def test_the_csv_has_the_jsons_table_and_no_formula_for_a_spreadsheet_to_run(client, name):
    request = {"name": name, "data": {"=cmd()": TINY["x"], "y": TINY["y"]}, "target": "y"}
    expected = client.post("/train", json=request).json()["summary"]["coefficients"]
    answer = client.get(f"/models/{name}", headers={"accept": "text/csv"})
    rows = list(csv.DictReader(io.StringIO(answer.text)))
    assert list(rows[0]) == list(expected[0])
    assert [row["term"] for row in rows] == ["(Intercept)", "'=cmd()"]
    assert [float(row["odds_ratio"]) for row in rows] == approx([1 / 3, 9])

    client.post("/train", json=request | {"algorithm": "lda", "promote": True})
    assert client.get(f"/models/{name}", headers={"accept": "text/csv"}).json()["code"] == "no_coefficients"


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "auto"])
def test_every_algorithm_is_set_beside_the_null_classifier(algorithm):
    model = fit(mixed(120), algorithm=algorithm, validation={"folds": 2})
    text = text_of(model)
    assert_one_screen(text)
    assert line_of(text, "this model")[0] == f"{model.account.validation.accuracy:.3f}"
    assert line_of(text, "null classifier")[0] == f"{model.account.validation.null_accuracy:.3f}"


def test_filled_gaps_show_the_complete_rows():
    model = fit(mixed())
    complete, text = model.account.summary.complete_rows, text_of(model)
    assert f"on the {complete.rows} rows without gaps" in text
    assert float(line_of(text, "a ")[0]) == approx(complete.coefficients[1].estimate, rel=1e-3)


@pytest.mark.parametrize(("algorithm", "classes"), [("logistic", 2), ("logistic", 12), ("lda", 40)])
def test_a_large_model_fits_the_screen_and_says_what_it_cut(algorithm, classes):
    random = np.random.default_rng(0)
    labels = np.arange(1_200) % classes
    columns = {f"{'a long question ' * 9}{number}": random.normal(size=1_200) for number in range(50 // classes + 30)}
    columns |= {"telling": labels + random.normal(size=1_200) * classes / 2, "y": [f"class {k}" for k in labels]}
    text = text_of(fit(columns, algorithm=algorithm, validation={"folds": 2}))
    assert_one_screen(text)
    assert "\n... " in text
    assert algorithm == "lda" or "telling" in text


def test_users_text_cannot_steer_the_terminal():
    nasty = "\x1b[2J\r\n\x07\x9b\u202e\u2028z"
    columns = mixed()
    columns = {f"a{nasty}": columns["b"], "k": [f"q{nasty}{level}" for level in columns["colour"]]} | {
        f"y{nasty}": [f"q{nasty}{label}" for label in columns["y"]]
    }
    text = text_of(fit(columns, f"y{nasty}", validation={}))
    assert r"\x1b[2J" in text
    assert {unicodedata.category(character) for character in text.replace("\n", "")}.isdisjoint({"Cc", "Cf", "Zl"})
