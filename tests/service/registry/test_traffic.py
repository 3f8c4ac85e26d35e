"""The counts of scored rows: in the store, and as clients see them."""

import random
import shutil

import numpy as np
import pytest

from service.registry import traffic_files
from service.registry.traffic_files import TrafficFiles
from tests.servers import post, train, wait_until
from tests.service.helpers import add_equation, figures, refusal

FOLDER = "traffic/m/file"


def test_workers_and_hours_add_up_and_old_days_are_merged_and_then_erased(store, monkeypatch):
    def at(hour):
        monkeypatch.setattr(traffic_files, "this_hour", lambda: hour)
        TrafficFiles(store, FOLDER).tidy()

    def since(hour):
        return TrafficFiles(store, FOLDER).add_up(hour, np.zeros((1, 2), np.int64)).tolist()

    for hour, worker, count in [(22, "a", 1), (23, "a", 10), (23, "b", 100), (24, "a", 1_000)]:
        TrafficFiles(store, FOLDER).write(worker, hour, np.array([[count, 1]]))
    store.replace(f"{FOLDER}/hour-24-cut.json", b'{"counts": {"24": [')
    for now, files in ((24, 5), (30, 3), (60, 2)):
        at(now)
        assert (since(0), since(23), len(store.files(FOLDER))) == ([[1_111, 4]], [[1_110, 3]], files)
    at(24 * 31)
    assert since(0) == [[1_000, 1]]
    at(24 * 32)
    assert store.files(FOLDER) == {}


def people(seed, rows, income=1):
    draw = random.Random(seed)
    return [
        {"age": draw.gauss(40, 9), "income": income * draw.gauss(30, 5), "plan": draw.choice("abc"), "y": row % 2}
        for row in range(rows)
    ]


def test_every_way_of_scoring_is_counted_once(client, name):
    train(client, name, people(0, 500))
    assert client.get(f"/models/{name}/drift").json()["score"]["psi"] is None
    rows = people(1, 2_000)
    for path in ("/predict", "/proba", "/explain"):
        post(client, path, model=name, data=rows[0])
    post(client, "/predict", model=name, data=rows)
    upload = "age,income,plan\n" + "".join(f"{row['age']},{row['income']},{row['plan']}\n" for row in rows[:100])
    client.post("/proba", data={"model": name}, files={"data": upload.encode()}).raise_for_status()
    post(client, "/predict", model=name, data=rows[0] | {"plan": "z", "age": None}, invalid="fill")
    post(client, "/predict", 422, model=name, data=rows[0] | {"plan": "z"})
    assert post(client, "/drift", model=name, data=rows)["rows"] == 2_000
    answer = client.get(f"/models/{name}/drift").json()
    assert (answer["rows"], answer["drifted"]) == (3 + 2_000 + 100 + 1, [])
    assert [(each["gaps"], each["unseen"]) for each in answer["features"]] == [(1, 0), (0, 0), (0, 1)]


def test_counts_cross_workers_outlast_a_restart_and_go_with_their_version(start_server):
    server = start_server(workers=2, api_key="admin", scoring_key="scorer")
    client = server.client
    train(client, "m", people(0, 500))
    for seed in range(10):
        if seed == 5:  # As when the system clears its temporary folder.
            for folder in server.scratch.iterdir():
                shutil.rmtree(folder, ignore_errors=True)
        client.post("/predict", json={"model": "m", "data": people(seed, 30, 1_000)}, headers={"connection": "close"})
    wait_until(lambda: client.get("/models").json()["models"][0]["drifted"] == ["income"], 60, 0.5)
    gauge = 'oddsmith_feature_psi{feature="income",model="m",version="1"}'
    assert wait_until(lambda: figures(client).get(gauge), 60) > 1
    assert figures(client)['oddsmith_rows_total{model="m",version="1"}'] == 300
    for method, path in (("GET", "/models/m/drift"), ("POST", "/drift")):
        assert client.request(method, path, headers={"authorization": "Bearer scorer"}).status_code == 403
    post(client, "/predict", model="m", data=people(0, 1, 1_000))
    server.stop()

    server = start_server(drift=False)
    post(server.client, "/predict", model="m", data=people(0, 50))
    answer = server.client.get("/models/m/drift?hours=1").json()
    assert (answer["rows"], answer["drifted"], answer["features"][1]["outside"]) == (301, ["income"], 301)
    server.client.delete("/models/m").raise_for_status()
    assert not list(server.settings["registry"].glob("traffic/m/*"))


def test_a_model_without_training_counts_says_so(client, name):
    add_equation(client, name)
    assert refusal(client.get(f"/models/{name}/drift")) == (409, "no_baseline")
    assert "Train it again" in post(client, "/drift", 409, model=name, data={"x": 1})["detail"]


@pytest.mark.parametrize("hours", ["0", "721", "soon"])
def test_a_window_beyond_what_is_kept_is_refused(client, hours):
    assert refusal(client.get(f"/models/any/drift?hours={hours}")) == (422, "invalid_request")
