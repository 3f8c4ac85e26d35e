import json
import struct

import numpy as np
import pytest

from tests.servers import TINY, post, train
from tests.service.helpers import add_equation

# The odds are 3^(x + 2 z): rows (0, 0), (1, 0), (0, 1) have the probabilities 1/2, 3/4 and 9/10.
PAIR = {"algorithm": "logistic", "classes": [0, 1], "coefficients": {"x": np.log(3), "z": np.log(9)}}
MATRIX = [[0, 0], [1, 0], [0, 1]]
EXPECTED = [0.5, 0.5, 0.25, 0.75, 0.1, 0.9]
BOTH = [{"name": "predict"}, {"name": "predict_proba"}]


@pytest.fixture(scope="module")
def pair(server):
    post(server.client, "/models", 201, name="infer-pair", model=PAIR)
    return "/v2/models/infer-pair"


def tensor(name, shape, data, datatype="FP64"):
    return {"name": name, "shape": shape, "datatype": datatype, "data": data}


def post_binary(client, model, *tensors, length=None, extra=b""):
    inputs = [each | {"data": None, "parameters": {"binary_data_size": len(each["data"])}} for each in tensors]
    head = json.dumps({"inputs": inputs, "outputs": BOTH}).encode()
    body = head + b"".join(each["data"] for each in tensors) + extra
    return client.post(
        f"{model}/infer", content=body, headers={"inference-header-content-length": length or str(len(head))}
    )


def probabilities(response):
    assert response.status_code == 200, response.text
    return response.json()["outputs"][1]["data"]


def test_health_and_metadata(client, pair):
    assert client.get("/v2/health/live").json()["live"] and client.get("/v2/health/ready").json()["ready"]
    assert client.get("/v2").json()["extensions"] == ["binary_tensor_data"]
    for model in (pair, f"{pair}/versions/1"):
        assert client.get(f"{model}/ready").json() == {"name": "infer-pair", "ready": True}
        about = client.get(model).json()
        assert about["versions"] == ["1"]
        assert about["inputs"] == [{"name": name, "datatype": "FP64", "shape": [-1]} for name in "xz"]
        assert [(each["datatype"], each["shape"]) for each in about["outputs"]] == [("INT64", [-1]), ("FP64", [-1, 2])]


@pytest.mark.parametrize(
    "inputs",
    [
        [tensor("input-0", [3, 2], MATRIX)],
        [tensor("input-0", [3, 2], [0, 0, 1, 0, 0, 1], "INT32")],
        [tensor("Z", [3], [0, 0, 1]), tensor("x", [3, 1], [[0], [1], [0]]), tensor("extra", [3], list("abc"), "BYTES")],
    ],
)
@pytest.mark.parametrize("padding", [0, 5_000], ids=["short", "parsed at once"])
def test_json_tensors(client, pair, inputs, padding):
    others = {"model_name": "infer-pair", "parameters": {"note": "[" * padding}}
    answer = post(client, f"{pair}/infer", id="42", inputs=inputs, outputs=BOTH, **others)
    labels, shares = answer.pop("outputs")
    assert answer == {"model_name": "infer-pair", "model_version": "1", "id": "42"}
    assert labels == tensor("predict", [3], [1, 1, 1], "INT64")
    assert shares == tensor("predict_proba", [3, 2], pytest.approx(EXPECTED))


@pytest.mark.parametrize(
    "data",
    [[0.5] * 1_999 + [odd] for odd in ([0.5], None, "many", True)] + [[0.5] * 1_999, [[0.5] * 1_000] * 2],
    ids=["nested", "gap", "word", "boolean", "short", "transposed"],
)
def test_a_long_json_tensor_is_checked_as_a_short_one_is(client, pair, data):
    assert post(client, f"{pair}/infer", 422, inputs=[tensor("all", [1_000, 2], data)])["error"]


@pytest.mark.parametrize("datatype", ["FP16", "FP32", "FP64", "INT8", "INT64", "UINT8", "UINT32", "UINT64"])
def test_binary_tensors(client, pair, datatype):
    raw = np.array(MATRIX, datatype.lower().replace("fp", "float")).tobytes()
    assert probabilities(post_binary(client, pair, tensor("all", [3, 2], raw, datatype))) == pytest.approx(EXPECTED)


def test_a_large_binary_tensor(client, pair):
    raw = np.array(MATRIX * 30_000, float).tobytes()
    found = probabilities(post_binary(client, pair, tensor("all", [90_000, 2], raw)))
    np.testing.assert_allclose(found, EXPECTED * 30_000)


@pytest.mark.parametrize(
    ("levels", "datatype", "raw"),
    [
        (["né", "b"], "BYTES", b"\x03\0\0\0n\xc3\xa9\x01\0\0\0b"),
        ([False, True], "BOOL", b"\0\1"),
        ([2**60, 2**60 + 1], "INT64", struct.pack("<2q", 2**60, 2**60 + 1)),
    ],
)
@pytest.mark.parametrize("tensor_name", ["x", "input-0"])
def test_binary_categories(client, name, levels, datatype, raw, tensor_name):
    train(client, name, TINY | {"x": [levels[x] for x in TINY["x"]]}, categorical=["x"])
    response = post_binary(client, f"/v2/models/{name}", tensor(tensor_name, [2, 1], raw, datatype))
    assert probabilities(response) == pytest.approx([0.75, 0.25, 0.25, 0.75])


def test_the_version_in_the_path_scores_and_both_outputs_are_the_default(client, name):
    for intercept in (-5, 5):
        add_equation(client, name, intercept)
    for path, version, label in (("", "2", "yes"), ("/versions/1", "1", "no")):
        answer = post(client, f"/v2/models/{name}{path}/infer", inputs=[tensor("x", [1], [0])])
        assert (answer["model_version"], answer["outputs"][0]) == (version, tensor("predict", [1], [label], "BYTES"))
        assert [output["name"] for output in answer["outputs"]] == ["predict", "predict_proba"]


def test_errors_have_the_protocols_shape(client, pair):
    def infer(*inputs, **fields):
        return client.post(f"{pair}/infer", json={"inputs": inputs, **fields})

    row = tensor("all", [1, 2], bytes(16))
    answers = [
        (404, "absent", client.get("/v2/models/absent/ready")),
        (404, "9", client.get(f"{pair}/versions/9")),
        (400, "JSON", client.post(f"{pair}/infer", content=b"{")),
        (400, "Length", post_binary(client, pair, row, length="99999")),
        (422, "follow", post_binary(client, pair, row, extra=b"\0")),
        (422, "FP64", post_binary(client, pair, row | {"data": bytes(15)})),
        (422, "shape", infer(tensor("all", [2, 2], [1, 2, 3]))),
        (422, "features", infer(tensor("all", [1, 3], [1, 2, 3]))),
        (422, "'z'", infer(tensor("x", [1], [1]))),
        (422, "'text'", infer(tensor("all", [1, 2], [1, "text"], "BYTES"))),
        (422, "predict_proba", infer(tensor("all", [1, 2], [1, 2]), outputs=[{"name": "odds"}])),
    ]
    for status, culprit, answer in answers:
        assert (answer.status_code, list(answer.json())) == (status, ["error"]) and culprit in answer.json()["error"]
