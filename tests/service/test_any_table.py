"""Whatever a table or a tensor holds, the answer is a result or a 4xx."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.servers import TINY, post, train
from tests.service.strategies import scalars, values

MODEL = "any-table"
names = st.sampled_from(["x", "g", "y", "X", " g", "", "columns", "data", "index"])
cells = st.sampled_from([0, 1, 2.5, "a", "b"]) | scalars | values


@pytest.fixture(scope="module")
def client(server):
    train(server.client, MODEL, {"x": TINY["x"], "g": list("abababab"), "y": TINY["y"]})
    return server.client


def forms(columns):
    """The same table as records, columns, pandas' columns, split and matrix."""
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    indexed = {name: dict(enumerate(column)) for name, column in columns.items()}
    return [records, columns, indexed, {"columns": list(columns), "data": rows}, rows]


@st.composite
def spoilt_tables(draw):
    """A good table in any form, with a few cells replaced."""
    columns = {"x": [*TINY["x"]], "g": list("abababab"), "y": [*TINY["y"]]}
    for name, row, cell in draw(st.lists(st.tuples(st.sampled_from("xgy"), st.integers(0, 7), cells), max_size=4)):
        columns[name][row] = cell
    return draw(st.sampled_from(forms(columns)))


tables = st.one_of(
    spoilt_tables(),
    values,
    st.lists(st.dictionaries(names, cells), max_size=4),
    st.dictionaries(names, st.lists(cells, max_size=3) | values),
    st.lists(st.lists(cells, max_size=3), max_size=4),
    st.fixed_dictionaries({"columns": st.lists(names | values, max_size=3), "data": st.lists(st.lists(cells))}),
)


def send(client, path, **fields):
    response = client.post(path, content=json.dumps(fields))
    assert response.status_code in (200, 201, 400, 413, 422), response.text
    return response


@settings(max_examples=300)
@given(tables, st.sampled_from(["error", "null", "fill"]), st.none() | st.lists(names, max_size=2))
def test_scoring_any_table(client, table, invalid, keep):
    options = {"invalid": invalid, "keep": keep} if keep or invalid != "error" else {}
    for path in ("/predict", "/explain"):
        send(client, path, model=MODEL, data=table, **options)
    send(client, "/metrics", model=MODEL, data=table, invalid=invalid)
    rows = send(client, "/proba", model=MODEL, data=table, **options).json().get("probabilities", [])
    assert all(row is None or sum(row) == pytest.approx(1) for row in rows)


@settings(max_examples=150)
@given(spoilt_tables() | tables, st.sampled_from(["logistic", "lda", "qda", "naive_bayes", "knn"]))
def test_training_on_any_table(client, table, algorithm):
    trained = send(client, "/train", name="any-fit", data=table, target="y", algorithm=algorithm, validation=None)
    stored = client.delete("/models/any-fit")
    assert stored.status_code == (204 if trained.is_success else 404)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.floats(-9, 9) | st.sampled_from([None, "1", "no"]), st.sampled_from(["a", " B", "c", None])),
        min_size=1,
        max_size=5,
    )
)
def test_every_form_of_a_table_gets_the_same_answer(client, rows):
    columns = {"x": [x for x, _ in rows], "g": [g for _, g in rows]}
    first, *others = (post(client, "/predict", model=MODEL, data=form, invalid="null") for form in forms(columns))
    assert len(first["predictions"]) == len(rows) and others == [first] * 4


@st.composite
def tensors(draw):
    shape = draw(st.lists(st.sampled_from([0, 1, 1, 2, 2, 3, 2**39, -1]), max_size=3))
    datatype = draw(st.sampled_from(["FP64", "FP16", "INT8", "UINT64", "INT64", "BOOL", "BYTES"]))
    tensor, raw = {"name": draw(names), "shape": shape, "datatype": datatype}, b""
    if draw(st.booleans()):
        size = draw(st.sampled_from([0, 1, 2, 4, 5, 8, 16, 32]))
        raw = draw(st.binary(min_size=size, max_size=size) | st.just(b"\1\0\0\0a" * 2))
        tensor["parameters"] = {"binary_data_size": draw(st.just(len(raw)) | scalars)}
    else:
        tensor["data"] = draw(st.lists(cells, max_size=4) | st.lists(st.lists(cells, max_size=2), max_size=2) | values)
    return tensor, raw


@settings(max_examples=400)
@given(st.lists(tensors(), min_size=1, max_size=2))
def test_any_tensors(client, inputs):
    head = json.dumps({"inputs": [tensor for tensor, _ in inputs]}).encode()
    body, headers = head + b"".join(raw for _, raw in inputs), {"inference-header-content-length": str(len(head))}
    response = client.post(f"/v2/models/{MODEL}/infer", content=body, headers=headers)
    assert response.status_code in (200, 400, 413, 422), response.text
    assert ("outputs" if response.is_success else "error") in response.json()
