"""Formulas: their terms beside R's, what is refused, and what is learnt for scoring."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from models.errors import InvalidInputError, LimitError
from models.features.feature import Feature, Frame
from models.spec import Limits
from models.storage.state import from_state, to_state
from models.storage.vetting import stays_finite
from models.terms.notation import parse_formula
from models.terms.splines import NaturalSpline
from models.terms.values import FeatureValues
from tests.fitting import dataset, figures, fit, frame, mixed, notes, proba, take
from tests.reference.figures import R

COLUMNS = ["y", "a", "b", "c", "d"]
MOTHERS = "lfp ~ ns(age, 4) + log1p(k618) + sqrt(k5) + wc * I(inc^2)"


def by_formula(columns, formula, **fields):
    return fit(columns, None, formula=formula, **fields)


def spline_terms(spline, numbers):
    rows = Frame(np.array([numbers], float), [], len(numbers), False)
    return spline.expand(FeatureValues(rows, [Feature(name="x")], [0], [])).T


@pytest.mark.parametrize("right", R["term_orders"])
def test_terms_come_in_rs_order(right):
    terms = parse_formula(f"y ~ {right}", COLUMNS, Limits()).terms
    assert [":".join(map(str, term)) for term in terms] == R["term_orders"][right]


def test_functions_and_splines_give_glms_fit_also_beyond_the_data():
    model = by_formula(dataset("carData", "Mroz"), MOTHERS)
    splines = [f"ns(age, 4)[{number}]" for number in (1, 2, 3, 4)]
    assert figures(model, "term")[1:] == [*splines, "log1p(k618)", "sqrt(k5)", "wc[yes]", "inc^2", "wc[yes]:inc^2"]
    for name in ("estimate", "std_error"):
        assert figures(model, name) == approx(R["formula"][name], rel=1e-6)
    far = {"age": [18, 30, 45.5, 60, 75], "k618": [1] * 5, "k5": [0] * 5, "wc": ["yes"] * 5, "inc": [20] * 5}
    stored = from_state(to_state(model), Limits())
    assert stays_finite(stored)
    assert proba(stored, far)[:, 1] == approx(R["formula"]["far"], rel=1e-6)


@pytest.mark.parametrize("df", [1, 2, 3, 4, 5])
def test_a_spline_on_tied_values_has_rs_basis(df):
    model = by_formula({"x": [0, 1, 2, 2, 2, 2, 2, 2, 3, 5, 9], "y": [0, 1] * 5 + [0]}, f"y ~ ns(x, {df})")
    (spline,) = model.encoding.groups[0].factors
    assert spline_terms(spline, [-3, 0, 1.5, 2, 4, 9, 12]) == approx(np.array(R["splines"][df - 1]), abs=1e-9)


def test_knots_that_fall_on_the_least_value_are_dropped_with_a_note():
    model = by_formula({"x": [0] * 60 + list(range(1, 41)), "y": [0, 1] * 50}, "y ~ ns(x, 4)")
    assert model.encoding.groups[0].factors[0].knots == [0, 15.25, 40]  # Of the quartiles 0, 0 and 15.25.
    assert "'ns(x, 4)'" in notes(model)["tied_knots"]


def test_knots_count_copies_and_ignore_sampling_weights():
    columns = {"x": [1, 2, 3, 4, 5, 6, 7], "y": [0, 1, 1, 0, 1, 0, 1], "w": [9, 1, 1, 1, 1, 1, 1]}
    for field, median in (("weights", 1), ("sampling_weights", 4)):
        model = by_formula(columns, "y ~ ns(x, 2)", **{field: "w"})
        assert model.encoding.groups[0].factors[0].knots == sorted({1, median, 7})


def test_each_fold_learns_its_own_knots(monkeypatch):
    learnt, learn = set(), NaturalSpline.learn

    def recording(spline, columns):
        spline = learn(spline, columns)
        learnt.add(tuple(spline.knots))
        return spline

    monkeypatch.setattr(NaturalSpline, "learn", recording)
    by_formula(mixed(), "y ~ ns(a, 3)", validation={"folds": 3})
    assert len(learnt) == 1 + 3


@pytest.mark.parametrize("knots", [[], [1.0], [2.0, 1.0], [1.0, 1.0, 2.0], [-1.7e308, 1.7e308], [0.0, *[1.0] * 4, 2.0]])
def test_an_export_with_impossible_knots_is_refused(knots):
    assert not NaturalSpline(feature=0, df=9, knots=knots).suits(Feature(name="x"))


@pytest.mark.parametrize("algorithm", ["logistic", "lda", "naive_bayes", "knn"])
def test_a_formula_and_the_fields_that_it_replaces_give_one_model(algorithm):
    columns = mixed()
    fields = {"features": ["a", "b", "colour"], "degree": 2, "interactions": [["a", "colour"]]}
    formula = "y ~ a + I(a^2) + b + I(b^2) + colour + a:colour"
    asked = fit(columns, algorithm=algorithm, **fields)
    written = by_formula(columns, formula, algorithm=algorithm, missing="impute")
    assert "b[(missing)]" in written.encoding.term_names
    assert written.encoding.term_names == asked.encoding.term_names
    assert (proba(written, columns) == proba(asked, columns)).all()


def test_gaps_are_dropped_but_only_in_the_columns_that_are_used():
    columns = mixed()
    assert by_formula(columns, "y ~ .").account.rows == sum(value is not None for value in columns["b"])
    assert by_formula(columns, "y ~ . - B").account.rows == len(columns["b"])


def test_a_dot_leaves_out_identifiers_and_columns_with_another_role():
    columns = mixed() | {"id": list(range(240)), "w": [1, 2] * 120, "site": [row % 40 for row in range(240)]}
    model = by_formula(columns, "y ~ . * a", weights="w", cluster="site", exclude=["b"])
    assert model.encoding.names == ["a", "colour"]


def test_names_in_backticks_and_a_dot_beside_a_factor():
    columns = {"is bad?": [0, 1, 1, 0, 1, 0] * 4, "a`b": np.linspace(1, 2, 24), "k": [1, 2, 3, 3] * 6}
    model = by_formula(columns, r"`is bad?` ~ . + factor(k) - `a\`b` + log(`a\`b`)")
    assert (model.account.target, model.encoding.term_names) == ("is bad?", ["k[2]", "k[3]", "log(a`b)"])


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y + a", "no '~'"),
        ("y ~ a +", "at its end: Expected a column"),
        ("y ~ a + lgo(a)", "character 9 ('lgo(a)'): 'lgo' is not a function. Did you mean 'log'?"),
        ("y ~ __import__('os')", "is not a function"),
        ("y ~ color", "no column 'color'. Did you mean 'colour'?"),
        ("y ~ my size", "Put 'my size' in backticks"),
        ("y ~ a^2", "I(x^2)"),
        ("y ~ a - 1", "intercept"),
        ("y ~ -1 + a", "intercept"),
        ("y ~ 0 + a", "intercept"),
        ("y ~ a + (1 | colour)", "'cluster'"),
        ("y ~ log(a + 1)", "one column as it is"),
        ("y ~ ns(log(a), 2)", "not another function"),
        ("y ~ ns(a)", "ns(x, 3)"),
        ("y ~ I(a^0.5)", "whole number from 1 to 10"),
        ("log(y) ~ a", "left side"),
        ("~ a", "'labels'"),
        ("y ~ a + y", "both sides"),
        ("y ~ log(colour)", "'colour' is a category"),
        ("y ~ a + a:colour", "needs the term 'colour'"),
        ("y ~ a + b + colour + a:b:colour", "needs the term 'a:b'"),
        ("y ~ factor(a) + a:b", "both 'a' and 'factor(a)'"),
        ("y ~ ns(vast, 2)", "too extreme"),
        ("y ~ sqrt(a)", "is negative, which sqrt cannot take"),
        ("y ~ " + "(" * 5_000 + "a", "nested"),
        ("y ~ " + "a + " * 10_000 + "a", "characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_place_or_the_cause(formula, words):
    with pytest.raises(InvalidInputError) as refusal:
        by_formula(mixed() | {"my size": [1, 2] * 120, "vast": [-1.7e308, 1.7e308] * 120}, formula)
    assert words in refusal.value.detail


def test_a_formula_takes_the_place_of_other_fields():
    with pytest.raises(InvalidInputError, match="'degree'"):
        by_formula(mixed(), "y ~ a", degree=2)


def test_a_formula_that_multiplies_out_to_billions_of_terms_is_refused_unmade():
    with pytest.raises(LimitError, match="MAX_TERMS"):
        parse_formula("x0 ~ .*.*.*.", [f"x{number}" for number in range(1_000)], Limits())


@given(st.lists(st.sampled_from([*"yabz~+-*:().`^,=01 \\", "log(", "ns(", "I(", "factor(", "df"]), max_size=12))
def test_any_text_is_a_formula_or_a_refusal(pieces):
    with contextlib.suppress(InvalidInputError):
        written = parse_formula("y ~" + "".join(pieces), COLUMNS, Limits())
        assert {variable.column for term in written.terms for variable in term} <= set(COLUMNS)


def test_a_value_that_a_function_cannot_take_is_a_faulty_cell():
    births = dataset("MASS", "birthwt")
    model = by_formula(births, "low ~ log(lwt) + sqrt(age)")
    rows = {"lwt": [120, 0, 120], "age": [0, 20, -1]}
    with pytest.raises(InvalidInputError) as refusal:
        frame(model, rows)
    assert [(problem["row"], problem["column"]) for problem in refusal.value.problems] == [(1, "lwt"), (2, "age")]

    with_faults = take(births, range(50)) | {"lwt": [0, 0, *births["lwt"][2:49], -3]}
    with_faults["low"] = [None, *[0, 1] * 24, 0]
    with pytest.raises(InvalidInputError, match="log") as refusal:
        by_formula(with_faults, "low ~ log(lwt)")
    assert [problem["row"] for problem in refusal.value.problems] == [1, 49]


def test_a_later_date_counts_as_the_last_one_except_in_a_formula():
    days = np.datetime64("2024-01-01") + np.arange(60)
    columns = {"day": [str(day) for day in days], "y": [int(row % 7 < row / 10) for row in range(60)]}
    later = {"day": ["2024-02-29", "2025-01-01"]}
    last, beyond = proba(from_state(to_state(fit(columns, degree=2))), later)[:, 1]
    assert beyond == last
    last, beyond = proba(by_formula(columns, "y ~ day"), later)[:, 1]
    assert beyond > last + 0.05
