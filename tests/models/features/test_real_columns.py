"""Amounts, dates, gap codes, counters and rare levels, at training and at scoring."""

import math
from datetime import date, timedelta

import numpy as np
import pytest
from pytest import approx

from models.errors import InvalidInputError
from models.features.ordering import read_order
from models.preparation import prepare
from models.reading import PROBLEMS_LISTED
from models.spec import Limits, Spec
from tests.fitting import figures, fit, frame, notes, proba, table

ROWS = 60
Y = [int(row % 5 < 2 or row % 7 == 0) for row in range(ROWS)]
NUMBERS = [1000 + 37.5 * row for row in range(ROWS)]
DATES = [date(2024, 1, 1) + timedelta(5 * row) for row in range(ROWS)]


def prepared(cells, name="x", **fields):
    labels = (Y * len(cells))[: len(cells)]
    spec = Spec.parse({"target": "y", "algorithm": "null", **fields})
    return prepare(table({name: cells, "y": labels}), spec, Limits())


def kind(cells, name="x", **fields):
    features = prepared(cells, name, **fields).rows.features
    return features[0].type if features else None


def reading(model, invalid="null", **columns):
    return model.reader.read(table(columns), invalid)


@pytest.mark.parametrize(
    ("write", "scale"),
    [
        ("${:,.2f}".format, 1),
        ("{:,.1f}".format, 1),
        (lambda number: f"{number:,.2f} €".translate(str.maketrans(",.", ".,")), 1),
        ("{} kg".format, 1),
        ("{}%".format, 0.01),
    ],
)
def test_written_numbers_fit_and_score_as_the_plain_ones(write, scale):
    plain = fit({"x": [number * scale for number in NUMBERS], "y": Y})
    model = fit({"x": list(map(write, NUMBERS)), "y": Y})
    assert figures(model, "estimate") == approx(figures(plain, "estimate"))
    assert proba(model, {"x": [write(1500.0), 1500 * scale]}) == approx(proba(plain, {"x": [1500 * scale] * 2}))


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y"])
def test_dates_fit_as_days_and_score_in_iso_or_as_trained(layout):
    plain = fit({"x": [(day - date(1970, 1, 1)).days for day in DATES], "y": Y})
    model = fit({"x": [day.strftime(layout) for day in DATES], "y": Y})
    assert figures(model, "estimate") == approx(figures(plain, "estimate"))
    assert "order_by" in notes(model)["date"]
    cells = [date(2024, 2, 3).strftime(layout), "2024-02-03"]
    assert proba(model, {"x": cells}) == approx(proba(plain, {"x": [19756, 19756]}))
    assert reading(model, x=[19756, "soon", "2090-01-01"]).valid.tolist() == [False, False, True]


def test_the_order_of_day_and_month_is_never_guessed():
    cells = [f"01/{month:02}/2024" for month in range(1, 13)] * 5
    with pytest.raises(InvalidInputError, match=r"Row 1.*'date_order'"):
        kind(cells)
    assert prepared(cells, date_order="dmy").rows.features[0].high == (date(2024, 12, 1) - date(1970, 1, 1)).days
    assert prepared([*cells * 9, "01/13/2024"], date_order="dmy").rows.features[0].date_order == "mdy"
    model = fit({"x": list(map(str, DATES)), "y": Y})
    assert reading(model, x=["01/02/2024", "1/31/2024"]).valid.tolist() == [False, True]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([f"{'$€'[row % 2]}{row}.50" for row in range(ROWS)], "another currency"),
        ([*(f"${row}" for row in range(500)), "£3"], "Row 500.*another currency"),
        (["refused" if row % 3 else row for row in range(90)], "'refused'.*'gaps'"),
        ([*range(30), *["n.a."] * 5000], "'n.a.'.*'gaps'"),
        ([*map(str, DATES), "2024-02-30"], "Row 60.*not a date"),
        (["13/01/2024", "14/01/2024", "01/15/2024", "01/01/2024"], "Row 2.*another order"),
        ([f"{row} {['kg', 'lb'][row % 2]}" for row in range(ROWS)], "Row 1.*another unit"),
        (["5%", "7.5%", 12, "9%"], "Row 2.*no percent sign"),
        ([*(f"{row},5" for row in range(500)), "2.5"], "Row 500.*another decimal mark"),
    ],
)
def test_what_is_ambiguous_is_refused(cells, words):
    with pytest.raises(InvalidInputError, match=words):
        kind(cells)
    assert kind(cells, categorical=["x"]) == "category"


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("children", ["0", "1", "2"] * 9 + ["3+"], "category"),
        ("term", ["36 months", "60 months"] * 4, "category"),
        ("season", ["2010-11", "2011-12", "2012-13", "2013-14"], "category"),
        ("version", ["1.2.10", "1.3.11"] * 4, "category"),
        ("bmi", [".", "#NULL!", "20.5", "31"] * 4, "number"),
        ("start", [f"{row % 24}:{row:02}" for row in range(ROWS)], "number"),
        ("zip", [10001, 94110] * 4, "category"),
        ("StoreCode", [1, 2, 3] * 4, "category"),
        ("card", [2**70, 2**70 + 1] * 4, "category"),
        ("lines_of_code", [1, 2, 3] * 4, "number"),
        ("education_num", [1, 2, 3] * 4, "number"),
        ("amount_paid", list(range(ROWS)), "number"),
        *((name, list(range(ROWS)), None) for name in ("RowNumber", "S.No", "CLIENTNUM", "caseid", "X")),
    ],
)
def test_types(name, cells, expected):
    assert kind(cells, name) == expected


def test_numeric_is_the_way_back_to_numbers():
    assert kind([10001, 94110] * 4, "zip", numeric=["zip"]) == "number"
    assert prepared(["007", "010", "-999"] * 4, numeric=["x"]).rows.features[0].low == -999


def test_gap_codes_and_declared_gaps_are_gaps_at_scoring_too():
    gappy = [None if row % 3 == 0 else number for row, number in enumerate(NUMBERS)]
    plain = fit({"x": gappy, "y": Y})
    for gap, fields in [(-999, {}), (0, {"gaps": {"x": [0]}}), ("Unknown", {"gaps": {"x": ["unknown"]}})]:
        model = fit({"x": [gap if number is None else number for number in gappy], "y": Y}, **fields)
        assert figures(model, "estimate") == approx(figures(plain, "estimate"))
        assert proba(model, {"x": [gap]}) == approx(proba(plain, {"x": [None]}))
        assert ("gap_code" in notes(model)) == (gap == -999)
    assert prepared([-999, -1, 5, 7]).rows.features[0].low == -999
    assert prepared(["a", "?", "b", "a"], gaps={"x": ["?"]}).rows.features[0].levels == ["a", "b", "(missing)"]


def test_codes_keep_the_gaps_that_they_had_as_numbers():
    assert prepared([1, 2, "NULL", -999] * 3, "zip").rows.features[0].levels == [1, 2, "(missing)"]


def test_rare_levels_are_pooled_but_not_for_gam():
    cells = ["A"] * 40 + ["B"] * 40 + [f"C{row % 60}" for row in range(120)] + [None] * 20
    labels = [1, 0, 0, 0] * 10 + [1, 1, 1, 0] * 10 + [1, 0] * 60 + [1, 0, 0, 0, 0] * 4
    model = fit({"x": cells, "y": labels})
    assert model.encoding.features[0].levels == ["A", "B", "(other)", "(missing)"]
    assert proba(model, {"x": ["A", "C7", "new", None]})[:, 1] == approx([0.25, 0.5, 0.5, 0.2])
    assert reading(model, x=["A", "C7", "new", None]).pooled == {"x": 2}
    for features in (
        prepared(cells, algorithm="gam").rows.features,
        prepared(cells, algorithm="auto").unpooled.features,
    ):
        assert (len(features[0].levels), features[0].unseen) == (63, 63)
    assert prepared(cells, reference={"x": "C7"}).rows.features[0].levels[:2] == ["C7", "A"]


def classes(labels, **fields):
    columns = {"x": list(range(len(labels))), "n": [10] * len(labels), "y": labels}
    return prepare(table(columns), Spec(target="y", **fields), Limits()).rows.classes


def test_gaps_and_spellings_of_a_target():
    assert classes([0, 1, "null", ".", -999]) == [0, 1]
    assert classes(["no", "yes", "NULL", "\\N"]) == ["no", "yes"]
    assert classes(["Mild", "None", "-"]) == ["-", "Mild", "None"]
    assert classes(["EU", "NA"], categorical=["y"]) == ["EU", "NA"]
    assert classes(["no", "No", "no", "yes"], weights="n") == ["no", "yes"]
    assert len(classes(list("ABFNTY"))) == 6


@pytest.mark.parametrize(
    "labels", [["<=50K", "<=50K.", ">50K"], ["Y", "Yes", "No"], ["M", "Male", "F", "Female"], [1, "yes", 0]]
)
def test_one_class_spelt_twice_is_refused(labels):
    with pytest.raises(InvalidInputError, match="two ways"):
        classes(labels)
    assert len(classes(labels, categorical=["y"])) == len(labels)


def test_sampling_weights_have_mean_one_over_the_rows_used_and_clusters_are_numbered():
    columns = {"x": [1, 2, None, 4], "w": [10, 20, 99, 30], "school": ["b", "a", "b", "c"], "y": [0, 1, 0, 1]}
    spec = Spec(target="y", sampling_weights="w", cluster="school", missing="drop")
    rows = prepare(table(columns), spec, Limits()).rows
    assert [feature.name for feature in rows.features] == ["x"]
    assert rows.select(rows.weights) == approx([0.5, 1, 1.5])
    assert rows.select(rows.outcomes.clusters).tolist() == [1, 0, 2]
    with pytest.raises(InvalidInputError, match=r"Row 2.*positive"):
        prepare(table(columns | {"w": [1, 1, 0, 1]}), spec, Limits())


def test_order_is_by_instants():
    cells = ["2024-01-01T10:00:00+05:00", "2024-01-01T06:00:00Z", "2024-01-01 7:00"]
    days, are_instants = read_order("at", cells, np.ones(3, bool))
    assert are_instants and (days - 19723) * 24 == approx([5, 6, 7])
    with pytest.raises(InvalidInputError, match="no sure place"):
        read_order("at", ["early", "late"], np.ones(2, bool))


def test_a_bare_percentage_and_another_currency_are_faulty_cells():
    model = fit({"x": [f"{5 + row / 3}%" for row in range(ROWS)], "z": [f"${row}" for row in range(ROWS)], "y": Y})
    found = reading(model, x=[12.5, 0.125, "1250%", "9%"], z=[1, 1, 1, "€1"])
    assert [(problem["row"], problem["column"]) for problem in found.problems] == [(0, "x"), (3, "z")]
    assert found.outside == {"x": 1}


def test_numbers_far_outside_are_counted_and_flags_take_booleans():
    model = fit({"x": [0, 1] * 30, "z": NUMBERS, "y": Y})
    assert reading(model, x=[-1, 2, 2.1, -1.1], z=[1000] * 4).outside == {"x": 2}
    assert reading(model, x=[True, "false"], z=[1000, True]).valid.tolist() == [True, False]


def test_a_number_that_a_formula_cannot_take_is_a_faulty_cell():
    model = fit({"x": NUMBERS, "y": Y}, target=None, formula="y ~ log(x)")
    found = reading(model, x=[1500, 0, -1, math.inf])
    assert found.valid.tolist() == [True, False, False, False] and "log" in found.problems[0]["message"]


def test_problems_are_capped_but_every_row_is_told():
    rows = PROBLEMS_LISTED + 500
    found = reading(fit({"x": NUMBERS, "y": Y}), x=[1, *(f"w{row}" for row in range(1, rows))])
    assert (len(found.problems), found.problem_count, found.faulty_rows) == (PROBLEMS_LISTED, rows - 1, rows - 1)
    piece = found.take(slice(rows - 2, rows))
    assert piece.problem_column() == [f"x: 'w{row}' is not a number." for row in (rows - 2, rows - 1)]


def test_whole_amounts_with_points_are_thousands():
    cells = [f"{50 * row:,} €".replace(",", ".") for row in range(ROWS)]
    assert prepared(cells).rows.values(0).tolist() == [50 * row for row in range(ROWS)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([f"{row} sq ft" for row in range(ROWS)], "number"),
        ([f"{row / 4}%" for row in range(ROWS - 3)] + [-999] * 3, "number"),
        ([0, 1] * 29 + [True, True], "category"),
        ([10**19 + row % 3 * 10**10 + 1 for row in range(ROWS)], "category"),
    ],
)
def test_columns_that_are_plain_to_a_person(cells, expected):
    assert kind(cells) == expected


def test_two_currencies_are_refused_beside_a_word_too():
    with pytest.raises(InvalidInputError):
        prepared([f"{'$€'[row % 2]}{row}" for row in range(199)] + ["unknown"])


def test_a_letter_beside_its_boolean_is_one_class_spelt_twice():
    with pytest.raises(InvalidInputError, match="two ways"):
        fit({"x": list(range(12)), "y": ["T", "F", "TRUE"] * 4})


def test_a_gap_code_in_a_target_of_words_is_no_class():
    model = fit({"x": list(range(12)), "y": ["no", "yes", "-999"] * 4})
    assert (model.classes, model.account.rows) == (["no", "yes"], 8)


def test_codes_have_the_same_gaps_with_or_without_leading_zeros():
    for first in ("02134", "12134"):
        model = fit({"zip": [first, "90210", "N/A"] * 4, "y": [0, 1] * 6})
        assert list(map(str, model.encoding.features[0].levels)) == [first, "90210", "(missing)"]
        assert model.reader.read(table({"zip": ["n/a"]}), "error").filled == {"zip": 1}


def test_codes_among_words_are_not_merged_as_numbers():
    versions = ["1.1", "1.10", "0E12", "0E34", "beta", "1.2.3", "2.0.1"]
    model = fit({"version": versions * 4, "y": [0, 1] * 14})
    assert sorted(model.encoding.features[0].levels) == sorted(versions)
    assert "merged_levels" not in notes(model)
    first, second = frame(model, {"version": ["0E34", "0e34"]}).codes[0]
    assert first == second
