"""Versions and the live pointer, as clients see them."""

import random
import sqlite3
from contextlib import closing

import pytest

from tests.servers import TINY, post, train
from tests.service.helpers import BACKGROUND, fit_request, refusal


def live(client, name):
    return post(client, "/predict", model=name, data={"x": 0})["version"]


def test_promote_delete_and_never_reuse_a_number(client, name):
    train(client, name)
    assert train(client, name.upper(), promote=False)["name"] == name
    assert live(client, name) == 1
    assert client.put(f"/models/{name}/live", json={"version": 2}).json()["live"] is True
    assert live(client, name) == 2
    assert [client.delete(f"/models/{ref}").status_code for ref in (f"{name}@2", name, f"{name}@1")] == [409, 409, 204]
    assert [version["version"] for version in client.get(f"/models/{name}/versions").json()["versions"]] == [2]
    assert name in [model["name"] for model in client.get("/models").json()["models"]]
    assert client.delete(f"/models/{name}").status_code == 204
    post(client, "/predict", 404, model=name, data={"x": 0})
    again = train(client, name, promote=False)
    assert (again["version"], again["live"]) == (3, True)


def test_a_rollback_holds_until_a_promotion(client, name):
    train(client, name)
    train(client, name)
    client.put(f"/models/{name}/live", json={"version": 1})
    assert "not_promoted" in [note["code"] for note in train(client, name)["notes"]]
    assert live(client, name) == 1
    train(client, name, promote=True)
    assert train(client, name)["live"] is True


def test_other_classes_need_a_decision(client, name):
    train(client, name)
    other = TINY | {"y": [0, 0, 0, 1, 0, 1, 1, 1]}
    assert "promote" in train(client, name, other, 409)["detail"]
    assert "promote" in train(client, name, status=409, positive="no")["detail"]
    assert train(client, name, other, promote=True)["version"] == 2


def test_an_unknown_model_names_the_nearest(client):
    train(client, "mortgages")
    assert "'mortgages'" in client.get("/models/mortgage").json()["detail"]
    assert "no version 7" in client.get("/models/mortgages@7").json()["detail"]


def notes(model):
    return {note["code"]: note["message"] for note in model["notes"]}


def signal(seed, strength=2.0):
    draw = random.Random(seed)
    x = [draw.gauss(0, 1) for _ in range(200)]
    return {"x": x, "y": ["yes" if strength * each + draw.gauss(0, 1) > 0 else "no" for each in x]}


def test_another_target_needs_a_decision(client, name):
    train(client, name)
    other = {"x": TINY["x"], "z": TINY["y"]}
    assert train(client, name, other, 409, target="z")["code"] == "target_differs"
    assert train(client, name, other, target="z", promote=True)["live"]
    assert [line["target"] for line in client.get(f"/models/{name}/versions").json()["versions"]] == ["y", "z"]
    assert train(client, name, {"x": TINY["x"]}, labels=TINY["y"])["live"]


def test_a_version_with_no_skill_replaces_only_its_like(client, name):
    train(client, name, signal(1), algorithm="null")
    assert train(client, name, signal(1), algorithm="null")["live"]
    train(client, name, signal(1))
    for useless in ({"data": signal(2, strength=0)}, {"data": signal(1), "algorithm": "null"}):
        assert "no better than guessing" in notes(train(client, name, **useless))["not_promoted"]
    assert live(client, name) == 3
    assert train(client, name, signal(3))["live"]
    assert train(client, name, signal(2, strength=0), promote=True)["live"]


def test_priors_do_not_let_a_useless_version_through(client, name):
    priors = {"priors": {"no": 0.95, "yes": 0.05}}
    train(client, name, signal(1), params=priors)
    assert {"not_promoted", "no_better_than_null"} <= notes(train(client, name, signal(2, 0), params=priors)).keys()
    assert train(client, name, signal(3), params=priors)["live"]


def test_an_inherited_rule_that_cannot_be_met_does_not_fail_the_fit(client, name):
    first = train(client, name, signal(1), threshold={"flag_share": 0.1})
    useless = train(client, name, signal(1), algorithm="null")
    assert (useless["live"], useless["threshold"]) == (False, first["threshold"])


def test_an_equation_takes_the_live_threshold(client, name):
    train(client, name, threshold=0.2)
    equation = {"algorithm": "logistic", "classes": ["no", "yes"], "coefficients": {"X": 1}}
    heir = post(client, "/models", 201, name=name, model=equation)
    assert (heir["threshold"], list(notes(heir))) == (0.2, ["inherited"])
    assert post(client, "/models", 201, name=name, model=equation | {"threshold": 0.5})["threshold"] == 0.5


def test_an_omitted_positive_class_and_threshold_are_the_live_versions(client, name):
    train(client, name)
    assert "inherited" not in notes(train(client, name))
    train(client, name, positive="no", threshold=0.2, promote=True)
    heir = train(client, name, promote=False)
    assert (heir["positive"], heir["threshold"]) == ("no", 0.2) and "0.2" in notes(heir)["inherited"]
    assert train(client, name, threshold=0.6, promote=False)["threshold"] == 0.6
    assert train(client, name, positive="yes", promote=False)["threshold"] == 0.5
    assert train(client, name, {"x": TINY["x"], "z": TINY["y"]}, target="z", promote=False)["threshold"] == 0.5


def test_an_inherited_rule_is_applied_anew_where_it_can_be(client, name):
    rule = {"min_recall": 0.95}
    thresholds = [train(client, name, signal(1), threshold=rule)["threshold"]]
    for seed in (2, 3):
        heir = train(client, name, signal(seed))
        assert heir["validation"]["recall"] >= 0.95 and heir["threshold"] not in thresholds
        thresholds.append(heir["threshold"])
    assert train(client, name, signal(4), validation=None, promote=False)["threshold"] == thresholds[-1]
    too_few_to_validate = {"x": [0, 1, 2, 3], "y": ["no", "no", "yes", "no"]}
    assert train(client, name, too_few_to_validate)["threshold"] == thresholds[-1]


def test_new_features_are_named(client, name):
    train(client, name)
    assert "'size'" in notes(train(client, name, TINY | {"size": [3, 1, 4, 1, 5, 9, 2, 6]}))["new_features"]
    assert "new_features" not in notes(train(client, name))


def test_a_threshold_changes_without_a_fit(client, name):
    first = train(client, name, signal(1))
    second = post(client, f"/models/{name}/versions", 201, threshold=0, **{"from": 1})
    assert (second["version"], second["live"], second["summary"]) == (2, True, first["summary"])
    assert second["validation"]["recall"] == 1
    assert post(client, "/predict", model=name, data={"x": -9})["predictions"] == ["yes"]
    third = post(client, f"/models/{name}/versions", 201, threshold={"min_recall": 0.95}, promote=False)
    assert not third["live"] and 0.95 <= third["validation"]["recall"] < 1
    post(client, f"/models/{name}/versions", 404, threshold=0.3, **{"from": 9})
    post(client, f"/models/{name}/versions", 422, threshold=2)


def test_the_history_says_what_was_live_when(client, name):
    train(client, name), train(client, name), train(client, name, promote=False)
    client.put(f"/models/{name}/live", json={"version": 1})
    client.delete(f"/models/{name}@2")
    events = client.get(f"/models/{name}/history").json()["events"]
    expected = [("added", 1, 1), ("added", 2, 2), ("added", 3, 2), ("promoted", 1, 1), ("deleted", 2, 1)]
    assert [(each["event"], each["version"], each["live"]) for each in events] == expected
    assert [each["time"] for each in events] == sorted(each["time"] for each in events)


def test_a_replay_tells_of_the_version_as_it_is_now(client, name):
    def send(headers=None):
        return client.post("/train", json=fit_request(name), headers={"idempotency-key": name} | (headers or {}))

    assert send().json()["live"]
    train(client, name)
    assert (send().json()["version"], send().json()["live"]) == (1, False)
    client.delete(f"/models/{name}?all=true")
    assert refusal(send()) == refusal(send(BACKGROUND)) == (409, "version_deleted")


def test_a_model_can_be_asked_for_as_text_or_a_table(client, name):
    trained = client.post("/train", json=fit_request(name), headers={"accept": "text/plain"})
    assert (trained.status_code, trained.headers["location"]) == (201, f"/models/{name}@1")
    assert "(Intercept)" in trained.text and trained.headers["content-type"].startswith("text/plain")
    assert client.get(f"/models/{name}", headers={"accept": "text/plain"}).text == trained.text
    table = client.get(f"/models/{name}", headers={"accept": "text/csv"})
    assert table.text.startswith("class,term,estimate") and table.headers["vary"] == "Accept"


def test_a_model_is_exported_as_sql(client, name):
    train(client, name)
    query = client.get(f"/models/{name}/export?format=sql&dialect=sqlite&table=rows").text
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE rows AS SELECT 1 AS x")
        assert database.execute(query).fetchall() == [(1, "yes", pytest.approx(0.25), pytest.approx(0.75))]
    assert client.get(f"/models/{name}/export?format=sql&dialect=none").status_code == 422
