"""A bounded mixed load on a server of its own, on loopback: `python -m benchmarks.soak [--seconds 600]`.

Prints the memory of the server's processes over time, then each kind of request with its errors.
Exits with 1 if any answer was not the one expected.
"""

import argparse
import gzip
import itertools
import json
import math
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import psutil

from service.example import loans, loans_csv
from tests.servers import Server, post, train

KEY = "soak"
ROWS, CSV = loans(), loans_csv().encode()
LARGE = ROWS * 50  # Over a megabyte as JSON, so a child process scores it.
ALGORITHMS = ("logistic", "gam", "lda", "qda", "naive_bayes", "knn", "null")
SAMPLES = 20
SPARSE = {f"r{row}": {f"k{row}": 1} for row in range(10_000)}  # Small as JSON, and 100 million cells as a table.
FAULTY = [{"balance": "much", "income": "little", "student": "maybe"}] * 50_000
FAR = [{"balance": 1.7e12, "income": 1.7e12, "student": "No"}] * 20


class Caller:
    """One connection, and what it was answered."""

    def __init__(self, url: str) -> None:
        self.client = httpx.Client(
            base_url=url, headers={"authorization": f"Bearer {KEY}"}, timeout=120, trust_env=False
        )
        self.sent: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()

    def call(self, kind: str, status: int, method: str, path: str, **options: Any) -> httpx.Response:
        self.sent[kind] += 1
        try:
            response = self.client.request(method, path, **options)
            if response.status_code != status:
                raise httpx.HTTPError(f"{kind}: {response.status_code} {response.text[:300]}")
        except httpx.HTTPError:
            self.errors[kind] += 1
            raise
        return response

    def repeat(self, step: Callable[["Caller", int], None], pause: float, done: threading.Event) -> None:
        with self.client:
            for turn in itertools.count():
                try:
                    step(self, turn)
                except httpx.HTTPError as error:
                    if self.errors.total() <= 10:
                        print(repr(error), file=sys.stderr)
                if done.wait(pause):
                    return


def score(caller: Caller, turn: int) -> None:
    path = ("/predict", "/proba", "/explain")[turn % 3]
    rows = ROWS[:100] if turn % 10 == 0 else ROWS[turn % len(ROWS)]
    caller.call(path, 200, "POST", path, json={"model": "loans", "data": rows})


def score_otherwise(caller: Caller, turn: int) -> None:
    tensor = {"name": "all", "shape": [1, 3], "datatype": "BYTES", "data": ["900", "30000", "No"]}
    caller.call("infer", 200, "POST", "/v2/models/loans/infer", json={"inputs": [tensor]})
    caller.call("upload", 200, "POST", "/proba", data={"model": "loans"}, files={"data": CSV})
    caller.call("assess", 200, "POST", "/metrics", json={"model": "loans", "data": ROWS})
    if turn % 5 == 0:
        caller.call("large body", 200, "POST", "/predict", json={"model": "loans", "data": LARGE})


def replace_version(caller: Caller, turn: int) -> None:
    """Train, in the background every other time; promote the new version; delete the old."""
    old = caller.call("describe", 200, "GET", "/models/loans").json()["version"]
    fields = {
        "name": "loans",
        "target": "default",
        "algorithm": ALGORITHMS[turn // 2 % len(ALGORITHMS)],
        "promote": "false",
    }
    upload = {"data": fields, "files": {"data": CSV}}
    if turn % 2:
        job = caller.call("train", 202, "POST", "/train", headers={"prefer": "respond-async"}, **upload).json()
        while job["state"] in ("queued", "running"):
            time.sleep(0.05)
            job = caller.call("job", 200, "GET", f"/jobs/{job['id']}").json()
        new = (job["model"] or {}).get("version")
    else:
        new = caller.call("train", 201, "POST", "/train", **upload).json()["version"]
    caller.call("promote", 200, "PUT", "/models/loans/live", json={"version": new})
    caller.call("delete", 204, "DELETE", f"/models/loans@{old}")


def misuse(caller: Caller, turn: int) -> None:
    caller.call("bad request", 400, "POST", "/predict", content=b'{"model": ')
    caller.call("bad request", 401, "GET", "/models", headers={"authorization": f"Bearer {turn}"})
    caller.call("bad request", 404, "GET", f"/nothing-{turn}")
    caller.call("bad request", 404, "POST", "/predict", json={"model": f"absent-{turn}", "data": ROWS[0]})
    caller.call("bad request", 422, "POST", "/proba", json={"model": "loans", "data": ROWS[0] | {"income": "a"}})
    caller.call("bad request", 422, "POST", "/train", data={"name": "bad", "target": "absent"}, files={"data": CSV})


def cost_more_than_they_show(caller: Caller, turn: int) -> None:
    caller.call("sparse table", 422, "POST", "/proba", json={"model": "loans", "data": SPARSE})
    caller.call("faulty cells", 200, "POST", "/proba", json={"model": "loans", "data": FAULTY, "invalid": "null"})
    caller.call("far rows", 200, "POST", "/proba", json={"model": "neighbours", "data": FAR})
    caller.call("long explain", 200, "POST", "/explain", json={"model": "formula", "data": LARGE})
    caller.call("wrong field", 422, "POST", "/proba", data={"model": "loans"}, files={"file": CSV * 500})


def call_oddly(caller: Caller, turn: int) -> None:
    """Beside connections that fall silent, one of them halfway through its request."""
    address, body = ("127.0.0.1", caller.client.base_url.port), json.dumps({"model": "loans", "data": ROWS[0]}).encode()
    with socket.create_connection(address), socket.create_connection(address) as half_sent:
        half_sent.sendall(b"POST /proba HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
        caller.call("gzip", 200, "POST", "/proba", content=gzip.compress(body), headers={"content-encoding": "gzip"})
        caller.call("h2c", 200, "POST", "/proba", content=body, headers={"connection": "Upgrade", "upgrade": "h2c"})


def look_after(caller: Caller, turn: int) -> None:
    caller.call("drift", 200, "GET", "/models/formula/drift")
    caller.call("drift", 200, "POST", "/drift", json={"model": "formula", "data": ROWS})
    caller.call("compare", 200, "POST", "/metrics", json={"model": "loans", "against": "formula", "data": ROWS})
    caller.call("sql", 200, "GET", "/models/formula/export?format=sql")
    caller.call("history", 200, "GET", "/models/loans/history")


def watch(caller: Caller, turn: int) -> None:
    caller.call("scrape", 200, "GET", "/metrics")
    caller.call("health", 200, "GET", "/health")
    caller.call("list", 200, "GET", "/models")


LOADS = [
    (score, 0.002),
    (score, 0.002),
    (score_otherwise, 0.2),
    (replace_version, 0.5),
    (misuse, 0.3),
    (cost_more_than_they_show, 3.0),
    (call_oddly, 0.1),
    (look_after, 2.0),
    (watch, 1.0),
]
"""Each step, with the seconds between its turns."""


def memory_line(server: Server) -> str:
    """Resident megabytes of the serving processes and of their low-priority children, and the open files."""
    top = psutil.Process(server.process.pid)
    serving = children = count = files = 0
    for process in [top, *top.children(recursive=True)]:
        try:
            size, is_child = process.memory_info().rss, "service.work.child" in " ".join(process.cmdline())
            files += process.num_fds()
        except psutil.Error:
            continue
        serving, children, count = serving + size * (not is_child), children + size * is_child, count + is_child
    return f"{serving / 1e6:11.1f} {children / 1e6:12.1f} {count:9} {files:6}"


def soak(server: Server, seconds: float) -> list[Caller]:
    train(server.client, "loans", ROWS, target="default")
    train(server.client, "neighbours", loans(50_000), target="default", algorithm="knn", validation=None)
    post(server.client, "/train", 201, name="formula", data=ROWS, formula="default ~ ns(balance, 3) + log(income)")
    callers, done, started = [Caller(server.url) for _ in LOADS], threading.Event(), time.monotonic()
    print("seconds  requests  errors  serving MB  children MB  children  files")
    with ThreadPoolExecutor(len(LOADS)) as threads:
        runs = [threads.submit(caller.repeat, *load, done) for caller, load in zip(callers, LOADS, strict=True)]
        try:
            for sample in range(1, SAMPLES + 1):
                time.sleep(max(0, started + seconds * sample / SAMPLES - time.monotonic()))
                sent = sum(caller.sent.total() for caller in callers)
                errors = sum(caller.errors.total() for caller in callers)
                print(f"{time.monotonic() - started:7.0f} {sent:9} {errors:7} {memory_line(server)}", flush=True)
        finally:
            done.set()
    for run in runs:
        run.result()
    return callers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    if not 0 < options.seconds < math.inf:
        parser.error("--seconds must be positive and finite")
    with tempfile.TemporaryDirectory() as folder, Server(folder, workers=options.workers, api_key=KEY) as server:
        callers = soak(server, options.seconds)
        logged = server.log.read_text().count('"level":"error"')
    sent: Counter[str] = sum((caller.sent for caller in callers), Counter())
    errors: Counter[str] = sum((caller.errors for caller in callers), Counter())
    print("\nkind          requests  errors")
    for kind, count in sent.most_common():
        print(f"{kind:12} {count:9} {errors[kind]:7}")
    print(f"{sent.total():,} requests, {errors.total():,} errors, {logged:,} errors in the server's log")
    sys.exit(bool(errors or logged))


if __name__ == "__main__":
    main()
