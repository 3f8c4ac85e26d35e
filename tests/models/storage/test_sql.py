"""The exported query gives what the service gives, in real databases."""

import datetime
import functools
import itertools
import math

import numpy as np
import pytest
import sqlglot
from pytest import approx

from models.errors import InvalidInputError
from models.evaluation.confusion import decide
from models.spec import Limits
from models.storage.equation import from_equation
from models.storage.sql import DIALECTS
from models.storage.sql.query import to_sql
from models.tables.cells import spelling
from tests.fitting import fit, table
from tests.models.storage.databases import connect
from tests.servers import TINY

ALGORITHMS = ["logistic", "gam", "lda", "qda", "naive_bayes", "null"]
START = datetime.datetime(2021, 1, 1)


@pytest.fixture(scope="module", params=["duckdb", "sqlite", pytest.param("postgres", marks=pytest.mark.outside)])
def database(request):
    with connect(request.param) as running:
        yield running


def as_json(columns):
    return {
        name: [cell.isoformat() if isinstance(cell, datetime.date) else cell for cell in cells]
        for name, cells in columns.items()
    }


def assert_agrees(database, model, rows, name="rows"):
    """Returns which rows were scored."""
    reading = model.reader.read(table(as_json(rows)), "null")
    valid = np.ones(reading.frame.rows, bool) if reading.valid is None else reading.valid
    probabilities = model.probabilities(reading.frame)
    database.load(rows, name)
    result = database.run(to_sql(model, database.dialect, name))
    added = [f"probability_{spelling(label)}" for label in model.classes]
    assert list(result) == [*rows, "prediction", *added]
    for column, expected in zip(added, probabilities, strict=True):
        assert result[column] == approx([p if ok else None for p, ok in zip(expected, valid, strict=True)], abs=1e-9)
    predicted = decide(probabilities, model.positive, model.threshold)
    assert result["prediction"] == [model.classes[k] if ok else None for k, ok in zip(predicted, valid, strict=True)]
    return valid.tolist()


@functools.cache
def loans(classes, count=2_500):
    """Curves, an interaction, gaps, a gap code, rare levels, and a time whose month, weekday and hour all matter."""
    rng = np.random.default_rng(classes)
    x, size = rng.normal(size=count), rng.lognormal(size=count)
    times = [START + datetime.timedelta(minutes=int(m)) for m in 30 * rng.integers(50_000, size=count)]
    region, job = rng.integers(3, size=count), rng.zipf(1.3, size=count) % 70
    cycles = np.array([(t.month > 6) + (t.weekday() > 4) + (t.hour > 12) for t in times])
    score = np.sin(2 * x) + np.log(size) * x + region * x / 2 + job % 2 + 1.5 * cycles + rng.logistic(size=count)
    return {
        "x": [None if rng.random() < 0.05 else value for value in x.tolist()],
        "size": size.tolist(),
        "age": np.where(rng.random(count) < 0.05, -999, rng.integers(18, 80, size=count)).tolist(),
        "region": [[None, "north", "South"][code] for code in region],
        "job": [f"job {code}" for code in job],
        "rate": [f"{value:.1f}%" for value in rng.uniform(5, 25, size=count)],
        "owner": (rng.random(count) < 0.5).tolist(),
        "at": times,
        "y": [f"c{k}" for k in np.argsort(np.argsort(score)) * classes // count],
    }


def awkward_rows(columns):
    """Training rows, and then the first of them with one cell changed."""
    changes = {
        "x": [None, math.nan, math.inf, -math.inf, 1e3, -1e3, 1e150, -1e300, 0.0],
        "size": [None, math.nan, 0.0, -1.0, -2.0, 1e-30, 1e200],
        "age": [-999, None, 200],
        "region": [" north ", "SOUTH", "", "west"],
        "job": ["never seen", "JOB 1", None],
        "rate": [0.5, 12.0, 50.0],
        "owner": [None],
        "at": [
            None,
            datetime.datetime(1969, 12, 31, 23),
            datetime.datetime(2100, 3, 1),
            datetime.datetime(2024, 2, 29),
        ],
    }
    rows = {name: cells[:60] for name, cells in columns.items()}
    rows["rate"] = [float(cell[:-1]) / 100 for cell in rows["rate"]]
    for changed, cells in changes.items():
        for cell in cells:
            for name in rows:
                rows[name].append(cell if name == changed else rows[name][0])
    return rows


@functools.cache
def trained(algorithm, classes, **fields):
    return fit(as_json(loans(classes)), algorithm=algorithm, **fields)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_agrees_on_awkward_rows(database, algorithm, classes):
    valid = assert_agrees(database, trained(algorithm, classes), awkward_rows(loans(classes)))
    assert all(valid[:60]) and not all(valid)


def test_the_additive_model_under_test_has_every_kind_of_term():
    groups = trained("gam", 2).encoding.groups
    parts = {getattr(factor, "part", factor.kind) for group in groups for factor in group.factors}
    assert parts >= {"curve", "levels", "month", "weekday", "hour"}
    assert any(len(group.factors) == 2 for group in groups)


@pytest.mark.parametrize(
    "formula",
    ["y ~ ns(x, 4) * region + log(size) + I(age^2) + at", "y ~ sqrt(size) * owner + log1p(age) + x:size + job"],
)
def test_formulas_agree(database, formula):
    model = trained("logistic", 2, target=None, formula=formula, missing="impute", threshold=0.3, positive="c0")
    assert_agrees(database, model, awkward_rows(loans(2)))


def test_an_equation_gives_its_arithmetic(database):
    coefficients = {"(Intercept)": -6, "hours": 0.05, "gpa": 1}
    model = from_equation({"algorithm": "logistic", "classes": [0, 1], "coefficients": coefficients}, Limits())
    database.load({"hours": [40, 100_000, -100_000, None], "gpa": [3.5] * 4}, "exam")
    result = database.run(to_sql(model, database.dialect, "exam"))
    assert result["probability_1"] == approx([1 / (1 + math.exp(0.5)), 1, 0, None])
    assert result["prediction"] == [0, 1, 0, None]


@pytest.mark.parametrize("stored", [[1, 2, 3], [1.0, 2.0, 3.0], ["1", "2", "3"]])
def test_a_numbered_level_matches_a_column_of_any_type(database, stored):
    model = fit({"grade": [1, 1, 1, 2, 2, 2], "y": [False, False, True, False, True, True]}, categorical=["grade"])
    assert assert_agrees(database, model, {"grade": stored}) == [True, True, False]


def test_a_flag_of_zeros_and_ones_takes_a_column_of_booleans(database):
    assert all(assert_agrees(database, fit(TINY), {"x": [True, False]}))


def test_yes_and_no_match_a_column_that_was_loaded_as_booleans(database):
    model = fit(TINY | {"x": [["No", "Yes"][x] for x in TINY["x"]]})
    database.load({"x": [True, False]}, "t")
    assert database.run(to_sql(model, database.dialect, "t"))["probability_yes"] == approx([0.75, 0.25])


HOSTILE = ["o'brien", 'say "hi"', "back\\", "'); DROP TABLE t; --", "a`b]c", "Émile", "two\nlines", "/* x"]


def hostile_model():
    name = 'my "col"; --]`'
    labels = ["it's", 'a "b"']
    return fit({name: HOSTILE * 3, "y": labels * 4 + labels[::-1] * 4 + labels * 4}), name


def test_names_and_levels_stay_text(database):
    model, name = hostile_model()
    assert all(assert_agrees(database, model, {name: HOSTILE}, 't"; DROP TABLE t; --'))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_is_one_select_that_holds_the_levels_as_strings(dialect):
    model, name = hostile_model()
    (query,) = sqlglot.parse(to_sql(model, dialect, "sales.loans"), dialect)
    assert isinstance(query, sqlglot.exp.Select)
    strings = {literal.this.lower() for literal in query.find_all(sqlglot.exp.Literal) if literal.is_string}
    assert strings >= {level.lower() for level in HOSTILE}
    assert name in {column.name for column in query.find_all(sqlglot.exp.Column)}
    assert [table.name for table in query.find_all(sqlglot.exp.Table) if table.db == "sales"] == ["loans"]


def test_a_wide_model_fits_in_the_engines_limits(database):
    names = [f"x{j}" for j in range(50)]
    coefficients = {f"{a}:{b}": (-1) ** j / 10 for j, (a, b) in enumerate(itertools.combinations(names, 2))}
    model = from_equation({"algorithm": "logistic", "classes": ["a", "b"], "coefficients": coefficients}, Limits())
    assert_agrees(database, model, {name: [j % 7 / 7] for j, name in enumerate(names)})


def test_text_in_a_number_column_of_sqlite_is_not_zero():
    with connect("sqlite") as database:
        database.load({"x": [1.0, "1", "", "oops"]}, "t")
        model = fit(TINY)
        assert database.run(to_sql(model, "sqlite", "t"))["probability_yes"] == approx([0.75, 0.75, None, None])


@pytest.mark.parametrize(
    ("algorithm", "dialect", "name", "code"),
    [
        ("knn", "duckdb", "t", "no_sql"),
        ("lda", "postgress", "t", "unknown_dialect"),
        ("lda", "duckdb", "a..b", "invalid_request"),
    ],
)
def test_refusals(algorithm, dialect, name, code):
    with pytest.raises(InvalidInputError) as refusal:
        to_sql(fit({"x": list(range(8)), "y": [0, 1] * 4}, algorithm=algorithm), dialect, name)
    assert refusal.value.code == code
