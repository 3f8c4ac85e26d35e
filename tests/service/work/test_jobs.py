import errno
import json
import random
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from service.jobs.board import JobBoard, JobRecord
from service.registry.disk import DiskStore
from tests.servers import train, wait_until
from tests.service.helpers import (
    BACKGROUND,
    assert_scores_tiny,
    ended,
    events,
    faulty_server,
    figures,
    fit_request,
    held,
    is_gone,
    job_once,
    raw_request,
    refusal,
    start_job,
    together,
)

FORM = {"content-type": "multipart/form-data; boundary=b"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with faulty_server(tmp_path_factory.mktemp("jobs"), max_queued_fits=1) as server:
        train(server.client, "steady")
        yield server


@pytest.fixture
def holding(shared):
    """A server that holds each fit until the test releases it."""
    shared.faults.hold_fits()
    yield shared
    shared.faults.release_fits()


def form(name, rows):
    fields = {"name": name, "target": "y", "data": "x,y\n" + "0,no\n1,yes\n0,yes\n1,no\n" * (rows // 4)}
    parts = [f'--b\r\ncontent-disposition: form-data; name="{key}"\r\n\r\n{text}\r\n' for key, text in fields.items()]
    return ("".join(parts) + "--b--\r\n").encode()


def scratch_files(server):
    return list(server.scratch.glob("oddsmith-run-*/tmp*"))


def test_a_background_fit_shows_its_progress_and_then_its_model(holding, name):
    client = holding.client
    place = start_job(client, name)
    job = job_once(client, place, lambda job: job["stage"] == "fitting")
    assert (job["state"], job["model"], place) == ("running", None, f"/jobs/{job['id']}") and 0 < job["progress"] < 1
    assert client.get(f"/models/{name}").status_code == 404
    assert_scores_tiny(client, "steady")
    holding.faults.release_fits()
    job = ended(client, place)
    assert (job["state"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert job["model"] == client.get(f"/models/{name}").json()
    assert client.delete(place).json() == job


def test_a_bad_request_is_refused_at_once_and_bad_data_fails_the_job(client, name):
    assert client.post("/train", json=fit_request(name, algorithm="forest"), headers=BACKGROUND).status_code == 422
    job = ended(client, start_job(client, name, target="absent"))
    assert (job["state"], job["error"]["status"]) == ("failed", 422) and "absent" in job["error"]["detail"]


@pytest.mark.parametrize("job_id", ["0" * 32, "api-key"])
def test_an_unknown_job_is_a_404(client, job_id):
    for method in ("GET", "DELETE"):
        assert refusal(client.request(method, f"/jobs/{job_id}")) == (404, "job_not_found")


def test_cancelling_ends_the_process_and_stores_nothing(holding, name):
    place = start_job(holding.client, name)
    (child,) = held(holding)
    assert holding.client.delete(place).json()["state"] == "cancelled"
    assert is_gone(child)
    assert holding.client.get(f"/models/{name}").status_code == 404


def test_an_idempotency_key_trains_once(client, name):
    key = {"idempotency-key": name}
    answers = together(lambda _: client.post("/train", json=fit_request(name), headers=key), range(5))
    assert {(answer.status_code, answer.json()["version"]) for answer in answers} == {(201, 1)}
    assert ended(client, start_job(client, name, key))["model"]["version"] == 1
    other = client.post("/train", json=fit_request(name, algorithm="lda"), headers=key)
    assert refusal(other) == (422, "idempotency_key_reused")
    assert len(client.get(f"/models/{name}/versions").json()["versions"]) == 1


def test_an_upload_is_the_same_request_whatever_its_boundary(client, name):
    upload = {"data": {"name": name, "target": "y"}, "files": {"data": b"x,y\n0,no\n0,yes\n1,no\n1,yes\n"}}
    answers = [client.post("/train", headers={"idempotency-key": name}, **upload) for _ in range(2)]
    assert [answer.json()["version"] for answer in answers] == [1, 1]


def test_a_cancelled_fit_frees_its_key(holding, name):
    client, key = holding.client, {"idempotency-key": name}
    place = start_job(client, name, key)
    assert start_job(client, name, key) == place
    client.delete(place)
    holding.faults.release_fits()
    assert ended(client, start_job(client, name, key))["model"]["version"] == 1


def test_a_killed_fit_fails_alone(holding, name):
    client = holding.client
    doomed = start_job(client, name)
    (child,) = held(holding)
    other = start_job(client, f"{name}-other")
    held(holding, 2)
    child.kill()
    error = ended(client, doomed)["error"]
    assert (error["status"], error["code"]) == (503, "process_died") and "SIGKILL" in error["detail"]
    holding.faults.release_fits()
    assert ended(client, other)["state"] == "succeeded"
    assert client.get(f"/models/{name}").status_code == 404


def test_a_fit_that_runs_out_of_memory_fails_alone(holding, name):
    holding.faults.release_fits()
    train(holding.client, f"{name}-small", algorithm="lda")  # So that the child has loaded its libraries.
    holding.faults.hold_fits()
    draw = random.Random(0)
    table = {f"x{column}": [draw.random() for _ in range(40)] for column in range(400)} | {"y": ["a", "b"] * 20}
    place = start_job(holding.client, name, data=table, degree=10, algorithm="lda", validation=None)
    (child,) = held(holding)
    room = child.memory_info().vms + 20_000_000  # The covariance alone takes 128 MB.
    child.rlimit(psutil.RLIMIT_AS, (room, room))
    holding.faults.release_fits()
    job = ended(holding.client, place)
    assert job["state"] == "failed" and "memory" in job["error"]["detail"], job
    assert_scores_tiny(holding.client, "steady")
    wait_until(lambda: is_gone(child))
    assert train(holding.client, name)["version"] == 1


def test_a_server_that_holds_much_memory_still_keeps_its_child_warm(start_server):
    script = "held = b'x' * 520_000_000; from service.cli import main; main()"
    server = start_server(command=(sys.executable, "-c", script))
    children = []
    for _ in range(2):
        train(server.client, "warm")
        children.append(psutil.Process(server.process.pid).children())
    assert children[0] == children[1] != []


def test_a_client_that_leaves_cancels_its_fit_and_its_upload_goes(holding, name):
    body, cancelled = form(name, 400), 'oddsmith_fits_total{state="cancelled"}'
    before = figures(holding.client).get(cancelled, 0)
    with raw_request(holding, "/train", FORM | {"content-length": len(body)}, body):
        (child,) = held(holding)
        assert scratch_files(holding)
    wait_until(lambda: figures(holding.client).get(cancelled) == before + 1)
    assert is_gone(child) and not scratch_files(holding)
    assert holding.client.get(f"/models/{name}").status_code == 404


def test_an_upload_that_is_broken_off_leaves_no_file(shared, name):
    body = form(name, 1_000_000)
    with raw_request(shared, "/train", FORM | {"content-length": len(body)}, body[:-100]):
        wait_until(lambda: scratch_files(shared))
    wait_until(lambda: not scratch_files(shared))
    assert not events(shared, "unexpected_error")


def test_a_full_queue_is_a_503_and_a_cancelled_job_frees_its_place(holding, name):
    client = holding.client
    *running, queued = [start_job(client, name) for _ in range(3)]
    assert client.get(queued).json()["state"] == "queued"
    busy = client.post("/train", json=fit_request(name), headers={"idempotency-key": name})
    assert refusal(busy) == (503, "queue_full") and int(busy.headers["retry-after"]) > 0
    assert client.delete(queued).json()["state"] == "cancelled"
    running.append(start_job(client, name, {"idempotency-key": name}))
    holding.faults.release_fits()
    assert sorted(ended(client, place)["model"]["version"] for place in running) == [1, 2, 3]


def test_sigterm_lets_fits_finish(start_faulty, start_server):
    server = start_faulty(drain_seconds=100)
    server.faults.hold_fits()
    with ThreadPoolExecutor(1) as threads:
        awaited, place = threads.submit(train, server.client, "awaited"), start_job(server.client, "background")
        children = held(server, 2)
        server.process.terminate()
        wait_until(lambda: events(server, "Shutting down"))
        server.faults.release_fits()
        assert awaited.result()["version"] == 1
    assert server.process.wait(90) in (0, -signal.SIGTERM)
    assert all(map(is_gone, children)) and not list(server.scratch.iterdir())
    client = start_server().client
    assert client.get(place).json()["state"] == "succeeded"
    assert_scores_tiny(client, "background")


def test_fits_that_outlast_the_drain_fail_with_the_reason(start_faulty):
    server = start_faulty(drain_seconds=1)
    server.faults.hold_fits()
    with ThreadPoolExecutor(1) as threads:
        awaited = threads.submit(server.client.post, "/train", json=fit_request("awaited"))
        place = start_job(server.client, "background")
        held(server, 2)
        server.process.terminate()
        assert refusal(awaited.result()) == (503, "server_stopped")
    server.process.wait(90)
    record = JobBoard(DiskStore(str(server.settings["registry"]))).read(place.removeprefix("/jobs/"))
    assert (record.state, record.error.code) == ("failed", "server_stopped")


@pytest.mark.parametrize("workers", [1, 2])
def test_sigkill_leaves_no_process_and_the_next_start_clears_the_scratch(start_faulty, start_server, workers):
    server = start_faulty(workers=workers)
    server.faults.hold_fits()
    assert server.client.post("/train", content=form("m", 400), headers=FORM | BACKGROUND).status_code == 202
    held(server)
    family = psutil.Process(server.process.pid).children(recursive=True)
    server.process.kill()
    try:
        wait_until(lambda: all(map(is_gone, family)))
    finally:
        for process in family:
            if not is_gone(process):
                process.kill()
    assert scratch_files(server)
    assert not scratch_files(start_server(port=server.settings["port"]))


@pytest.mark.parametrize("cut", [None, 30], ids=["silent", "torn"])
def test_the_job_of_a_server_that_died_is_reported_lost(server, cut):
    record = JobRecord.new().plain() | {"state": "running", "updated": time.time() - 60}
    DiskStore(str(server.settings["registry"])).replace(f"jobs/{record['id']}.json", json.dumps(record).encode()[:cut])
    job = server.client.get(f"/jobs/{record['id']}").json()
    assert (job["state"], job["error"]["code"]) == ("failed", "worker_lost")


def test_a_background_fit_on_a_full_disk_says_so_and_frees_its_key(holding, name):
    client, key = holding.client, {"idempotency-key": name}
    place = start_job(client, name, key)
    held(holding)
    job_once(client, place, lambda job: job["stage"] == "fitting")
    with holding.faults.at_step("full", 0):
        holding.faults.release_fits()
        assert ended(client, place)["error"]["code"] == "storage_full"
    assert ended(client, start_job(client, name, key))["state"] == "succeeded"


def test_another_worker_learns_that_the_disk_was_full(tmp_path, monkeypatch):
    def room_for_empty_files(key, data):
        if data:
            raise OSError(errno.ENOSPC, "No space left on device")
        DiskStore(str(tmp_path)).replace(key, data)

    store, record = DiskStore(str(tmp_path)), JobRecord.new()
    JobBoard(store).open(record)
    monkeypatch.setattr(store, "replace", room_for_empty_files)
    with pytest.raises(OSError, match="No space"):
        JobBoard(store).write(record)
    monkeypatch.setattr("service.jobs.board.LOST_AFTER_SECONDS", -1)
    assert JobBoard(store).read(record.id).error.code == "storage_full"
