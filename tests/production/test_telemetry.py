import re

from service.telemetry import Tally, Telemetry
from tests.production.helpers import figures


def test_callers_cannot_add_labels(client):
    def probe(word):
        client.get(f"/{word}")
        client.get(f"/models/{word}")
        client.get(f"/docs/assets/{word}")
        client.post(f"/v2/models/{word}/infer", json={})
        client.post("/predict", json={"model": word, "data": {"x": 1}})
        client.request("PATCH", f"/models/{word}")
        figures(client)
        return set(figures(client))

    assert probe("first") == probe("second")


def test_models_and_classes_past_the_bound_share_one_label_and_still_add_up():
    telemetry = Telemetry()
    for number in range(150):
        telemetry.scored(Tally(f"m{number}", 1, list(range(30)), [1] * 30, invalid=1))
    text = telemetry.render().decode()
    assert len(set(re.findall(r'model="(.*?)"', text))) == 100 + 1
    assert len(set(re.findall(r'class="(.*?)"', text))) == 20 + 1
    for name, total in (("rows", 150 * 30), ("predictions", 150 * 30), ("invalid_rows", 150)):
        assert sum(map(float, re.findall(rf"(?m)^oddsmith_{name}_total.* (\S+)$", text))) == total
