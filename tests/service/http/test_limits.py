"""Under a cap on the memory and processor time of the server, which many of these requests would far exceed."""

import gzip
import http.client
import io
import zipfile

import openpyxl
import polars as pl
import psutil
import pytest

from models.errors import LimitError
from models.spec import Limits
from models.storage.state import from_state
from service.settings import Settings
from tests.servers import TINY, Server, post, train
from tests.service.helpers import add_equation, assert_scores_tiny, events, fit_request, raw_request, refusal

MOST_BYTES, MOST_CPU_SECONDS = 1_500_000_000, 60
ROWS = 6_000
LABELS = ["no", "yes"] * (ROWS // 2)


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    settings = {"max_body": "2MB", "max_upload": "5MB", "max_rows": 1_000, "fit_memory": "500MB"}
    threads = {"POLARS_MAX_THREADS": "2"}  # Each thread's stack counts against the cap.
    with Server(tmp_path_factory.mktemp("limits"), env=threads, **settings) as server:
        process = psutil.Process(server.process.pid)  # Its children inherit these.
        process.rlimit(psutil.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
        process.rlimit(psutil.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))
        train(server.client, "tiny")
        yield server


def assert_over(server, response, setting, culprit=""):
    assert refusal(response) == (413, "limit_exceeded"), response.text
    assert f"ODDSMITH_{setting.upper()}" in response.json()["detail"] and culprit in response.json()["detail"]
    assert server.client.get("/models/big").status_code == 404
    assert_scores_tiny(server.client, "tiny")


def levels(count):
    return [f"v{row // 2 % count}" for row in range(ROWS)]


def test_the_defaults_are_the_contracts():
    contract = {"max_body": 256e6, "max_upload": 2e9, "max_rows": 5e6, "max_terms": 5_000, "max_classes": 1_000}
    contract |= {"max_degree": 10, "max_coefficients": 10_000, "max_candidates": 200, "max_folds": 2_000}
    contract |= {"max_train_seconds": 3_600, "max_queued_fits": 32}
    assert {name: Settings.model_fields[name].default for name in contract} == contract
    assert 0 < Settings().fit_memory <= psutil.virtual_memory().total / 2


@pytest.mark.parametrize("path", ["/train", "/predict", "/metrics", "/models", "/v2/models/tiny/infer"])
@pytest.mark.parametrize(("kind", "setting"), [("text/plain", "MAX_BODY"), ("multipart/form-data", "MAX_UPLOAD")])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_is_refused_before_it_has_ended(capped, path, kind, setting, chunked):
    headers, body = {"content-type": f"{kind}; boundary=b", "content-length": 10**12}, b""
    if chunked:
        chunk = b'--b\r\ncontent-disposition: form-data; name="data"\r\n\r\n' + b"0" * 5_000_000
        headers, body = {"content-type": headers["content-type"], "transfer-encoding": "chunked"}, chunk
        body = b"%x\r\n%s\r\n" % (len(chunk), chunk)
    with raw_request(capped, path, headers, body) as connection, http.client.HTTPResponse(connection) as response:
        response.begin()
        assert response.status == 413 and f"ODDSMITH_{setting}" in response.read().decode()


def test_a_forms_other_fields_count_as_a_body(capped):
    response = capped.client.post("/train", data={"name": "big", "labels": "0" * 3_000_000}, files={"data": b"x\n1\n"})
    assert_over(capped, response, "max_body")


def packed_gzip():
    return gzip.compress(b"x,y\n") + gzip.compress(b"0,1\n" * 2_500_000) * 400  # 4 GB.


def packed_zeros(write):
    file = io.BytesIO()
    write(pl.DataFrame({"x": pl.zeros(5_000_000, eager=True)}).with_columns(y="x"), file, compression="zstd")
    return file.getvalue()


def packed_parquet():
    return packed_zeros(pl.DataFrame.write_parquet)


def packed_arrow():
    return packed_zeros(pl.DataFrame.write_ipc)


def packed_workbook():
    plain, file = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as target:
        for member in source.namelist():
            target.writestr(member, source.read(member) + b" " * 20_000_000 * ("worksheets" in member))
    return file.getvalue()


@pytest.mark.parametrize("pack", [packed_gzip, packed_parquet, packed_arrow, packed_workbook])
def test_a_packed_file_is_measured_unpacked(capped, pack):
    file = pack()
    assert len(file) < 4_990_000
    response = capped.client.post("/train", data={"name": "big", "target": "y"}, files={"data": file})
    assert_over(capped, response, "max_upload", "unpacked")


def test_long_text_that_a_parquet_file_holds_once_is_never_repeated_in_memory(capped):
    file, text = io.BytesIO(), pl.Series(["w" * 10_000]).gather([0] * 200_000)  # 2 GB if written out.
    pl.DataFrame({"x": text, "y": [0, 1] * 100_000}).write_parquet(file, statistics=False)
    response = capped.client.post("/train", data={"name": "long", "target": "y"}, files={"data": file.getvalue()})
    assert response.status_code == 201 and response.json()["rows"] == 200_000, response.text


@pytest.mark.parametrize("path", ["/predict", "/proba", "/explain", "/metrics"])
def test_rows_scored_in_one_call(capped, path):
    table = {"x": [0] * 1_001, "y": ["no"] * 1_001}
    assert_over(capped, capped.client.post(path, json={"model": "tiny", "data": table}), "max_rows")
    upload = capped.client.post(path, data={"model": "tiny"}, files={"data": b"x,y\n" + b"0,no\n" * 1_001})
    assert_over(capped, upload, "max_rows")
    assert post(capped.client, path, model="tiny", data={name: cells[1:] for name, cells in table.items()})


def test_rows_in_a_tensor_or_in_bare_lists(capped):
    tensor = {"name": "x", "shape": [10**11, 1], "datatype": "FP64", "data": []}
    assert "ODDSMITH_MAX_ROWS" in post(capped.client, "/v2/models/tiny/infer", 413, inputs=[tensor])["error"]
    assert_over(capped, capped.client.post("/metrics", json={"labels": [0] * 1_001, "scores": [0] * 1_001}), "max_rows")


CROSSED = dict.fromkeys("abc", levels(300)) | {"y": LABELS}
FITS = {
    "levels": ("max_terms", "'code'", {"data": {"code": list(range(ROWS)), "y": LABELS}, "categorical": ["code"]}),
    "interactions": ("max_terms", "", {"data": CROSSED, "interactions": [["a", "b", "c"]]}),
    "columns": ("max_terms", "", {"data": {f"c{n}": TINY["x"] for n in range(5_001)} | {"y": TINY["y"]}}),
    "classes": ("max_classes", "'y'", {"data": {"x": [0, 1] * (ROWS // 2), "y": levels(1_001)}}),
    "degree": ("max_degree", "", {"degree": 11}),
    "huge degree": ("max_degree", "", {"degree": 10**15}),
    "coefficients": ("max_coefficients", "", {"data": {"x": levels(300), "y": levels(999)}}),
    "candidates": ("max_candidates", "", {"algorithm": "knn", "params": {"k": list(range(1, 202))}}),
    "folds": ("max_folds", "", {"validation": {"folds": 2_001}}),
    "fold column": (
        "max_folds",
        "'part'",
        {"data": CROSSED | {"part": levels(2_001)}, "validation": {"fold_column": "part"}},
    ),
    "memory": (
        "fit_memory",
        "qda",
        {"data": {"x": levels(1_000), "y": levels(999)}, "algorithm": "qda", "categorical": ["x"]},
    ),
}


@pytest.mark.parametrize("case", FITS)
def test_a_fit_that_is_too_large(capped, case):
    setting, culprit, fields = FITS[case]
    assert_over(capped, capped.client.post("/train", json=fit_request("big", **fields)), setting, culprit)


def many_classes(count, terms):
    """An equation whose second class has these terms, and whose others have none."""
    coefficients = {str(label): dict.fromkeys(terms, 1) if label == 1 else {} for label in range(1, count)}
    return {"algorithm": "logistic", "classes": list(range(count)), "coefficients": coefficients}


@pytest.mark.parametrize(
    ("setting", "classes", "terms"),
    [
        ("max_classes", 1_001, ["x"]),
        ("max_terms", 2, [f"x{n}" for n in range(5_001)]),
        ("max_terms", 2, [":".join(f"{letter}{n}" for letter in "abcdefghij") for n in range(5_000)]),
        ("max_degree", 2, ["x^11"]),
        ("max_coefficients", 1_000, [f"x{n}" for n in range(5_000)]),
    ],
)
def test_an_equation_that_is_too_large(capped, setting, classes, terms):
    response = capped.client.post("/models", json={"name": "big", "model": many_classes(classes, terms)})
    assert_over(capped, response, setting)


def test_an_export_that_is_too_large(capped):
    train(capped.client, "near", algorithm="knn", validation=None)
    export = capped.client.get("/models/near/export").json()
    response = capped.client.post(
        "/models", json={"name": "big", "model": export | {"groups": [[{"kind": "power", "feature": 0, "degree": 11}]]}}
    )
    assert_over(capped, response, "max_degree", "'x'")

    rows = list(range(80_000))  # A table of votes, 80,000 × 1,000, would take 640 MB.
    arrays = {"points": [[row] for row in rows], "labels": [0] * len(rows), "row_numbers": rows}
    export["classifier"] |= arrays | {"class_counts": [80] * 1_000}
    export |= {"classes": rows[:1_000], "positive": None, "threshold": None}
    with pytest.raises(LimitError, match="ODDSMITH_FIT_MEMORY"):
        from_state(export, Limits(fit_memory=5_000_000))
    post(capped.client, "/models", 201, name="votes", model=export)
    assert post(capped.client, "/predict", model="votes", data=[5])["predictions"] == [0]
    assert psutil.Process(capped.process.pid).memory_info().rss < 400_000_000


def test_a_fit_that_takes_too_long_is_ended(start_faulty):
    server = start_faulty(max_train_seconds=0.5)
    server.faults.hold_fits()
    assert "ODDSMITH_MAX_TRAIN_SECONDS" in train(server.client, "slow", status=413)["detail"]
    assert not psutil.Process(server.process.pid).children()


def test_the_cache_keeps_the_models_used_last_within_its_size(start_server):
    server = start_server(model_cache="100KB", log_level="debug")
    names = [f"m{number}" for number in range(40)]

    def loads_for(used):
        before = len(events(server, "model_loaded"))
        for name in used:
            assert post(server.client, "/predict", model=name, data={"x": 1})["model"] == name
            post(server.client, "/predict", model="busy", data={"x": 1})
        return [line["model"] for line in events(server, "model_loaded")[before:]]

    for name in (*names, "busy"):
        add_equation(server.client, name)
    assert loads_for(names) == [names[0], "busy", *names[1:]]
    assert loads_for(names[-2:]) == []
    assert loads_for(names[:2]) == names[:2]
