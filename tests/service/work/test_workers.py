import contextlib
import itertools
import math
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest

from tests.servers import clean_environment, post, train, wait_until
from tests.service.helpers import (
    add_equation,
    assert_scores_tiny,
    ended,
    events,
    faulty_server,
    figures,
    held,
    job_once,
    patched_command,
    start_job,
    together,
)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with faulty_server(tmp_path_factory.mktemp("workers"), workers=2) as server:
        yield server


def workers_of(server):
    def living():
        started = [line["pid"] for line in events(server, "Application startup complete.")]
        return len(alive := list(filter(psutil.pid_exists, started))) == 2 and alive

    return [psutil.Process(pid) for pid in wait_until(living, 90)]


@pytest.fixture
def clients(pair):
    """One connection to each worker, made while the other is paused."""
    with contextlib.ExitStack() as stack:
        stack.callback(pair.faults.release_fits)
        found, limits = [], httpx.Limits(max_connections=1, keepalive_expiry=None)
        for other in reversed(workers_of(pair)):
            client = stack.enter_context(httpx.Client(base_url=pair.url, limits=limits, timeout=120, trust_env=False))
            other.suspend()
            try:
                wait_until(lambda other=other: other.status() == psutil.STATUS_STOPPED)
                client.get("/health")
            finally:
                other.resume()
            found.append(client)
        yield found


def served(client, ref):
    answer = client.post("/predict", json={"model": ref, "data": {"x": 1}})
    return answer.json()["version"] if answer.is_success else answer.status_code


def test_an_acknowledged_change_is_seen_by_the_next_request_on_every_worker(clients, name):
    def seen(ref=name):
        return [served(client, ref) for client in clients]

    assert seen() == [404, 404]
    for writer, first in zip(clients, (1, 3), strict=True):
        for version in (first, first + 1):
            train(writer, name)
            assert seen() == [version, version]
        writer.put(f"/models/{name}/live", json={"version": first})
        assert seen() == [first, first]
        assert seen(f"{name}@{first + 1}") == [first + 1] * 2
        writer.delete(f"/models/{name}@{first + 1}")
        assert seen(f"{name}@{first + 1}") == [404, 404]
        writer.delete(f"/models/{name}")
        assert seen() == [404, 404]


def test_any_worker_follows_and_cancels_any_job(pair, clients, name):
    owner, other = clients
    pair.faults.hold_fits()
    key = {"idempotency-key": name}
    place = start_job(owner, name, key)
    assert start_job(other, name, key) == place
    assert job_once(other, place, lambda job: job["stage"] == "fitting")["state"] == "running"
    assert other.delete(place).json()["state"] == "cancelled"
    assert owner.get(place).json()["state"] == "cancelled"
    assert served(owner, name) == 404


def test_fits_do_not_multiply_with_workers(pair, clients, name):
    pair.faults.hold_fits()
    places = [(client, start_job(client, name)) for client in clients * 3]
    held(pair, 2)
    assert [client.get(place).json()["state"] for client, place in places] == ["running"] * 2 + ["queued"] * 4
    pair.faults.release_fits()
    assert sorted(ended(*each)["model"]["version"] for each in places) == [1, 2, 3, 4, 5, 6]


def test_twenty_trains_at_once_give_twenty_versions(pair, name):
    models = together(lambda spelt: train(pair.client, spelt), [name, name.upper()] * 10)
    assert sorted(model["version"] for model in models) == list(range(1, 21))
    versions = pair.client.get(f"/models/{name}/versions").json()["versions"]
    assert [(each["version"], each["live"]) for each in versions] == [(n, n == 20) for n in range(1, 21)]
    for version in range(1, 21):
        assert_scores_tiny(pair.client, f"{name}@{version}")


def test_promote_against_delete_never_leaves_a_dangling_live_version(clients, name):
    live = add_equation(clients[0], name)["version"]
    for promoter, deleter in [clients, clients[::-1]] * 15:
        version = add_equation(clients[0], name, promote=False)["version"]
        assert served(promoter, f"{name}@{version}") == version
        racers = [
            (promoter, "PUT", f"/models/{name}/live", {"version": version}),
            (deleter, "DELETE", f"/models/{name}@{version}", None),
        ]
        statuses = together(lambda racer: racer[0].request(*racer[1:3], json=racer[3]).status_code, racers)
        assert statuses in ([200, 409], [404, 204])
        live = version if statuses[0] == 200 else live
        assert [served(client, name) for client in clients] == [live, live]


def test_promoting_and_deleting_under_load_fails_no_request(pair, clients, name):
    add_equation(pair.client, name, intercept=0.1)
    done, seen = threading.Event(), [set(), set()]

    def score(client, versions):
        for rows in itertools.cycle([1, 3]):
            answer = post(client, "/proba", model=name, data=[{"x": 0}] * rows)
            assert answer["probabilities"][0][1] == pytest.approx(1 / (1 + math.exp(-answer["version"] / 10)))
            versions.add(answer["version"])
            if done.is_set():
                return

    with ThreadPoolExecutor(2) as threads:
        loads = [threads.submit(score, *each) for each in zip(clients, seen, strict=True)]
        try:
            for version in range(2, 22):
                add_equation(pair.client, name, intercept=version / 10, promote=False)
                assert pair.client.put(f"/models/{name}/live", json={"version": version}).status_code == 200
                assert pair.client.delete(f"/models/{name}@{version - 1}").status_code == 204
                wait_until(lambda v=version: all(v in each for each in seen) or any(load.done() for load in loads))
        finally:
            done.set()
        for load in loads:
            load.result()
    assert all(versions >= set(range(2, 22)) for versions in seen)


def test_prometheus_sums_over_the_workers(clients, name):
    before = [figures(client) for client in clients][-1]
    for client in clients:
        train(client, name, promote=client is clients[0])
        post(client, "/predict", model=name, data={"x": 1})
        post(client, "/predict", model=name, data={"x": [0, 0, 1, "text"]}, invalid="null")
        post(client, "/predict", 422, model=name, data={"x": ["text", None]})
        assert client.post("/predict", data={"model": name}, files={"data": b"x\n0\n"}).status_code == 200
    expected = {
        f'oddsmith_rows_total{{model="{name}",version="1"}}': 2 * 5,
        f'oddsmith_invalid_rows_total{{model="{name}",version="1"}}': 2 * 3,
        f'oddsmith_predictions_total{{class="no",model="{name}",version="1"}}': 2 * 3,
        f'oddsmith_predictions_total{{class="yes",model="{name}",version="1"}}': 2 * 2,
        'oddsmith_requests_total{route="POST /predict",status="422"}': 2,
        'oddsmith_fits_total{state="succeeded"}': 2,
        "oddsmith_fit_seconds_count": 2,
        'oddsmith_requests_total{route="POST /predict",status="200"}': 2 * 3,
        'oddsmith_request_seconds_count{route="POST /predict"}': 2 * 4,
    }

    def gained(client):
        after = figures(client)
        return {series: after.get(series, 0) - before.get(series, 0) for series in expected}

    for client in clients:  # A request is counted just after its answer.
        with contextlib.suppress(AssertionError):
            wait_until(lambda client=client: gained(client) == expected)
        assert gained(client) == expected


def test_a_killed_worker_is_replaced_and_its_turn_and_figures_are_not_lost(pair, clients, name):
    train(clients[0], name)
    assert_scores_tiny(clients[0], name)
    rows = f'oddsmith_rows_total{{model="{name}",version="1"}}'
    wait_until(lambda: rows in figures(clients[1]))  # Workers tell each other a few times a second.
    pair.faults.hold_fits()
    for _ in range(2):
        start_job(clients[0], name)
    (worker,) = {child.parent() for child in held(pair, 2)}
    worker.kill()
    wait_until(lambda: not worker.is_running())
    pair.faults.release_fits()
    assert train(clients[1], name)["version"] == 2
    assert figures(clients[1])[rows] == 2
    assert worker not in workers_of(pair)


def test_a_server_whose_workers_cannot_start_ends_with_a_failure(tmp_path):
    command = patched_command(tmp_path, "from service import runtime", "runtime.Services = None")
    options = ["serve", "--workers", "2", "--port", "0", "--registry", tmp_path / "registry"]
    environment = clean_environment() | {"PYTHONPATH": str(Path(__file__).parents[3])}
    done = subprocess.run([*command, *options], env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "could not start" in done.stderr
