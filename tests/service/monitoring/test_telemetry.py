import asyncio
import errno
import re
import shutil
from pathlib import Path

import numpy as np

from service.monitoring.figures import FITS, Series
from service.monitoring.snapshots import Snapshots
from service.monitoring.tally import Scorer, Tally
from service.monitoring.telemetry import Telemetry
from tests.service.helpers import figures


def test_callers_cannot_add_labels(client, name):
    for path in (f"/{name}", f"/models/{name}", f"/docs/assets/{name}", f"/jobs/{name}"):
        client.get(path)
        client.request("PURGE", path)
    client.post(f"/v2/models/{name}/infer", json={})
    client.post("/predict", json={"model": name, "data": {"x": 1}})
    series = figures(client)
    assert not [each for each in series if name in each or "PURGE" in each]
    assert series['oddsmith_requests_total{route="GET /models/{ref}",status="404"}'] >= 1


def test_models_and_classes_past_the_bound_share_one_label_and_still_add_up():
    telemetry = Telemetry()
    for number in range(150):
        telemetry.scored(Tally(Scorer(f"m{number}", 1), list(range(30)), np.ones(30, int), invalid=1))
    text = asyncio.run(telemetry.render()).decode()
    assert len(set(re.findall(r'model="(.*?)"', text))) == 100 + 1
    assert len(set(re.findall(r'class="(.*?)"', text))) == 20 + 1
    for name, total in (("rows", 150 * 30), ("predictions", 150 * 30), ("invalid_rows", 150)):
        assert sum(map(float, re.findall(rf"(?m)^oddsmith_{name}_total.* (\S+)$", text))) == total


def test_latencies_fall_in_cumulative_buckets():
    telemetry = Telemetry()
    telemetry.request("POST /proba", 200, 0.001, count=3)
    telemetry.request("POST /proba", 422, 100)
    text = asyncio.run(telemetry.render()).decode()
    counts = re.findall(r"(?m)^oddsmith_request_seconds_bucket.* (\S+)$", text)
    assert list(map(float, counts)) == [0] + [3] * 8 + [4]
    assert 'oddsmith_request_seconds_sum{route="POST /proba"} 100.003' in text
    assert 'oddsmith_requests_total{route="POST /proba",status="200"} 3.0' in text


def test_workers_sums_outlast_a_cleared_and_a_full_folder(tmp_path, monkeypatch):
    first, second = Snapshots(tmp_path), Snapshots(tmp_path)

    def total_after(*counts):
        for worker, count in zip((first, second), counts, strict=True):
            worker.publish([Series(FITS.name, ("succeeded",), [count])])
        return sum(series.values[0] for series in first.gather())

    def no_room(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert total_after(1, 10) == 11
    shutil.rmtree(tmp_path)
    assert total_after(2, 20) == 22
    with monkeypatch.context() as full:
        full.setattr(Path, "write_bytes", no_room)
        assert total_after(3, 30) == 23
    assert total_after(3, 30) == 33
