"""Small requests that ask for much: memory stays flat, and nobody else is kept waiting."""

import io
import json
import random
from pathlib import Path

import psutil
import pytest

from tests.servers import Server, post, train
from tests.service.helpers import add_equation, refusal

MB = 1_000_000


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("costs"), max_answer="1GB") as server:
        add_equation(server.client, "line")
        coefficients = {str(label): {"x": label / 1_000} for label in range(1, 1_000)}
        wide = {"algorithm": "logistic", "classes": list(range(1_000)), "coefficients": coefficients}
        post(server.client, "/models", 201, name="many", model=wide)
        yield server


def peak(server):
    """The most memory that the server or a child has held."""
    processes = [parent := psutil.Process(server.process.pid), *parent.children()]
    assert len(processes) > 1
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in processes]
    return max(1_024 * int(status.partition("VmHWM:")[2].split()[0]) for status in statuses)


DIAGONALS = {
    "columns": {f"r{n}": {f"k{n}": n % 7} for n in range(4_900)},
    "records": [{f"k{n}": n % 7} for n in range(4_900)],
}


@pytest.mark.parametrize("form", DIAGONALS)
def test_a_table_that_is_nearly_all_absent_keys_is_refused(own, form):
    data = DIAGONALS[form]
    assert post(own.client, "/predict", 422, model="line", data=data)["code"] == "missing_column"
    assert train(own.client, "sparse", data, 422, labels=[0, 1] * 2_450)["code"] == "sparse_table"
    assert peak(own) < 300 * MB


def test_many_spellings_of_one_key_are_read_in_one_pass(own):
    post(own.client, "/models", 201, name="spelt", model=_equation_in("abcdefghijklmn"))
    rng = random.Random(0)
    rows = [{"".join(rng.choice([c, c.upper()]) for c in "abcdefghijklmn"): 0} for _ in range(20_000)]
    assert post(own.client, "/proba", model="spelt", data=rows)["probabilities"] == [[0.5, 0.5]] * 20_000


def _equation_in(feature):
    return {"algorithm": "logistic", "classes": [0, 1], "coefficients": {feature: 1}}


@pytest.mark.parametrize(
    ("path", "model", "rows", "accept", "each_row"),
    [
        ("/predict", "many", 40_000, "*/*", b"0,"),
        ("/proba", "many", 12_000, "*/*", b"0.001]"),
        ("/proba", "many", 12_000, "text/csv", b"0.001\n"),
        ("/explain", "line", 300_000, "*/*", b"contributions"),
    ],
)
def test_memory_is_flat_in_the_rows(own, path, model, rows, accept, each_row):
    response = own.client.post(path, json={"model": model, "data": {"x": [0] * rows}}, headers={"accept": accept})
    assert response.content.count(each_row) == rows - (path == "/predict")
    assert peak(own) < 300 * MB


def test_an_answer_in_pieces_is_the_answer_of_its_parts(own):
    cells = [row / 1_000 if row % 100 else "word" for row in range(1_500)]
    fields = {"model": "many", "invalid": "null", "keep": ["x"]}
    whole = post(own.client, "/proba", data={"x": cells}, **fields)
    assert whole["kept"] == {"x": cells} and [each["row"] for each in whole["problems"]] == list(range(0, 1_500, 100))
    for rows in (slice(0, 2), slice(498, 503), slice(1_498, 1_500)):
        assert (
            post(own.client, "/proba", data={"x": cells[rows]}, **fields)["probabilities"]
            == whole["probabilities"][rows]
        )
    tensor = {"name": "x", "shape": [600], "datatype": "FP64", "data": [1] * 600}
    labels, shares = post(own.client, "/v2/models/many/infer", inputs=[tensor])["outputs"]
    assert labels["data"] == [999] * 600 and shares["shape"] == [600, 1_000] and len(shares["data"]) == 600_000


def test_problems_are_capped_and_counted(own):
    answer = post(own.client, "/predict", model="line", data={"x": ["word"] * 5_000}, invalid="null")
    assert (len(answer["problems"]), answer["problem_count"], answer["predictions"]) == (1_000, 5_000, [None] * 5_000)


def test_an_answer_that_would_be_too_large_is_refused_beforehand(own):
    assert "ODDSMITH_MAX_ANSWER" in post(own.client, "/proba", 413, model="many", data={"x": [0] * 60_000})["detail"]


def test_a_file_under_the_wrong_field_is_not_held_in_memory(own):
    response = own.client.post("/train", data={"name": "m"}, files={"file": io.BytesIO(bytes(240 * MB))})
    assert refusal(response) == (422, "invalid_request") and "'file'" in response.json()["detail"]
    assert peak(own) < 300 * MB


def test_a_large_form_field_is_read_from_the_disk(own):
    labels = json.dumps([0, 1] * 4) + " " * 5 * MB
    response = own.client.post(
        "/train", data={"name": "m", "labels": labels}, files={"data": b"x\n" + b"1\n2\n3\n5\n" * 2}
    )
    assert (response.status_code, response.json()["rows"]) == (201, 8)
