"""/metrics over HTTP: weights in an uploaded file, and one version against another."""

from pytest import approx

COUNTED = "x,y,n,m\n0,no,30,1\n0,yes,10,2\n1,no,10,3\n1,yes,30,4\n"


def post(server, path, **fields):
    return server.client.post(path, files={"data": COUNTED.encode()}, data=fields)


def test_weights_are_the_models_unless_the_request_says_otherwise(server):
    post(server, "/train", name="counted", target="y", features='["x"]', weights="n").raise_for_status()
    asked = [{}, {"weights": "m"}, {"weights": "null"}]
    answers = [post(server, "/metrics", model="counted", **fields).json() for fields in asked]
    assert [(each["rows"], each["accuracy"]) for each in answers] == [(80, 0.75), (10, 0.5), (4, 0.5)]
    assert post(server, "/metrics", model="counted", weights="absent").status_code == 422


def test_a_comparison_names_the_other_version_and_needs_rows(server):
    for algorithm in ("null", "logistic"):
        fields = {"name": "rivals", "target": "y", "features": '["x"]', "weights": "n", "algorithm": algorithm}
        post(server, "/train", **fields).raise_for_status()
    comparison = post(server, "/metrics", model="rivals", against="rivals@1").json()["comparison"]
    assert (comparison["model"], comparison["version"]) == ("rivals", 1)
    assert comparison["roc_auc_difference"] == approx(0.25)
    refusal = server.client.post("/metrics", json={"model": "rivals", "against": "rivals@1"})
    assert refusal.status_code == 422 and "'data'" in refusal.json()["detail"]
