import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

from tests.servers import post, train
from tests.service.pages.documents import (
    BY_FOLD,
    HOSTILE,
    HTML,
    TWICE,
    by_id,
    dated,
    figures,
    hostile_table,
    long_named,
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
        ["0.750", "null 0.500"],
        [f"{log_loss:.3f}", f"null {math.log(2):.3f}"],
        ["75.0%", "null 50.0%"],
    ]
    assert rows(by_id(page, "confusion")) == [["no", "6", "2"], ["yes", "2", "6"]]
    error = math.sqrt(1 / 6 + 1 / 2 + 1 / 2 + 1 / 6)
    interval = " to ".join(f"{9 * math.exp(side * 1.959964 * error):.4g}" for side in (-1, 1))
    assert rows(by_id(page, "coefficients"))[1][:5] == ["x", "9", interval, f"{math.log(9):.3f}", f"{error:.3f}"]
    assert rows(by_id(page, "tests"))[0][:3] == ["x", "1", f"{(math.log(9) / error) ** 2:.1f}"]
    assert "The top 12% hold 18.8% of the events, a lift of 1.5" in text(by_id(page, "gains"))  # Two rows, 3/4 yes.
    assert "Probability curve" in text(by_id(page, "response"))


def test_without_validation_no_accuracy_is_shown(client, name):
    train(client, name, validation=None)
    page = report(client, name)
    assert "not validated" in text(by_id(page, "verdict")) and "%" not in text(by_id(page, "verdict"))
    assert by_id(page, "performance") is None


RARE = {"no": 0.9, "yes": 0.1}


@pytest.mark.parametrize(
    ("data", "fields", "headline"),
    [
        ({key: cells * 10 for key, cells in TWICE.items()}, {"validation": BY_FOLD}, "apart fairly well"),
        (TWICE, {"validation": BY_FOLD, "algorithm": "null"}, "only knows how common"),
        (mixed() | {"a": [i % 2 + i / 100 for i in range(60)]}, {}, "too good to be true"),
        ({"x": [0, 0, 1, 1] * 10, "y": ["no", "yes"] * 20}, {}, "no better than guessing"),
        ({"x": [0, 0, 1, 1] * 10, "y": ["no", "yes"] * 20}, {"params": {"priors": RARE}}, "It is no better than"),
    ],
)
def test_the_verdict(client, name, data, fields, headline):
    train(client, name, data, **fields)
    assert headline in text(by_id(report(client, name), "verdict").find(".//h2"))


def test_with_gaps_the_inference_is_that_of_the_complete_rows(client, name):
    train(client, name, {"x": TWICE["x"] + [None] * 4, "y": TWICE["y"] + ["no", "yes"] * 2})
    page = report(client, name)
    assert "16 rows without gaps" in text(by_id(page, "complete-rows"))
    assert [row[:2] for row in rows(by_id(page, "coefficients"))] == [["(Intercept)", "0.3333"], ["x", "9"]]


def test_dates_are_drawn_as_dates(client, name):
    train(client, name, dated())
    labels = {text(label) for label in by_id(report(client, name), "response").iter("text")}
    assert {"2021", "2022", "2023"} <= labels


def test_long_names_are_cut_where_they_agree(client, name):
    train(client, name, long_named(3), algorithm="naive_bayes")
    page = report(client, name, x="site", y="average_monthly_spend_on_gardening_in_the_last_twelve_months")
    labels = [text(label) for label in by_id(page, "response").iter("text")]
    assert len(labels) == len(set(labels)) and any("gardening" in label for label in labels)
    assert "the first 12 of the 13 levels of site" in text(by_id(page, "response"))


def test_the_reports_of_models_in_format_1(client, name):
    exports = sorted((Path(__file__).parents[2] / "samples/format-1/exports").glob("*.json"))
    for export in exports:
        post(client, "/models", 201, name=name, model=json.loads(export.read_text()), promote=True)
        page = report(client, name)
        assert text(by_id(page, "verdict")) and figures(page), export.name
    assert exports


def test_group_means_and_priors(client, name):
    train(client, name, algorithm="lda", validation=None)
    page = report(client, name)
    assert rows(by_id(page, "groups")) == [["Prior probability", "50.0%", "50.0%"], ["x", "0.25", "0.75"]]
    assert rows(by_id(page, "discriminants"))[1] == ["x", "2"]  # The pooled variance is 1/4.


@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize("algorithm", ["logistic", "lda", "qda", "naive_bayes", "knn", "null", "gam"])
def test_every_algorithm(client, name, algorithm, classes):
    train(client, name, mixed(classes, 120), algorithm=algorithm)
    page = report(client, name)
    own = {"logistic": {"odds-ratios"}, "gam": {"shape-1", "shape-2", "shape-3"}}.get(algorithm, set())
    assert figures(page) >= ALL | own | ({"gains"} if classes == 2 else set())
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
        (mixed(), {"target": None, "formula": "y ~ ns(a, 2) + log1p(b) * c"}, ALL | {"odds-ratios"}, "ns(a, 2)[1]"),
        (mixed(), {"features": ["c"]}, VALIDATED | {"response"}, "Probability curve"),
        (mixed() | {"d": list("uuv" * 20)}, {"features": ["c", "d"]}, VALIDATED | {"response"}, "Decision boundary"),
        ({"y": mixed()["y"]}, {"algorithm": "null"}, VALIDATED, "0 features"),
        (mixed(30, 300), {"algorithm": "lda"}, ALL, "too many classes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_kind_of_fit(client, name, data, fields, drawn, said):
    train(client, name, data, **fields)
    page = report(client, name)
    assert figures(page) >= drawn
    assert said in text(page)


def test_what_a_gam_learnt(client, name):
    generator = np.random.default_rng(0)
    x, noise, side = generator.uniform(-2, 2, 1_500), generator.normal(size=1_500), generator.choice(["l", "r"], 1_500)
    log_odds = 2 * x**2 - 2 + np.where(side == "l", x, -x)
    y = np.where(generator.random(1_500) < 1 / (1 + np.exp(-log_odds)), "yes", "no")
    data = {"noise": [None] * 150 + noise[150:].tolist(), "side": side.tolist(), "x": x.tolist(), "y": y.tolist()}
    train(client, name, data, algorithm="gam", validation=None)
    page = report(client, name)
    assert [row[0] for row in rows(by_id(page, "importance"))][:1] == ["x"]
    plots = {text(figure.find("h3")): figure for figure in by_id(page, "shapes").iter("figure")}
    assert list(plots)[:2] == ["x", "side × x"]
    assert {"gap", "10%"} <= {text(label) for label in plots["noise"].iter("text")}
    (curve,) = (path for path in plots["x"].iter("path") if path.get("stroke-width") == "1.8")
    depths = [float(y) for y in re.findall(r"[ML] \S+ (\S+)", curve.get("d"))]  # SVG counts down from the top.
    assert max(depths[0], depths[-1]) < depths[len(depths) // 2] - 50
    assert "the 1 most important of" in text(by_id(report(client, name, plots=1), "effects"))


def test_an_imported_equation(client, name):
    equation = {"algorithm": "logistic", "classes": ["fail", "pass"], "coefficients": {"(Intercept)": -6, "gpa": 1}}
    post(client, "/models", 201, name=name, model=equation)
    page = report(client, name)
    assert figures(page) == {"odds-ratios"}
    assert rows(by_id(page, "coefficients"))[1] == ["gpa", f"{math.e:.3f}", "1"]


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
    assert figures(page) == ALL | {"odds-ratios", "gains"}
    assert all(each in text(page) for each in HOSTILE)
    assert HOSTILE[2] in [text(label) for label in by_id(page, "response").iter("text")]
    assert [script.get("src") for script in page.iter("script")] == ["../../static/main.js"]
    assert [image.get("src") for image in page.iter("img")] == ["../../static/icon.svg"]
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
