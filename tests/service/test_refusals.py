"""Bad input gets a problem document that names the culprit, and stores nothing."""

import pytest

from service.schemas.base import ProblemDetails
from tests.servers import TINY, train


def refusal(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert len(response.content) < 4_000
    problem = ProblemDetails.model_validate(response.json())
    assert problem.status == status
    return problem.detail


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"target": "why"}, ["why", "'y'"]),
        ({"target": None}, ["target", "labels"]),
        ({"target": None, "labels": ["no"]}, ["1 labels for 8 rows"]),
        ({"data": TINY | {"y": ["no"] * 8}}, ["class"]),
        ({"data": []}, ["no rows"]),
        ({"data": "x" * 10_000}, ["data"]),
        ({"data": TINY | {"x": [0]}}, ["'x'", "values"]),
        ({"data": {"columns": ["a", "a", "y"], "data": [[1, 2, 3]]}}, ["'a'"]),
        ({"algoritm": "lda"}, ["algoritm", "Did you mean 'algorithm'"]),
        ({"algorithm": "forest"}, ["forest", "naive_bayes"]),
        ({"algorithm": "lda", "params": {"k": 3}}, ["params.k", "shrinkage"]),
        ({"algorithm": "knn", "params": {"k": 50}}, ["50"]),
        ({"algorithm": "knn", "params": {"k": []}}, ["'k'"]),
        ({"algorithm": "knn", "params": {"k": True}}, ["params.k", "integer"]),
        ({"algorithm": "knn", "weights": "x", "features": ["x"], "data": TINY | {"x": [1] * 8}}, ["weights"]),
        ({"algorithm": "lda", "params": {"priors": {"no": 0.5}}}, ["priors", "'yes'"]),
        ({"algorithm": "lda", "params": {"shrinkage": 2}}, ["params.shrinkage"]),
        ({"algorithm": "auto", "params": {"k": 3}}, ["auto"]),
        ({"params": {"strength": 1}}, ["strength", "penalty"]),
        ({"positive": "maybe"}, ["maybe", "'yes'"]),
        ({"features": ["x", "y"]}, ["target"]),
        ({"exclude": ["x"]}, ["No feature"]),
        ({"exclude": ["z"]}, ["'z'", "exclude"]),
        ({"reference": {"x": 1}}, ["categorical"]),
        ({"reference": {"x": 5}, "categorical": ["x"]}, ["5", "0, 1"]),
        ({"interactions": [["x", "z"]]}, ["'z'"]),
        ({"weights": "n", "data": TINY | {"n": [1] * 7 + [-1]}}, ["Row 7", "'n'"]),
        ({"threshold": 1.5}, ["threshold"]),
        ({"threshold": {"min_recal": 0.9}}, ["Did you mean 'min_recall'"]),
        ({"validation": {"fold": 3}}, ["Did you mean 'folds'"]),
        ({"validation": {"folds": 3, "holdout": 0.2}}, ["folds and holdout"]),
        ({"name": "../up"}, ["name"]),
        ({"name": "up\n"}, ["name"]),
        ({"data": None, "source": "a.parquet"}, ["ODDSMITH_DATA_ROOT"]),
    ],
)
def test_training(client, name, fields, words):
    detail = refusal(client.post("/train", json={"name": name, "data": TINY, "target": "y", **fields}), 422)
    assert all(word in detail for word in words), detail
    refusal(client.get(f"/models/{name}"), 404)


@pytest.mark.parametrize(
    ("path", "fields", "words"),
    [
        ("/predict", {"data": [{"size": 1}]}, ["'colour'", "'size'"]),
        ("/predict", {"data": [{"colour": "green"}]}, ["'colour'", "'green'", "'blue', 'red'"]),
        ("/predict", {"data": [{"colour": "red"}, {"colour": None}]}, ["Row 1", "missing"]),
        ("/predict", {"data": [["red", 1]]}, ["2 values", "'colour'"]),
        ("/predict", {"data": ["red"], "keep": ["id"]}, ["'id'", "keep"]),
        ("/proba", {"data": ["red"], "threshold": 0.5}, ["threshold"]),
        ("/proba", {"data": ["red"], "interval": 0.95}, ["interval", "logistic"]),
        ("/proba", {}, ["data"]),
        ("/metrics", {"data": {"colour": ["red"], "y": ["maybe"]}}, ["'maybe'", "'no', 'yes'"]),
        ("/metrics", {}, ["no stored validation"]),
        ("/metrics", {"model": None, "labels": [0, 1], "scores": [0.5, 2]}, ["Row 1", "probability"]),
        ("/metrics", {"model": None, "labels": [0, 1, 2], "scores": [0, 0, 0]}, ["two classes"]),
        ("/metrics", {"model": None, "labels": [0, 1]}, ["scores", "predictions"]),
        ("/metrics", {"model": None, "labels": [], "predictions": []}, ["no valid rows"]),
    ],
)
def test_scoring(client, name, path, fields, words):
    train(client, name, {"colour": ["blue"] * 4 + ["red"] * 4, "y": TINY["y"]}, algorithm="lda")
    detail = refusal(client.post(path, json={"model": name, **fields}), 422)
    assert all(word in detail for word in words), detail


@pytest.mark.parametrize("path", ["/train", "/predict", "/metrics", "/models"])
@pytest.mark.parametrize("body", [b"", b'{"name": [', b"\xff\xfe", b"[" * 5_000])
def test_unreadable_bodies(client, path, body):
    assert "JSON" in refusal(client.post(path, content=body), 400)


def test_forms_and_routes(client):
    cut_short = {"content": b"--b\r\n", "headers": {"content-type": "multipart/form-data; boundary=b"}}
    assert "multipart" in refusal(client.post("/train", **cut_short), 400)
    assert "'file'" in refusal(client.post("/train", files={"file": b"x,y\n1,2\n"}), 422)
    assert "'params'" in refusal(client.post("/train", data={"params": "k=3"}, files={"data": b"x,y\n"}), 400)
    assert "/docs" in refusal(client.get("/nowhere"), 404)
    assert "GET" in refusal(client.get("/predict"), 405)
    assert "all" in refusal(client.delete("/models/any?all=perhaps"), 422)
