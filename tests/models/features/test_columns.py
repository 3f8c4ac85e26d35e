"""Types, spellings, gaps and identifiers, at training and at scoring."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from models.errors import InvalidInputError
from models.quantiles import median, quantiles
from tests.fitting import figures, fit, notes, proba, table
from tests.servers import TINY

Y = TINY["y"]


def levels(cells, **options):
    return fit({"x": cells, "y": (Y * 10)[: len(cells)]}, algorithm="null", **options).encoding.features[0].levels


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " 2.5 ", "1e3", "NA", "?", "", None, "#N/A"], None),
        (["02134"] * 4 + ["10001"] * 4, ["02134", "10001"]),
        ([True, False] * 4, [False, True]),
        ([True, "TRUE", True, "false", False, False, "True", False], [False, True]),
        (["b", "A", "c", "b"] * 2, ["A", "b", "c"]),
        (["EU", "NA"] * 4, ["EU", "NA"]),
        (["blue", "Blue ", "blue", "RED", "red", " red", "red", "blue"], ["blue", "red"]),
        (["m", "M"] * 4, ["M", "m"]),
        (["z", "", "a", None] * 2, ["a", "z", "(missing)"]),
        (["1", "2", "3+", "3+"] * 2, ["1", "2", "3+"]),
        (["caf\u00e9", "cafe\u0301", "tea", "tea"] * 2, ["caf\u00e9", "tea"]),
    ],
)
def test_types_and_levels(cells, expected):
    assert levels(cells) == expected


def test_listed_categories_keep_their_spellings_and_sort_as_numbers():
    assert levels(["ab", "AB", "c", "c"] * 2, categorical=["x"]) == ["AB", "ab", "c"]
    assert levels([10, 2, "2", 2.0] * 2, categorical=["x"]) == [2, 10]
    assert levels([2**60, 2**60 + 1] * 4, categorical=["x"]) == [2**60, 2**60 + 1]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([1, 2, 3, 4, 5, 6, "forty", 8], "Row 6.*'x'.*'forty'"),
        ([1, 2, 3, 4, 5, 6, float("inf"), 8], "Row 6.*infinite"),
        ([1, 2, 3, 4, 5, 6, "-Infinity", 8], "Row 6.*infinite"),
        (["a", "b", "a", "b", "a", "b", ["a"], "b"], "Row 6.*a list"),
    ],
)
def test_cells_that_cannot_be_trusted_are_named(cells, words):
    with pytest.raises(InvalidInputError, match=words):
        levels(cells)


@pytest.mark.parametrize("name", ["id", "ID", "PassengerId", "customer_id", "rownames", "", "Unnamed: 0"])
def test_identifiers_are_left_out_unless_asked_for(name):
    data = TINY | {name: [5, 3, 8, 1, 2, 7, 4, 6]}
    assert fit(data).encoding.names == ["x"]
    assert "identifier" in notes(fit(data))
    assert fit(data, features=["x", name], algorithm="lda").encoding.names == ["x", name]


@pytest.mark.parametrize(("name", "cells"), [("paid", list(range(8))), ("shop_id", [1, 2] * 4)])
def test_what_only_resembles_an_identifier_stays(name, cells):
    assert name in fit(TINY | {name: cells}, algorithm="lda").encoding.names


def test_free_text_is_never_expanded():
    data = {"x": TINY["x"] * 1_000, "remark": [f"remark {n}" for n in range(8_000)], "y": Y * 1_000}
    assert fit(data).encoding.names == ["x"]


def test_a_gap_gets_the_median_and_from_twenty_an_indicator():
    few = {"x": [1, 2, 3, 10] * 10 + [None] * 19, "y": (Y * 8)[:59]}
    model = fit(few)
    assert figures(model, "term") == ["(Intercept)", "x"]
    assert proba(model, {"x": [None]}) == approx(proba(model, {"x": [2.5]}))
    many = {"x": TINY["x"] + [None] * 20, "y": Y + ["yes"] * 2 + ["no"] * 18}
    assert proba(fit(many), {"x": [0, 1, None]})[:, 1] == approx([0.25, 0.75, 0.1])


def test_dropping_rows_drops_their_levels_and_classes():
    data = {"x": [*TINY["x"], None, 1], "c": ["u", "v"] * 4 + ["w", "u"], "y": [*Y, "maybe", "NA"]}
    model = fit(data, missing="drop", algorithm="lda")
    assert (model.account.rows, model.classes, model.encoding.features[1].levels) == (
        8,
        ["no", "yes"],
        ["u", "v"],
    )
    with pytest.raises(InvalidInputError, match=r"Row 8.*'x'"):
        fit(data, missing="error")


def test_invalid_rows_are_refused_nulled_or_filled():
    model = fit({"x": [1, 2, 3, 4, 5, 6, 7, 20], "c": list("uvvuvvuv"), "y": Y}, algorithm="lda")
    rows = table({"x": ["heavy", 2, None], "C ": ["V", "w", "u"]})
    with pytest.raises(InvalidInputError, match="heavy") as refusal:
        model.reader.read(rows, "error")
    assert [(problem["row"], problem["column"]) for problem in refusal.value.problems] == [(0, "x"), (1, "c"), (2, "x")]
    assert not model.reader.read(rows, "null").valid.any()
    filled = model.probabilities(model.reader.read(rows, "fill").frame).T
    assert filled == approx(proba(model, {"x": [4.5, 2, 4.5], "c": ["v", "v", "u"]}))


@pytest.mark.parametrize("kind", ["number", "band", "category", "gap"])
def test_a_feature_that_gives_the_label_away_is_pointed_out(kind):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 300))
    y = np.digitize(x, [-0.5, 0.5]) if kind == "band" else (x > 0).astype(int)
    leak = {
        "category": [f"s{2 * k + (n > 0)}" for k, n in zip(y, noise, strict=True)],
        "gap": np.where(y, noise, np.nan),
    }
    message = notes(fit({"leak": leak.get(kind, x), "fair": x + noise, "y": y}, algorithm="lda"))["leakage"]
    assert "'leak'" in message and "fair" not in message


def test_a_measurement_is_not_a_target_but_many_classes_are():
    x = np.random.default_rng(0).normal(size=300)
    with pytest.raises(InvalidInputError, match="measurement"):
        fit({"x": x, "y": x.round(2)})
    assert len(fit({"x": x, "y": np.arange(300) % 30}, algorithm="lda").classes) == 30


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.integers(1, 4)), min_size=1, max_size=30))
def test_weighted_quantiles_are_those_of_the_copies(pairs):
    values, counts = map(np.array, zip(*pairs, strict=True))
    copies, shares = np.repeat(values, counts), [0, 0.25, 0.5, 0.9, 1]
    assert quantiles(values, counts.astype(float), shares) == approx(np.quantile(copies, shares), abs=1e-6)
    assert median(copies, None) == approx(np.median(copies), abs=1e-6)
