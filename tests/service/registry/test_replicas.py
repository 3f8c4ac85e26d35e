"""Two real servers on one bucket."""

import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.servers import TINY, Server, post, train, wait_until
from tests.service.registry import buckets

BACKGROUND = {"prefer": "respond-async"}


@pytest.fixture(scope="module")
def pair(s3_port, tmp_path_factory):
    """The second reaches the store through a link."""
    with contextlib.ExitStack() as stack:
        link, place = stack.enter_context(buckets.link_to(s3_port)), buckets.new_place()
        servers = []
        for port in (s3_port, link.port):
            with pytest.MonkeyPatch.context() as patch:
                buckets.point_at(port, patch)
                servers.append(stack.enter_context(Server(tmp_path_factory.mktemp("replica"), registry=place)))
        yield *servers, link


@pytest.fixture
def replicas(pair):
    first, second, link = pair
    yield first.client, second.client, link
    link.state = "up"
    wait_until(lambda: second.client.get("/models").is_success)


def served(client, ref):
    """The version that scores, if any does."""
    return client.post("/proba", json={"model": ref, "data": {"x": 1}}).json().get("version")


def test_every_change_reaches_the_other_replica(replicas, name):
    first, second, _ = replicas
    train(first, name)
    assert served(second, name) == 1
    train(first, name)
    assert served(second, f"{name}@2") == 2
    wait_until(lambda: served(second, name) == 2)
    second.put(f"/models/{name}/live", json={"version": 1}).raise_for_status()
    assert served(second, name) == 1
    wait_until(lambda: served(first, name) == 1)
    first.delete(f"/models/{name}?all=true").raise_for_status()
    wait_until(lambda: served(second, name) is None)
    assert train(second, name)["version"] == 3


def test_both_train_one_name_at_once(replicas, name):
    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(lambda client: train(client, name)["version"], replicas[:2] * 2)) == [1, 2, 3, 4]


def test_either_answers_for_a_job(replicas, name):
    first, second, _ = replicas
    request = {"name": name, "target": "y", "data": TINY}
    job = first.post("/train", json=request, headers=BACKGROUND | {"idempotency-key": name}).headers["location"]
    wait_until(lambda: second.get(job).json()["state"] == "succeeded")
    assert second.post("/train", json=request, headers={"idempotency-key": name}).json()["version"] == 1

    x = np.random.default_rng(0).normal(size=(2, 4_000))
    request |= {"data": {"x": x[0].tolist(), "y": (x[1] > 0).tolist()}, "algorithm": "knn", "promote": False}
    request |= {"params": {"k": list(range(1, 100))}, "validation": {"folds": 1_000}}
    job = first.post("/train", json=request, headers=BACKGROUND).headers["location"]
    assert second.delete(job).json()["state"] == first.get(job).json()["state"] == "cancelled"


@pytest.mark.parametrize("outage", ["broken", "silent"])
def test_loaded_models_score_through_an_outage(replicas, name, outage):
    first, second, link = replicas
    train(first, name)
    assert served(second, name) == 1
    link.state = outage
    train(first, name)
    with ThreadPoolExecutor(1) as threads:
        listing = threads.submit(second.get, "/models")
        while not listing.done():  # A request that asked the store would fail as this one does.
            assert served(second, name) == served(second, f"{name}@1") == 1
            wait_until(lambda: second.get("/health").is_success)
    assert (listing.result().status_code, listing.result().json()["code"]) == (503, "store_unavailable")
    assert "retry-after" in listing.result().headers
    upload = second.post("/proba", data={"model": name}, files={"data": b"x\n" + b"1\n" * 50_000})
    assert len(upload.json()["probabilities"]) == 50_000
    assert post(second, "/metrics", model=name, data=TINY)["rows"] == 8
    link.state = "up"
    wait_until(lambda: served(second, name) == 2)


def test_a_silent_store_does_not_hang_shutdown(link, s3_place, start_server, name):
    server = start_server(registry=s3_place)
    train(server.client, name)
    assert served(server.client, name) == 1
    link.state = "silent"
    wait_until(lambda: link.swallowed)
    server.process.terminate()
    assert server.process.wait(30) in (0, -signal.SIGTERM)
    assert buckets.SECRET not in server.log.read_text()
