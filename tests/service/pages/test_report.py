import math

import pytest

from tests.servers import post, train
from tests.service.pages.documents import (
    BY_FOLD,
    HOSTILE,
    HTML,
    TWICE,
    by_id,
    figures,
    hostile_table,
    mixed,
    parse,
    report,
    rows,
    text,
)

VALIDATED = {"roc", "precision-recall", "calibration", "scores"}
ALL = VALIDATED | {"response", "correlations"}


def test_the_figures_are_those_of_the_held_out_rows(client, name):
    train(client, name, TWICE, validation=BY_FOLD)
    page = report(client, name)
    log_loss = -(0.75 * math.log(0.75) + 0.25 * math.log(0.25))
    assert [[text(value) for value in tile.iter("dd")] for tile in page.find(".//dl[@class='figures tiles']")] == [
        ["0.750", "Null classifier 0.500"],
        [f"{log_loss:.3f}", f"Null classifier {math.log(2):.3f}"],
        ["75.0%", "Null classifier 50.0%"],
        ["75.0%", "Null classifier 50.0%"],
    ]
    assert rows(by_id(page, "confusion")) == [["no", "6", "2"], ["yes", "2", "6"]]
    error = math.sqrt(1 / 6 + 1 / 2 + 1 / 2 + 1 / 6)
    assert rows(by_id(page, "coefficients"))[1][:4] == ["x", f"{math.log(9):.3f}", "9", f"{error:.3f}"]
    assert "Probability curve" in text(by_id(page, "response"))


def test_without_validation_no_accuracy_is_shown(client, name):
    train(client, name, validation=None)
    performance = text(by_id(report(client, name), "performance"))
    assert "not validated" in performance and "%" not in performance


def test_group_means_and_priors(client, name):
    train(client, name, algorithm="lda", validation=None)
    page = report(client, name)
    assert rows(by_id(page, "groups")) == [["Prior probability", "50.0%", "50.0%"], ["x", "0.25", "0.75"]]
    assert rows(by_id(page, "discriminants"))[1] == ["x", "2"]  # The pooled variance is 1/4.


@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize("algorithm", ["logistic", "lda", "qda", "naive_bayes", "knn", "null"])
def test_every_algorithm(client, name, algorithm, classes):
    train(client, name, mixed(classes, 120), algorithm=algorithm)
    page = report(client, name)
    assert figures(page) == ALL | ({"odds-ratios"} if algorithm == "logistic" else set())
    assert (by_id(page, "threshold") is not None) == (classes == 2)
    assert all(figure.find("svg").get("aria-label") for figure in page.iter("figure"))
    ids = [element.get("id") for element in page.iter() if element.get("id")]
    assert len(ids) == len(set(ids))


@pytest.mark.parametrize(
    ("data", "fields", "drawn", "said"),
    [
        (mixed(), {"algorithm": "auto"}, ALL, "Leaderboard"),
        (mixed(), {"params": {"penalty": "ridge", "strength": 0.1}}, ALL, "no standard errors"),
        (mixed(), {"params": {"penalty": "lasso", "strength": 100}}, ALL, "Lasso"),
        (mixed() | {"a": [i % 2 for i in range(60)]}, {}, ALL, "Firth"),
        (mixed() | {"same": mixed()["a"]}, {}, ALL, "Left out"),
        (mixed(), {"degree": 2, "interactions": [["a", "c"]], "positive": "k0"}, ALL, "a:c[q]"),
        (mixed(), {"features": ["c"]}, VALIDATED | {"response"}, "Probability curve"),
        (mixed() | {"d": list("uuv" * 20)}, {"features": ["c", "d"]}, VALIDATED | {"response"}, "Decision boundary"),
        ({"y": mixed()["y"]}, {"algorithm": "null"}, VALIDATED, "0 features"),
        (mixed(30, 300), {"algorithm": "lda"}, ALL, "too many classes"),
    ],
    ids=["auto", "ridge", "lasso", "firth", "aliased", "powers", "category", "categories", "no features", "30 classes"],
)
def test_every_kind_of_fit(client, name, data, fields, drawn, said):
    train(client, name, data, **fields)
    page = report(client, name)
    assert figures(page) >= drawn
    assert said in text(page)


def test_an_imported_equation(client, name):
    equation = {"algorithm": "logistic", "classes": ["fail", "pass"], "coefficients": {"(Intercept)": -6, "gpa": 1}}
    post(client, "/models", 201, name=name, model=equation)
    page = report(client, name)
    assert figures(page) == {"odds-ratios"}
    assert rows(by_id(page, "coefficients"))[1] == ["gpa", "1", f"{math.e:.3f}"]


def changed(value, change):
    """`value` with `change` applied to each list within it."""
    if isinstance(value, dict):
        return {key: changed(each, change) for key, each in value.items()}
    return change([changed(each, change) for each in value]) if isinstance(value, list) else value


CHANGES = {
    "empty": lambda items: [],
    "short": lambda items: items[:-1],
    "long": lambda items: items + items[:1],
    "ragged": lambda items: [each[:place] if isinstance(each, list) else each for place, each in enumerate(items)],
    "huge": lambda items: [1e308 if isinstance(each, float) else each for each in items],
}


@pytest.mark.parametrize(("algorithm", "classes"), [("logistic", 2), ("lda", 3), ("naive_bayes", 2)])
def test_an_import_whose_summaries_disagree(client, name, algorithm, classes):
    train(client, name, mixed(classes), algorithm=algorithm)
    export = client.get(f"/models/{name}/export").json()
    about, validation = export["about"], export["about"]["validation"]
    shown = 0
    for change in CHANGES.values():
        for part in (
            {"profile": changed(export["profile"], change)},
            {"about": about | {"summary": changed(about["summary"], change)}},
            {"about": about | {"validation": validation | {"curves": changed(validation["curves"], change)}}},
        ):
            answer = client.post("/models", json={"name": name, "model": export | part})
            assert answer.status_code in (201, 422)
            shown += answer.is_success and by_id(report(client, name), "training") is not None
    assert shown


def test_users_text_stays_text(client, name):
    train(client, name, hostile_table(), target=HOSTILE[1])
    page = report(client, name)
    assert figures(page) == ALL | {"odds-ratios"}
    assert all(each in text(page) for each in HOSTILE)
    assert HOSTILE[2] in [text(label) for label in by_id(page, "response").iter("text")]
    assert [script.get("src") for script in page.iter("script")] == ["/static/main.js"]
    assert [image.get("src") for image in page.iter("img")] == ["/static/icon.svg"]
    assert not [key for element in page.iter() for key in element.attrib if key == "style" or key.startswith("on")]


def test_choosing_the_features_to_plot(client, name):
    train(client, name, mixed())
    labels = {text(label) for label in by_id(report(client, name, x="b", y="c"), "response").iter("text")}
    assert {"b", "c", "p", "q", "r"} <= labels
    assert "Probability curve" in text(by_id(report(client, name, x="b", y=""), "response"))
    refusal = client.get(f"/models/{name}/report?x=nothing")
    assert (refusal.status_code, refusal.json()["code"]) == (422, "unknown_feature")


def test_a_report_follows_promotion(client, name):
    train(client, name)
    train(client, name, algorithm="lda")
    assert text(report(client, name).find(".//h1")) == f"{name} Version 2 Live"
    client.put(f"/models/{name}/live", json={"version": 1})
    assert text(report(client, name).find(".//h1")) == f"{name} Version 1 Live"
    assert text(report(client, f"{name}@2").find(".//h1")) == f"{name} Version 2 Not live"


def test_a_missing_model_is_a_page_only_for_a_browser(client):
    assert "<b>" in text(by_id(parse(client.get("/models/<b>/report", headers=HTML), 404), "detail"))
    assert client.get("/models/absent/report").json()["code"] == "model_not_found"
    assert client.get("/models/absent", headers=HTML).json()["code"] == "model_not_found"
