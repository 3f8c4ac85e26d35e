"""Scoring over HTTP beside other model servers, each on one core:  python -m benchmarks.serving [ROUNDS]

oddsmith has its default settings, so that every row is checked and counted for drift, and a key. Each figure is the
median of several one-second runs, taken in turns so that the machine's moods fall on both servers.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import httpx
import joblib
import lightgbm
import numpy as np
import psutil
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

from benchmarks.common import LEVELS, as_frame, header, largest_difference, make_data, row
from benchmarks.processes import KEY, ONE_CORE, OURS, PEERS, load, peer
from tests.servers import Server, free_port, post, train

ROUNDS = int(sys.argv[1]) if len(sys.argv) > 1 else 3
ROWS = 10_000
INFER = "/v2/models/model/infer"
BUSY, FEW = 32, 4  # Connections, for small requests and for large.


class Ask(NamedTuple):
    """One request to one server."""

    client: httpx.Client
    path: str
    body: dict

    def answer(self):
        return post(self.client, self.path, **self.body)

    def probabilities(self):
        """Of the second class."""
        answer = self.answer()
        found = answer["outputs"][-1]["data"] if "outputs" in answer else answer.get("probabilities")
        return np.reshape(found or answer["predictions"], (-1, 2))[:, 1]


def rate(value):
    return f"{value:,.0f} /s"


def race(folder, peer_name, theirs, connections, ours):
    """`ours` maps each kind of work to its request. All are set against the peer's one request."""
    asks = [theirs, *ours.values()]
    for ask in asks:
        ask.answer()  # Loads the model.
        ask.client.get("/health", headers={"connection": "close"})  # Leaves wrk's connections alone on the server.
    rounds = [
        [load(folder, ask.client.base_url.join(ask.path), ask.body, connections, 1)["rate"] for ask in asks]
        for _ in range(ROUNDS)
    ]
    their_rate, *our_rates = map(statistics.median, zip(*rounds, strict=True))
    for work, our_rate in zip(ours, our_rates, strict=True):
        conditions = f"{connections} connections" if connections > 1 else "one connection"
        row(f"{work}, {conditions}", our_rate, peer_name, their_rate, rate, True)


def agreeing(ours, theirs):
    assert largest_difference(ours.probabilities(), theirs.probabilities()) < 1e-5
    return ours


def proba(client, data, model="model", **options):
    return Ask(client, "/proba", {"model": model, "data": data, **options})


def infer(client, rows):
    tensor = {"name": "x", "shape": np.shape(rows), "datatype": "FP64", "data": np.ravel(rows).tolist()}
    return Ask(client, INFER, {"inputs": [tensor], "outputs": [{"name": "predict_proba"}]})


def as_records(rows):
    return [{f"x{j}": value for j, value in enumerate(cells)} for cells in rows]


def untidy(number, record):
    """The record with a date and an amount, and in one of ten a gap."""
    day, amount = f"2024-{number % 12 + 1:02}-{number % 28 + 1:02}", f"${1_000 * abs(record['x2']):,.2f}"
    return record | {"x0": record["x0"] if number % 10 else None, "x1": day, "x2": amount}


def prepare_logistic(folder, client):
    """The same logistic model of 20 numbers for every server; and the rows to score."""
    numbers, _, y = make_data(ROWS, 20)
    x = numbers.T.round(6)
    train(client, "model", x.tolist(), labels=y.tolist())
    train(client, "untidy", [untidy(*each) for each in enumerate(as_records(x.tolist()))], labels=y.tolist())
    fitted = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(x, y)
    joblib.dump(fitted, folder / "model.joblib")
    onnx = to_onnx(fitted, x[:1].astype(np.float32), options={"zipmap": False})
    (folder / "model.onnx").write_bytes(onnx.SerializeToString())
    return x[:1_000].tolist()


def start_peer(script, *arguments, python=sys.executable, health="/health"):
    port = free_port()
    return peer([*ONE_CORE, python, PEERS / script, *arguments, port], port, health)


def against_granian(folder, ours, rows):
    name, records = "Granian + orjson + onnxruntime, no checks", as_records(rows)
    with start_peer("granian_server.py", "onnx", folder) as granian:

        def same_work(work, data, connections, **more):
            theirs = proba(granian, data)._replace(path="/records" if isinstance(data[0], dict) else "/matrix")
            race(folder, name, theirs, connections, {work: agreeing(proba(ours, data), theirs), **more})

        other_routes = {
            "One row by Open Inference": infer(ours, rows[:1]),
            "One row by `/explain`": proba(ours, rows[:1])._replace(path="/explain"),
        }
        same_work("One row", rows[:1], BUSY, **other_routes)
        options = proba(ours, records[:1], threshold=0.3, invalid="null", keep=["x0"])._replace(path="/predict")
        other_records = {
            "One record with `threshold`, `invalid` and `keep`": options,
            "One record with a gap, a date and an amount": proba(ours, [untidy(0, records[0])], "untidy"),
        }
        same_work("One record", records[:1], BUSY, **other_records)
        same_work("Two rows", rows[:2], BUSY)
        same_work("Ten rows", rows[:10], BUSY)
        same_work("One row", rows[:1], 1)
        same_work("1,000 rows", rows, FEW)
        same_work("1,000 records", records, FEW)


def against_lightgbm(folder, ours):
    """The models differ, so their log losses on new rows are shown in place of a check that they agree."""
    frame = as_frame(*make_data(ROWS + 1_000, 12, 4)).round(6)
    y = frame.pop("y").to_numpy()
    records = frame.astype({name: str for name in frame if name.startswith("c")}).to_dict("records")
    train(ours, "gam", records[:ROWS], labels=y[:ROWS].tolist(), algorithm="gam", validation=None)
    booster = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(frame[:ROWS], y[:ROWS]))
    booster.pandas_categorical = None
    booster.save_model(folder / "lightgbm.txt")
    (folder / "levels.json").write_text(json.dumps({name: LEVELS for name in frame if name.startswith("c")}))
    with start_peer("granian_server.py", "lightgbm", folder) as granian:
        asks = proba(ours, records[ROWS:], "gam"), Ask(granian, "/records", {"data": records[ROWS:]})
        our_loss, their_loss = (
            -np.log(np.where(y[ROWS:], shares, 1 - shares)).mean()
            for shares in (asks[0].probabilities(), np.array(asks[1].answer()["probabilities"]))
        )
        name = f"Granian + orjson + LightGBM (100 trees, log loss {their_loss:.3f})"
        for work, data, connections in (
            ("one mixed record", records[-1:], BUSY),
            ("1,000 of them", records[ROWS:], FEW),
        ):
            work = f"`gam` (log loss {our_loss:.3f}), {work}"
            theirs = Ask(granian, "/records", {"data": data})
            race(folder, name, theirs, connections, {work: proba(ours, data, "gam")})


def against_fastapi(folder, ours, rows):
    with start_peer("fastapi_server.py", folder) as fastapi:
        theirs = proba(fastapi, rows[:1])._replace(path="/matrix")
        work = {"One row": agreeing(proba(ours, rows[:1]), theirs)}
        race(folder, "FastAPI + pydantic + onnxruntime", theirs, BUSY, work)


def against_mlserver(folder, ours, rows):
    port = free_port()
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port(), "metrics_port": free_port()}
    settings |= {"parallel_workers": 0, "debug": False, "metrics_dir": str(folder / "metrics")}
    model = {"name": "model", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "model.joblib"}}
    (folder / "settings.json").write_text(json.dumps(settings | {"environments_dir": str(folder / "envs")}))
    (folder / "model-settings.json").write_text(json.dumps(model))
    with peer([*ONE_CORE, ".venv-mlserver/bin/mlserver", "start", folder], port, "/v2/models/model/ready") as mlserver:
        for work, data, connections in (("One row", rows[:1], BUSY), ("1,000 rows", rows, FEW)):
            theirs = infer(mlserver, data)
            work = {f"{work} by Open Inference": agreeing(infer(ours, data), theirs)}
            race(folder, "MLServer", theirs, connections, work)


def first_score(ask):
    """Seconds from starting the process to the first answer, and its memory then."""
    ask.answer()
    return time.perf_counter() - ask.client.started, psutil.Process(ask.client.process.pid).memory_info().rss


def against_kserve(folder, registry, rows):
    ours, theirs = [], []
    for _ in range(ROUNDS):
        with start_peer(
            "kserve_server.py", folder, python=".venv-kserve/bin/python", health="/v1/models/model"
        ) as kserve:
            theirs.append(first_score(Ask(kserve, "/v1/models/model:predict", {"instances": rows[:1]})))
        port = free_port()
        with peer([*ONE_CORE, *OURS, "serve", "--port", port, "--registry", registry], port) as fresh:
            ours.append(first_score(proba(fresh, rows[:1])))
    (our_time, our_memory), (their_time, their_memory) = np.median(ours, axis=0), np.median(theirs, axis=0)
    row("Start to first score", our_time, "KServe", their_time)
    row("Memory after it", our_memory, "KServe", their_memory, lambda size: f"{size / 1e6:.0f} MB")


def main():
    header("Scoring over HTTP (requests a second)")
    with tempfile.TemporaryDirectory() as name, Server(name, command=(*ONE_CORE, *OURS), api_key=KEY) as server:
        folder, ours = Path(name), server.client
        rows = prepare_logistic(folder, ours)
        against_granian(folder, ours, rows)
        against_lightgbm(folder, ours)
        against_fastapi(folder, ours, rows)
        against_mlserver(folder, ours, rows)
        against_kserve(folder, server.settings["registry"], rows)


if __name__ == "__main__":
    main()
