"""What a model says of itself is accepted when it is sent back."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from models.errors import InvalidInputError
from models.spec import Limits
from models.storage.equation import from_equation
from models.storage.state import from_state, to_state
from models.storage.vetting import stays_finite
from models.terms.names import NamePart, column_name, level_name, split_name
from tests.fitting import figures, fit, mixed, notes, proba, take

AWKWARD = st.lists(st.sampled_from([*"ab:[]^2`\\() ", "log(", "ns(", "intercept"]), min_size=1).map("".join)
NAMES = AWKWARD.map(str.strip).filter(bool)


def imported(**fields):
    model = from_equation({"algorithm": "logistic"} | fields, Limits())
    assert stays_finite(model)
    return from_state(to_state(model))


def sent_back(model, **fields):
    about = model.description.plain()
    own = {"classes": about["classes"], "features": about["features"], "coefficients": about["summary"]["coefficients"]}
    return imported(**own | fields)


@given(NAMES, NAMES, NAMES, NAMES)
def test_any_terms_name_reads_back(number, category, level, logged):
    name = f"{column_name(number)}^2:{level_name(category, level)}:log({column_name(logged)}):{column_name(number)}"
    assert split_name(name) == [
        NamePart(number, None, None, 2),
        NamePart(category, None, level, 1),
        NamePart(logged, "log", None, 1),
        NamePart(number, None, None, 1),
    ]


@pytest.mark.parametrize(("classes", "fields"), [(2, {}), (2, {"positive": "c0"}), (3, {})])
def test_a_table_with_gaps_redundant_terms_and_odd_names_scores_as_its_model(classes, fields):
    columns = mixed(classes=classes)
    columns["colour"][:30] = [None] * 30
    columns |= {"a:b": np.random.default_rng(1).normal(size=240).tolist(), "a^2": [2 * a for a in columns["a"]]}
    model = fit(columns, interactions=[["a", "b"], ["a", "colour"]], **fields)
    assert {"`a:b`", "a:b", "`a^2`", "b[(missing)]", "colour[(missing)]"} <= set(figures(model, "term"))
    assert None in figures(model, "estimate")
    fill = {each["name"]: each["fill"] for each in to_state(model)["features"] if each["levels"] is None}
    assert proba(sent_back(model, fill=fill), columns) == approx(proba(model, columns))


def test_names_alone_will_do_and_a_gap_is_then_refused_rather_than_guessed():
    columns = mixed()
    columns["colour"][:30] = [None] * 30
    model = fit(columns)
    estimates = dict(zip(figures(model, "term"), figures(model, "estimate"), strict=True))
    equation = imported(classes=model.classes, coefficients=estimates, reference={"colour": "blue"})
    complete = take(columns, [row for row, value in enumerate(columns["b"]) if value is not None])
    assert proba(equation, complete) == approx(proba(model, complete))
    assert "'fill'" in notes(equation)["no_fill"]
    with pytest.raises(InvalidInputError, match="missing"):
        proba(equation, columns)


def test_functions_come_back_and_splines_point_to_the_export():
    columns = mixed()
    columns["a"] = np.exp(columns["a"]).tolist()
    model = fit(columns, None, formula="y ~ log(a) * colour + sqrt(a) + log1p(a)")
    assert proba(sent_back(model), columns) == approx(proba(model, columns))
    with pytest.raises(InvalidInputError, match="export"):
        sent_back(fit(columns, None, formula="y ~ ns(a, 2)"))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"coefficients": {"x": 1, "x[a]": 1}}, "both as a number and as a category"),
        ({"coefficients": {"log(x)^2": 1}}, "not a term"),
        ({"coefficients": {"x:": 1}}, "not a term"),
        ({"coefficients": {"x": 1, "z": 1}, "fill": {"x": 0}}, "each number"),
        ({"coefficients": {"z": 1}, "features": [{"name": "x", "type": "number"}]}, "not in 'features'"),
        ({"coefficients": [{"class": 1, "term": "x", "estimate": 1}] * 2}, "twice"),
    ],
)
def test_an_equation_that_cannot_be_read_says_why(fields, words):
    with pytest.raises(InvalidInputError, match=words):
        imported(classes=[0, 1], **fields)


@pytest.mark.parametrize("params", [{}, {"errors": "robust"}, {"penalty": "elastic_net"}, {"penalty": "firth"}])
def test_a_models_params_give_it_again(params):
    model = fit(mixed(60), params=params)
    assert figures(fit(mixed(60), params=model.account.params), "estimate") == approx(figures(model, "estimate"))


def test_a_wide_fits_params_give_it_again():
    random = np.random.default_rng(0)
    columns = {f"x{number}": random.normal(size=20) for number in range(30)} | {"y": [0, 1] * 10}
    model = fit(columns)
    assert figures(fit(columns, params=model.account.params), "estimate") == approx(figures(model, "estimate"))
