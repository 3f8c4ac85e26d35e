"""Drift's bins and PSI by arithmetic, and its false alarms and power by simulation."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.special import chdtrc

from models.evaluation.chi_squared import upper_tail
from models.insight.shifts import compare, count_table, judge
from models.spec import Spec
from models.tables.table import ColumnTable
from models.training import train


def table(columns):
    return ColumnTable(list(columns), [c if np.asarray(c).dtype.kind == "f" else list(c) for c in columns.values()])


def fit(columns, **fields):
    return train(table(columns), Spec.parse({"target": "y", "validation": None} | fields))


def drift(model, columns):
    return compare(model, model.bins, count_table(model, model.bins, table(columns)))


def bars(shift):
    return [(each.label, each.training, each.live) for each in shift.bins]


def test_psi_is_the_textbook_sum_over_deciles():
    model = fit({"x": np.arange(1.0, 101).repeat(2), "y": [0, 1] * 100})
    live = np.concatenate([np.arange(1.0, 101), np.arange(1.0, 11).repeat(10)])
    (x,) = drift(model, {"x": live}).features
    assert bars(x)[:2] == [("up to 10.5", 20, 110), ("10.5 to 20.5", 20, 10)]
    assert x.psi == approx((0.55 - 0.1) * math.log(0.55 / 0.1) + 9 * (0.05 - 0.1) * math.log(0.05 / 0.1))
    assert x.drifted


@pytest.mark.parametrize("ones", [3, 97])
def test_a_rare_value_of_a_flag_has_a_bin_of_its_own(ones):
    model = fit({"x": np.repeat([0.0, 1], [200 - 2 * ones, 2 * ones]), "y": [0, 1] * 100})
    (x,) = drift(model, {"x": np.array([0.0, 1, 1])}).features
    assert bars(x) == [("up to 0.5", 200 - 2 * ones, 1), ("over 0.5", 2 * ones, 2)]


def test_a_count_is_so_many_rows():
    counted = fit({"g": ["a", "a", "b", "b"], "y": [0, 1] * 2, "n": [500, 100, 150, 250]}, weights="n")
    (g,) = drift(counted, {"g": ["a"] * 300 + ["b"] * 700}).features
    assert bars(g) == [("a", 600, 300), ("b", 400, 700)]
    # The likelihood-ratio and Pearson statistics of this 2 × 2 table are 184.7 and 181.8.
    assert g.p_value == approx(math.erfc(math.sqrt(2_000 * 300_000**2 / (900 * 1_100 * 1_000**2) / 2)), rel=1e-6)


def test_faulty_cells_are_counted_and_their_rows_have_no_score():
    model = fit({"g": list("aabb") * 25, "x": np.arange(100.0) % 7, "y": [0, 1] * 50})
    answer = drift(model, {"g": ["a", "new", None, "b", "b"], "x": [None, 1, "word", 1e9, 2]})
    assert [(each.gaps, each.unseen, each.outside) for each in answer.features] == [(1, 1, 0), (1, 1, 1)]
    assert [sum(bar.live for bar in each.bins) for each in (*answer.features, answer.score)] == [5, 5, 2]
    assert answer.rows == 5


@pytest.mark.parametrize("rows", [8, 13, 500])
def test_the_training_rows_fall_in_the_bins_as_they_were_counted(rows):
    columns = population(np.random.default_rng(rows), rows) | {"y": [row % 2 for row in range(rows)]}
    columns["near"] = np.where(np.arange(rows) % 3, 0.1 + 0.2, 0.3)
    for shift in drift(fit(columns, algorithm="naive_bayes"), columns).features:
        assert [bar.live for bar in shift.bins] == [bar.training for bar in shift.bins], shift.name


def test_later_dates_are_no_drift():
    days = np.datetime64("2020-01-01") + np.arange(600)
    model = fit({"day": days[:300].astype(str).tolist(), "y": [0, 1, 1] * 100})
    assert drift(model, {"day": days[300:].astype(str).tolist()}).drifted == []


def population(random, rows):
    """Twenty features: smooth, skewed, tied, with gaps, and with rare levels."""
    columns = {f"x{index}": random.normal(size=rows) for index in range(12)}
    columns |= {f"amount{index}": random.lognormal(size=rows) * (random.random(rows) < 0.4) for index in range(2)}
    columns |= {f"visits{index}": random.poisson(1.5, rows).astype(float) for index in range(2)}
    columns["flag"] = (random.random(rows) < 0.02).astype(float)
    columns["gappy"] = np.where(random.random(rows) < 0.05, np.nan, random.normal(size=rows))
    shares = 1 / np.arange(1, 31) ** 1.5
    columns["town"] = random.choice([f"t{code}" for code in range(30)], rows, p=shares / shares.sum()).tolist()
    columns["plan"] = random.choice(["basic", "plus", "gold"], rows, p=[0.8, 0.19, 0.01]).tolist()
    chance = 1 / (1 + np.exp(1 - columns["x0"] - columns["x1"] / 2))
    return columns | {"y": (random.random(rows) < chance).astype(int).tolist()}


@pytest.mark.parametrize("training_rows", [300, 10_000])
def test_unchanged_data_seldom_raises_an_alarm(training_rows):
    """The features are independent, so a sample's counts are multinomial, with the shares of a very large one."""
    random = np.random.default_rng(training_rows)
    everyone = table(population(random, 60_000))
    alarms = {30: [], 300: [], 30_000: []}
    for _ in range(20):
        model = fit(population(random, training_rows), algorithm="lda")
        counts = count_table(model, model.bins, everyone)
        counts[:, -1] = 0
        for rows, raised in alarms.items():
            samples = [random.multinomial(rows, counts / counts.sum(axis=1, keepdims=True)) for _ in range(50)]
            raised += [judge(model.bins, sample).drifted.any() for sample in samples]
    assert all(np.mean(raised) < 0.02 for raised in alarms.values()), {n: np.mean(r) for n, r in alarms.items()}


def test_half_a_deviation_in_one_of_twenty_features_is_named_at_a_thousand_rows():
    random = np.random.default_rng(1)
    model = fit(population(random, 2_000))
    for _ in range(20):
        live = population(random, 1_000)
        assert drift(model, live | {"x7": live["x7"] + 0.5}).drifted == ["x7"]


@pytest.mark.parametrize("algorithm", ["logistic", "knn", "null"])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_score_of_unchanged_data_has_not_drifted(algorithm, classes):
    random = np.random.default_rng(classes)

    def rows(count):
        """Two categories, so that scores take few values."""
        g, h = random.integers(3, size=(2, count))
        y = np.where(random.random(count) < 0.5, g % classes, random.integers(classes, size=count))
        return {"g": [f"g{code}" for code in g], "h": [f"h{code}" for code in h], "y": y.tolist()}

    model = fit(rows(1_000), algorithm=algorithm, validation={})
    assert not drift(model, rows(3_000)).score.drifted
    assert drift(model, rows(3_000) | {"g": ["g1"] * 3_000}).score.drifted == (algorithm != "null")


def test_new_rare_levels_are_no_drift_for_a_gam_until_they_multiply():
    rng = np.random.default_rng(0)

    def draw(prefix):
        return {
            "city": [f"{prefix}{code}" for code in rng.zipf(1.3, 2_000) % 1_000],
            "y": rng.integers(2, size=2_000).tolist(),
        }

    model = fit(draw("city "), algorithm="gam", features=["city"])
    assert drift(model, draw("city ")).drifted == []
    assert drift(model, draw("town ")).drifted == ["city"]


@pytest.mark.parametrize(("share", "drifted"), [(0, []), (0.2, []), (0.6, ["x"])])
def test_gaps_that_training_dropped_are_drift_only_if_there_are_more(share, drifted):
    rng = np.random.default_rng(0)

    def draw(gaps):
        return {"x": np.where(rng.random(2_000) < gaps, np.nan, rng.normal(size=2_000)), "y": [0, 1] * 1_000}

    assert drift(fit(draw(0.2), missing="drop"), draw(share)).drifted == drifted


def test_the_chi_squared_tail_is_scipys():
    statistics, freedom = (grid.ravel() for grid in np.meshgrid([0, 1e-9, 0.5, 3.84, 30, 900, 1e9], np.arange(1, 24)))
    assert upper_tail(statistics, freedom) == approx(chdtrc(freedom, statistics), rel=1e-9, abs=1e-300)
