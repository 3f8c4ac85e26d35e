"""Scoring over HTTP, with default settings, beside other model servers."""

import json
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import psutil
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.common import as_frame, header, largest_difference, make_data, row
from benchmarks.processes import ONE_CORE, OURS, PEERS, load, peer
from tests.servers import Server, free_port, post, train

ROWS = 10_000
INFER = "/v2/models/model/infer"


def rate(value):
    return f"{value:,.0f} /s"


def exact_logistic():
    return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)


def prepare(folder, client):
    """The same logistic model for every server; and the rows to score."""
    numbers, _, y = make_data(ROWS, 20)
    x = numbers.T.round(6)
    train(client, "model", x.tolist(), labels=y.tolist())
    fitted = exact_logistic().fit(x, y)
    joblib.dump(fitted, folder / "model.joblib")
    (folder / "model.onnx").write_bytes(
        to_onnx(fitted, x[:1].astype(np.float32), options={"zipmap": False}).SerializeToString()
    )
    return x[:1_000].tolist()


def in_turns(folder, urls, body, connections):
    """Each server's best of three runs, taken in turns so that the machine's moods fall on both."""
    rounds = [[load(folder, url, body, connections, 1) for url in urls] for _ in range(3)]
    return [max(runs, key=lambda run: run["rate"]) for runs in zip(*rounds, strict=True)]


def one_row(folder, ours, onnx, rows):
    forms = {"matrix": rows[:1], "records": [{f"x{j}": value for j, value in enumerate(rows[0])}]}
    for route, field in (("proba", "probabilities"), ("predict", "predictions")):
        for form, data in forms.items():
            body, path = {"model": "model", "data": data}, f"/{route}/{form}"
            assert largest_difference(post(ours, f"/{route}", **body)[field], post(onnx, path, **body)[field]) < 1e-5
            urls = ours.base_url.join(f"/{route}"), onnx.base_url.join(path)
            busy, alone = (in_turns(folder, urls, body, count) for count in (32, 1))
            work, name = f"One row, `/{route}`, {form}", "FastAPI + pydantic + onnxruntime"
            row(f"{work}, 32 connections", busy[0]["rate"], name, busy[1]["rate"], "3× / 4×", rate, True)
            row(f"{work}, one connection (median)", alone[0]["p50"], name, alone[1]["p50"], "1.5× / 2×")


def rows_a_second(folder, client, path, body, read, expected):
    assert largest_difference(np.reshape(read(post(client, path, **body)), (-1, 2)), expected) < 1e-5
    return 1_000 * load(folder, client.base_url.join(path), body, 4)["rate"]


def as_tensor(rows):
    tensor = {"name": "x", "shape": np.shape(rows), "datatype": "FP64", "data": np.ravel(rows).tolist()}
    return {"inputs": [tensor], "outputs": [{"name": "predict_proba"}]}


def first_score(client, path, body):
    """Seconds from starting the process to the first answer."""
    post(client, path, **body)
    return time.perf_counter() - client.started


def start_mlserver(folder, port):
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port(), "metrics_port": free_port()}
    settings |= {"parallel_workers": 0, "debug": False, "metrics_dir": str(folder / "metrics")}
    model = {"name": "model", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "model.joblib"}}
    (folder / "settings.json").write_text(json.dumps(settings | {"environments_dir": str(folder / "envs")}))
    (folder / "model-settings.json").write_text(json.dumps(model))
    return peer([*ONE_CORE, ".venv-mlserver/bin/mlserver", "start", folder], port, "/v2/models/model/ready")


def logistic_servers(folder, server):
    ours, port = server.client, free_port()
    rows = prepare(folder, ours)
    batch = {"model": "model", "data": rows}
    expected, rates = post(ours, "/proba", **batch)["probabilities"], {}

    def race(name, client, path, body, read=lambda answer: answer["probabilities"]):
        rates[name] = rows_a_second(folder, client, path, body, read, expected)

    with peer([*ONE_CORE, sys.executable, PEERS / "fastapi_servers.py", "onnx", folder, port], port) as onnx:
        one_row(folder, ours, onnx, rows)
        race("FastAPI + pydantic + onnxruntime", onnx, "/proba/matrix", batch)
        race("FastAPI + orjson + onnxruntime, no checks", onnx, "/unchecked", batch)
    with start_mlserver(folder, port := free_port()) as mlserver:
        race("MLServer", mlserver, INFER, as_tensor(rows), lambda answer: answer["outputs"][0]["data"])
        for count, connections in ((1, 32), (1_000, 4)):
            body, both = as_tensor(rows[:count]), (ours, mlserver)
            assert largest_difference(*(post(each, INFER, **body)["outputs"][0]["data"] for each in both)) < 1e-5
            own, theirs = in_turns(folder, [each.base_url.join(INFER) for each in both], body, connections)
            work = f"Open Inference, {count:,} row{'s' * (count > 1)} (rows)"
            row(work, count * own["rate"], "MLServer", count * theirs["rate"], "", rate, True)
    starts, memory = {"ours": [], "theirs": []}, {}
    for attempt in range(3):
        command = [*ONE_CORE, ".venv-kserve/bin/python", PEERS / "kserve_server.py", folder, port := free_port()]
        with peer(command, port, "/v1/models/model") as kserve:
            path = "/v1/models/model:predict"
            starts["theirs"].append(first_score(kserve, path, {"instances": rows[:1]}))
            memory["theirs"] = psutil.Process(kserve.process.pid).memory_info().rss
            if not attempt:
                race("KServe", kserve, path, {"instances": rows}, lambda answer: answer["predictions"])
        environment = {"ODDSMITH_REGISTRY": str(server.settings["registry"])}
        with peer([*ONE_CORE, *OURS, "serve", "--port", port := free_port()], port, env=environment) as fresh:
            starts["ours"].append(first_score(fresh, "/proba", {"model": "model", "data": rows[:1]}))
            memory["ours"] = psutil.Process(fresh.process.pid).memory_info().rss
    race("ours", ours, "/proba", batch)
    own = rates.pop("ours")
    for name in sorted(rates, key=rates.get, reverse=True):
        target = "1.5× / 2×" if rates[name] == max(rates.values()) else ""
        row("1,000 rows as a matrix (rows)", own, name, rates[name], target, rate, True)
    row("Start to first score", min(starts["ours"]), "KServe", min(starts["theirs"]), "2×")
    row("Memory after it", memory["ours"], "KServe", memory["theirs"], "2×", lambda size: f"{size / 1e6:.0f} MB")


def other_algorithms(folder, ours):
    """Three classes, with categories where scikit-learn has the same model for them."""
    frame = as_frame(*make_data(ROWS, 12, 4, classes=3)).round(6)
    y, numbers, categories = frame.pop("y"), list(frame)[:12], list(frame)[12:]
    frame[categories] = frame[categories].astype(str)
    estimators = {
        "logistic": exact_logistic(),
        "lda": LinearDiscriminantAnalysis(),
        "qda": QuadraticDiscriminantAnalysis(),
        "naive_bayes": GaussianNB(),
        "knn": KNeighborsClassifier(),
    }
    pipelines = {}
    for name, estimator in estimators.items():
        used = [] if name == "naive_bayes" else categories
        dummies = OneHotEncoder(drop=None if name == "knn" else "first", sparse_output=False)
        columns = make_column_transformer(("passthrough", numbers), (dummies, used))
        pipelines[name] = make_pipeline(columns, StandardScaler(), estimator).fit(frame, y)
        train(ours, name, frame.to_dict("list"), labels=y.tolist(), algorithm=name, features=numbers + used)
    joblib.dump(pipelines, folder / "pipelines.joblib")
    with peer(
        [*ONE_CORE, sys.executable, PEERS / "fastapi_servers.py", "sklearn", folder, port := free_port()], port
    ) as scikit:
        for name in estimators:
            for count, connections in ((1, 32), (1_000, 4)):
                body = {"model": name, "data": frame.head(count).to_dict("records")}
                both = (ours, "/proba"), (scikit, f"/{name}")
                assert (
                    largest_difference(*(post(client, path, **body)["probabilities"] for client, path in both)) < 2e-3
                )
                own, theirs = (
                    count * load(folder, c.base_url.join(path), body, connections)["rate"] for c, path in both
                )
                work = f"`{name}`, 3 classes, {count:,} mixed record{'s' * (count > 1)} (rows)"
                row(work, own, "FastAPI + scikit-learn", theirs, "", rate, True)


def main():
    header("Scoring over HTTP")
    with tempfile.TemporaryDirectory() as folder, Server(folder, command=(*ONE_CORE, *OURS)) as server:
        logistic_servers(Path(folder), server)
        other_algorithms(Path(folder), server.client)


if __name__ == "__main__":
    main()
