"""Versions and the live pointer, as clients see them."""

from tests.servers import TINY, post, train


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
