"""An import is refused with a 4xx, or else it is a model that works."""

import copy
import json
import math
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.storage.state import from_state
from tests.servers import post, train
from tests.service.helpers import equation, refusal
from tests.service.strategies import EDGES, WORDS, values

ALGORITHMS = ["logistic", "lda", "qda", "naive_bayes", "knn", "null", "gam"]
EQUATIONS = [
    equation()
    | {"coefficients": {"(Intercept)": 1, "x": 2, "x^2": -1, "g[b]": 1, "x:g[b]": 3}, "reference": {"g": "a"}},
    {"algorithm": "logistic", "classes": [1, 2, 3], "coefficients": {"2": {"x": 1}, "3": {"z": 1}}, "target": "y"},
]


def table(classes, unit=1.0):
    draw = random.Random(classes)
    numbers = {name: [unit * draw.gauss(0, 1) for _ in range(90)] for name in "xz"}
    numbers["z"][0] = None
    return numbers | {"g": draw.choices("abc", k=90), "y": [row % classes for row in range(90)]}


@pytest.fixture(scope="module")
def exports(server):
    """By algorithm, one of two classes and one of three."""
    found = {"equation": EQUATIONS}
    for algorithm in ALGORITHMS:
        for classes in (2, 3):
            train(
                server.client,
                "exported",
                table(classes),
                algorithm=algorithm,
                degree=1 + (algorithm != "gam"),
                promote=True,
            )
            found.setdefault(algorithm, []).append(server.client.get("/models/exported/export").json())
    return found


def assert_works(client, model):
    ref, classes = f"{model['name']}@{model['version']}", model["classes"]
    rows = [
        {each["name"]: (each.get("levels") or [number])[at] for each in model["features"]} | {"spare column": 1}
        for number, at in ((0, 0), (1.5, -1), (-1e300, 0), (1e300, -1))
    ]
    for shares in post(client, "/proba", model=ref, data=rows)["probabilities"]:
        assert min(shares) >= 0 and sum(shares) == pytest.approx(1)
    assert all(label in classes for label in post(client, "/predict", model=ref, data=rows)["predictions"])
    for each in post(client, "/explain", model=ref, data=rows)["explanations"]:
        assert each.get("neighbors") or math.isfinite(each["log_odds"])
    assert post(client, "/metrics", model=ref, data=rows, labels=classes[:2] * 2)["rows"] == 4
    for options in ({}, {"threshold": 0.3}, {"threshold": {"maximize": "f1"}}):
        assert client.post("/metrics", json={"model": ref, **options}).status_code in (200, 422)
    for path in (f"/models/{ref}", f"/models/{ref}/export", f"/v2/models/{model['name']}"):
        assert client.get(path).status_code == 200
    assert client.post("/drift", json={"model": ref, "data": rows}).status_code in (200, 409)


def assert_refused_or_works(client, model):
    response = client.post("/models", content=json.dumps({"name": "imported", "model": model}))
    try:
        assert response.status_code in (201, 400, 413, 422), response.text
        if response.is_success:
            assert_works(client, response.json())
    finally:
        stored = client.delete("/models/imported")
    assert stored.status_code == (204 if response.is_success else 404)


def mutate(draw, holder):
    """Change one thing, somewhere within a list or an object."""
    key = draw(
        st.sampled_from(
            [*holder, *["classifier", "features"] * 4 * ("format" in holder)]
            if isinstance(holder, dict)
            else range(len(holder))
        )
    )
    value = holder.get(key) if isinstance(holder, dict) else holder[key]
    if value and isinstance(value, dict | list) and draw(st.integers(0, 9)) < 9:
        return mutate(draw, value)
    change = draw(st.sampled_from(["alike", "alike", "alike", "any", "remove", "repeat"]))
    if change == "remove" and value is not None:
        del holder[key]
    elif change == "repeat" and isinstance(holder, list):
        holder.append(copy.deepcopy(value))
    else:
        holder[key] = draw(values if change == "any" else st.sampled_from(WORDS if isinstance(value, str) else EDGES))
    return None


@pytest.mark.parametrize("kind", [*ALGORITHMS, "equation"])
@settings(max_examples=60)
@given(data=st.data())
def test_a_mutated_model(server, exports, kind, data):
    model = copy.deepcopy(exports[kind][data.draw(st.integers(0, 1))])
    for _ in range(data.draw(st.integers(1, 2))):
        mutate(data.draw, model)
    assert_refused_or_works(server.client, model)


@settings(max_examples=100)
@given(
    st.dictionaries(
        st.lists(
            st.sampled_from(["x", "g", "X", ":", "^2", "^0", "[a]", "[yes]", "[ ]", "[", " ", "(Intercept)"]),
            max_size=4,
        ).map("".join),
        st.sampled_from([1, -1, 1e100, -1e100]),
        max_size=3,
    ),
    st.dictionaries(st.sampled_from("xg"), st.sampled_from(["b", "A", "", 1])),
)
def test_any_terms_in_an_equation(server, coefficients, reference):
    assert_refused_or_works(server.client, equation() | {"coefficients": coefficients, "reference": reference})


@pytest.mark.parametrize("unit", [1e-150, 1, 1e150])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_unchanged_export_scores_exactly_as_its_source(client, name, algorithm, unit):
    data = table(3, unit) | {"constant": [unit] * 90}
    train(client, name, data, algorithm=algorithm)
    model = post(client, "/models", 201, name=name, model=client.get(f"/models/{name}/export").json())
    source, copied = (post(client, "/proba", model=f"{name}@{n}", data=data)["probabilities"] for n in (1, 2))
    assert copied == source
    assert_works(client, model)


def test_a_model_without_terms_is_trained_and_imported(client, name):
    train(client, name, {"x": ["same"] * 20, "y": ["no", "yes", "yes", "yes"] * 5})
    intercept_alone = equation() | {"coefficients": {"(Intercept)": math.log(3)}}
    for model in (client.get(f"/models/{name}/export").json(), intercept_alone):
        assert_works(client, post(client, "/models", 201, name=name, model=model))
        assert post(client, "/proba", model=name, data={"x": "same"})["probabilities"] == [pytest.approx([0.25, 0.75])]


def nested(depth):
    return {"deeper": nested(depth - 1)} if depth else {}


SPOILS = {
    "a tiny scale": lambda model: model.update(scale=[5e-324] * len(model["scale"])),
    "a huge bound": lambda model: model["features"][0].update(bound=1e308),
    "a blank class": lambda model: model.update(classes=[" ", 1]),
    "a deep account": lambda model: model["about"].update(params=nested(30)),
    "a short matrix": lambda model: model["about"]["validation"]["confusion_matrix"].pop(),
    "a baseline of other levels": lambda model: model["baseline"]["levels"][0].__setitem__(0, 7),
    "a short profile": lambda model: model["profile"]["ranges"].pop(),
}


@pytest.mark.parametrize("spoil", SPOILS)
@pytest.mark.parametrize("algorithm", ["logistic", "knn"])
def test_an_export_of_the_right_layout_that_could_not_work_is_refused(client, exports, name, algorithm, spoil):
    SPOILS[spoil](model := copy.deepcopy(exports[algorithm][0]))
    assert refusal(client.post("/models", json={"name": name, "model": model}))[0] == 422


def codes(model):
    return [note["code"] for note in model["notes"]]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_export_that_another_tool_rewrote_is_not_taken_for_altered(client, exports, name, algorithm):
    def as_javascript(text):
        return int(float(text)) if float(text).is_integer() and abs(float(text)) < 1e18 else float(text)

    rewritten = json.loads(json.dumps(exports[algorithm][0], sort_keys=True), parse_float=as_javascript)
    upload = {"data": json.dumps(rewritten, indent=1).encode()}
    model = client.post("/models", data={"name": name}, files=upload).json()
    assert (model["origin"], model["validation"]) == ("import", exports[algorithm][0]["about"]["validation"])


EDITS = {
    "intercept": lambda model: model["classifier"]["intercepts"].__setitem__(1, 5),
    "slope": lambda model: model["classifier"]["slopes"][1].__setitem__(0, 5),
    "scale": lambda model: model["scale"].__setitem__(0, 7),
    "threshold": lambda model: model.update(threshold=0.1),
    "coefficient shown": lambda model: model["about"]["summary"]["coefficients"][1].update(estimate=9),
}
FORMAT_1 = Path(__file__).parents[2] / "samples" / "format-1" / "exports"


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("layout", [1, 2])
def test_an_altered_export_loses_its_account(client, exports, name, layout, edit):
    export = json.loads((FORMAT_1 / "logistic.json").read_text()) if layout == 1 else exports["logistic"][0]
    EDITS[edit](export := copy.deepcopy(export))
    model = post(client, "/models", 201, name=name, model=export)
    assert (model["summary"], model["validation"], codes(model)) == ({}, None, ["altered"])
    assert client.get(f"/models/{name}/report").status_code == 200


@pytest.mark.parametrize("file", sorted(FORMAT_1.iterdir()), ids=lambda file: file.stem)
def test_an_export_without_a_checksum_keeps_its_account_and_says_so(client, name, file):
    export = json.loads(file.read_text())
    model = post(client, "/models", 201, name=name, model=export)
    assert codes(model)[0] == "unverified" and model["rows"] == export["about"]["rows"]


@pytest.mark.parametrize("part", ["validation", "summary", "params", "notes", "rows"])
@pytest.mark.parametrize("odd", ["text", {"rows": nested(30)}], ids=["text", "deep"])
def test_a_stored_model_loads_whatever_its_account_holds(part, odd):
    state = json.loads((FORMAT_1 / "logistic.json").read_text())
    state["about"][part], state["profile"] = odd, {"numbers": ["no such feature"]}
    model = from_state(state)
    assert model.classifier.slopes.tolist() == state["classifier"]["slopes"]
    assert (model.account.target, model.account.notes[-1].code) == ("y", "account_unreadable")
