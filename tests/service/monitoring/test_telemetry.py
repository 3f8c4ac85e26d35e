import asyncio
import re

import numpy as np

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
