"""Fits on a real Dask scheduler with two workers."""

import signal
import socket

import pytest

from tests.servers import Server, free_port, train, wait_until
from tests.service.datasets.clusters import Cluster
from tests.service.datasets.tables import assert_same_model, upload

FIELDS = {"target": "y", "exclude": ["kind"]}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask")) as running:
        yield running


@pytest.fixture(scope="module")
def driver(tmp_path_factory, root, cluster):
    with Server(tmp_path_factory.mktemp("driver"), data_root=root, dask_scheduler=cluster.address) as server:
        yield server.client


def begin(driver, cluster, name, folds):
    """A background fit, once both workers hold parts of it."""
    request = FIELDS | {"name": name, "source": "many", "validation": {"folds": folds}}
    job = driver.post("/train", json=request, headers={"prefer": "respond-async"}).headers["location"]
    wait_until(lambda: driver.get(job).json()["stage"] == "validating")
    assert any(key.startswith("decode") for key in cluster.tasks())
    return job


def outcome(driver, job):
    wait_until(lambda: driver.get(job).json()["state"] != "running", 90)
    return driver.get(job).json()


@pytest.mark.parametrize("algorithm", ["logistic", "lda", "qda", "naive_bayes"])
def test_a_fit_on_the_cluster_equals_one_in_memory(driver, client, cluster, frame, name, algorithm):
    fields = FIELDS | {"algorithm": algorithm, "weights": "count", "validation": {"holdout": 0.2}}
    assert_same_model(
        train(driver, name, source="many", **fields), upload(client, "/train", frame, name=name, **fields)
    )
    wait_until(lambda: not cluster.tasks())


def test_cancelling_frees_the_cluster(driver, cluster, name):
    assert driver.delete(begin(driver, cluster, name, 2_000)).json()["state"] == "cancelled"
    wait_until(lambda: not cluster.tasks())


def test_an_unreachable_scheduler_is_a_503(start_server, root, name):
    port = free_port()
    server = start_server(data_root=root, dask_scheduler=f"tcp://127.0.0.1:{port}")
    server.client.timeout = 30
    assert train(server.client, name, source="many", status=503)["code"] == "cluster_unavailable"
    with socket.create_server(("127.0.0.1", port)):  # It takes connections, and says nothing.
        assert train(server.client, name, source="many", status=503)["code"] == "cluster_unavailable"
    train(server.client, name)


def test_a_fit_outlives_a_worker(driver, client, cluster, frame, name):
    job = begin(driver, cluster, name, 5)
    pids = cluster.client.run(lambda: __import__("os").getpid())
    holder = next(address for address, keys in cluster.client.has_what().items() if "decode" in str(keys))
    (victim,) = (worker for worker in cluster.workers if worker.pid == pids[holder])
    victim.send_signal(signal.SIGSTOP)
    assert driver.get(job).json()["state"] == "running"
    victim.kill()
    expected = upload(client, "/train", frame, name=name, validation={"folds": 5}, **FIELDS)
    assert_same_model(outcome(driver, job)["model"], expected)


def test_a_lost_scheduler_fails_the_fit(driver, cluster, name):
    """This ends the cluster, so it comes last."""
    job = begin(driver, cluster, name, 2_000)
    cluster.client.close()
    cluster.scheduler.kill()
    assert outcome(driver, job)["error"]["code"] == "cluster_unavailable"
