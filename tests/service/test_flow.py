"""Train, then score, over HTTP. On the eight rows of TINY the answers are arithmetic."""

import csv
import io
import json
import math
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from pytest import approx

from models.account.metrics import Metrics
from service.schemas.models import ModelAnswer
from service.schemas.scoring import Explanations, Predictions, Probabilities
from tests.fitting import ALGORITHMS, mixed
from tests.servers import TINY, post, train

X, Y = TINY["x"], TINY["y"]
SHARES = [approx([0.75, 0.25]), approx([0.25, 0.75])]


@pytest.fixture(scope="module")
def tiny(server):
    return train(server.client, "tiny-flow")["name"]


@pytest.mark.parametrize(
    "data",
    [
        [{"x": x, "y": y} for x, y in zip(X, Y, strict=True)],
        TINY,
        {name: dict(enumerate(column)) for name, column in TINY.items()},
        {"columns": ["x", "y"], "index": list(range(8)), "data": list(zip(X, Y, strict=True))},
        {" x ": [f" {x}.0" for x in X], "Y": Y},
        [{"xX"[row % 2]: x, "y": y} for row, (x, y) in enumerate(zip(X, Y, strict=True))],
    ],
)
def test_every_form_trains_and_scores_alike(client, name, tiny, data):
    assert train(client, name, data)["data_digest"] == client.get(f"/models/{tiny}").json()["data_digest"]
    assert post(client, "/proba", model=name, data=data)["probabilities"][3:5] == SHARES


@pytest.mark.parametrize("row", [{"x": 1}, [{"x": 1, "extra": [2]}], [1], [[1]], {"X": "1"}])
def test_one_row_in_any_form(client, tiny, row):
    assert post(client, "/proba", model=tiny, data=row)["probabilities"] == SHARES[1:]
    expected = {"model": tiny, "version": 1, "predictions": ["yes"], "threshold": 0.5}
    assert post(client, "/predict", model=tiny.upper(), data=row) == expected


@pytest.mark.parametrize("copies", [1, 2_000, 200_000], ids=["small", "parsed at once", "in a child"])
def test_a_matrix_of_any_size(client, tiny, copies):
    answer = post(client, "/predict", model=tiny, data=[[0], [1.0]] * copies)
    assert answer["predictions"] == ["no", "yes"] * copies


@pytest.mark.parametrize("odd", [[], [0, 1], [[0]], [None], ["heavy"], 0])
def test_one_bad_row_in_a_large_matrix_is_found(client, tiny, odd):
    rows = [[0.5]] * 1_500 + [odd] + [[0.5]] * 10
    assert "ow 1500" in post(client, "/proba", 422, model=tiny, data=rows)["detail"]


@pytest.mark.parametrize("classes", [[False, True], [2, 10], [0.5, 1.5], ["01", "02"], ["à", "Ü"], [1, 2**62 + 1]])
def test_labels_keep_their_type(client, name, classes):
    train(client, name, [[x] for x in X], labels=[classes[y == "yes"] for y in Y])
    predictions = post(client, "/predict", model=name, data={"x0": [0, 1]})["predictions"]
    assert [(label, type(label)) for label in predictions] == [(label, type(label)) for label in classes]


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "auto"])
@pytest.mark.parametrize("classes", [2, 3])
def test_answers_follow_their_schemas_and_an_export_scores_the_same(client, name, algorithm, classes):
    data = mixed(120, classes)
    model = train(client, name, data, algorithm=algorithm)
    ModelAnswer.model_validate(model)
    assert client.get(f"/models/{name}").json() == model
    for route, schema in (("/predict", Predictions), ("/proba", Probabilities), ("/explain", Explanations)):
        answer = post(client, route, model=name, data=data)
        schema.model_validate(answer)
        assert answer["filled"] == {"b": data["b"].count(None)}
    assert Metrics.model_validate(post(client, "/metrics", model=name, data=data)).rows == 120
    assert post(client, "/metrics", model=name) == {"model": name, "version": 1} | model["validation"]
    post(client, "/models", 201, name=name, model=client.get(f"/models/{name}/export").json())
    first, second = (post(client, "/proba", model=f"{name}@{version}", data=data) for version in (1, 2))
    assert first["probabilities"] == second["probabilities"]


def test_the_positive_class_and_threshold(client, name):
    model = train(client, name, positive="no", threshold=0.2)
    assert [entry["estimate"] for entry in model["summary"]["coefficients"]] == approx([math.log(3), -math.log(9)])
    assert post(client, "/predict", model=name, data={"x": [0, 1]})["predictions"] == ["no", "no"]
    assert post(client, "/predict", model=name, data={"x": [0, 1]}, threshold=0.5)["predictions"] == ["no", "yes"]


def test_invalid_rows_and_kept_columns(client, tiny):
    rows = [{"x": 0, "id": "007"}, {"x": "heavy", "id": 10**25 + 1}, {"id": None}]
    answer = post(client, "/proba", model=tiny, data=rows, invalid="null", keep=["id"], interval=0.95)
    assert answer["probabilities"] == [SHARES[0], None, None]
    assert answer["kept"] == {"id": ["007", 10**25 + 1, None]}
    assert [problem["row"] for problem in answer["problems"]] == [1, 2]
    margin = 1.959964 * math.sqrt(1 / 1 + 1 / 3)
    assert answer["intervals"] == [approx([1 / (1 + 3 * math.exp(s * margin)) for s in (1, -1)]), None, None]
    assert post(client, "/predict", model=tiny, data=[], keep=["id"])["predictions"] == []
    metrics = post(
        client, "/metrics", model=tiny, data={"x": [0, "heavy", 1, 1]}, labels=["no", "no", "YES", None], invalid="null"
    )
    assert (metrics["rows"], metrics["skipped_rows"], metrics["accuracy"]) == (2, 2, 1)


def test_requests_scored_together_do_not_affect_each_other(client, tiny):
    def ask(number):
        row = [{"x": "bad"}, {"x": 0}, {"z": 1}, {"x": 1}, [0], [1, 1]][number % 6]
        response = client.post("/predict", json={"model": tiny, "data": row})
        return response.json().get("predictions", response.status_code)

    with ThreadPoolExecutor(16) as threads:
        assert list(threads.map(ask, range(300))) == [422, ["no"], 422, ["yes"], ["no"], 422] * 50


def saved(frame, kind):
    file = io.BytesIO()
    getattr(frame, f"write_{kind}")(file)
    return {"data": ("table", file.getvalue())}


@pytest.mark.parametrize("kind", ["csv", "parquet", "ipc", "json", "ndjson"])
def test_a_model_from_any_format_scores_rows_from_any_other(client, name, kind):
    data = {"flag": [bool(x) for x in X] * 2, "size": [1.0] * 8 + [2.0] * 8, "y": [int(y == "yes") for y in Y] * 2}
    form = {"name": name, "target": "y", "categorical": '["size"]', "validation": "null"}
    model = client.post("/train", data=form, files=saved(pl.DataFrame(data), kind)).json()
    assert model["data_digest"] == train(client, f"{name}-json", data, categorical=["size"])["data_digest"]
    assert (model["classes"], model["features"][0]["levels"]) == ([0, 1], [False, True])
    assert (
        post(client, "/proba", model=name, data={"flag": ["False", True], "size": [1, "2.0"]})["probabilities"]
        == SHARES
    )
    scored = client.post("/proba", data={"model": name}, files={"data": b"Size;Flag\n1;FALSE\n2;TRUE\n"})
    assert scored.json()["probabilities"] == SHARES
    assert (
        client.post("/metrics", data={"model": name}, files=saved(pl.DataFrame(data), kind)).json()["accuracy"] == 0.75
    )


def test_results_as_tables(client, tiny):
    form, file = {"model": tiny, "keep": "id", "invalid": "null"}, {"data": b"id,x\n007,0\n=1+1,heavy\n"}
    text = client.post("/proba", data=form, files=file, headers={"accept": "text/csv"}).text
    good, bad = csv.DictReader(io.StringIO(text))
    assert (good["id"], good["prediction"], float(good["probability_yes"])) == ("007", "no", approx(0.25))
    assert not bad["id"].startswith("=") and bad["prediction"] == "" and "heavy" in bad["problem"]
    arrow = {"accept": "application/json;q=0.5, application/vnd.apache.arrow.stream"}
    response = client.post("/explain", json={"model": tiny, "data": {"x": [0, 1]}}, headers=arrow)
    assert pl.read_ipc_stream(response.content)["contribution_x"].to_list() == approx([-math.log(3), math.log(3)])
    empty = client.post("/predict", json={"model": tiny, "data": [], "keep": ["id"]}, headers={"accept": "text/csv"})
    assert empty.text.split() == ["id,prediction"]


def test_python_nan_is_a_gap_whatever_the_content_type(client, name):
    body = json.dumps({"name": name, "target": "y", "missing": "drop", "data": {"x": [*X, math.nan], "y": [*Y, "no"]}})
    assert client.post("/train", content=body, headers={"content-type": "text/plain"}).json()["rows"] == 8


def test_an_equation(client, name):
    terms = {"(Intercept)": -6, "hours": 0.05, "gpa^2": 0.25, "tutor[yes]": 1, "hours:tutor[yes]": 0.01}
    post(
        client,
        "/models",
        201,
        name=name,
        model={"algorithm": "logistic", "classes": ["fail", "pass"], "coefficients": terms},
    )
    rows = [{"hours": 40, "gpa": 4, "tutor": "no"}, {"hours": 100, "gpa": 2, "tutor": "Yes"}]
    probabilities = post(client, "/proba", model=name, data=rows)["probabilities"]
    assert [row[1] for row in probabilities] == approx([0.5, 1 / (1 + math.exp(-2))])
    assert post(client, "/predict", model=name, data=rows[0])["predictions"] == ["pass"]


def test_models_outlive_a_restart(start_server):
    first = start_server()
    train(first.client, "kept")
    train(first.client, "kept", algorithm="null", promote=False)
    first.stop()
    client = start_server().client
    assert post(client, "/proba", model="kept", data={"x": [0, 1]})["probabilities"] == SHARES
    assert post(client, "/proba", model="kept@2", data={"x": 0})["probabilities"] == [[0.5, 0.5]]
