"""`gam` on simulated rows, whose true probabilities are known."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, softmax

from models.insight.explanation import explain
from models.insight.shapes import shapes
from tests.fitting import fit, frame, notes, proba, take


def labelled(columns, log_odds, random):
    return columns | {"y": random.random(len(log_odds)) < expit(log_odds)}


def gam(columns, **fields):
    return fit(columns, algorithm="gam", **fields)


def expected_loss(model, columns, log_odds):
    return -(np.c_[expit(-log_odds), expit(log_odds)] * np.log(proba(model, columns))).sum(axis=1).mean()


def shape(model, name):
    return next(each for each in shapes(model) if each.name == name)


def pairs(model):
    return [effect.features for effect in model.account.summary.effects if len(effect.features) == 2]


CURVES = {
    "wave": lambda x: np.sin(3 * x),
    "bowl": lambda x: x**2 / 2,
    "step": lambda x: 1.5 * (x > 0.5),
    "line": lambda x: -0.6 * x,
}


def test_curves_are_recovered_within_their_bands():
    random = np.random.default_rng(0)
    columns = {name: random.uniform(-2, 2, 10_000) for name in (*CURVES, "noise")}
    model = gam(labelled(columns, sum(curve(columns[name]) for name, curve in CURVES.items()) - 1, random))
    covered = []
    for name, curve in CURVES.items():
        found = shape(model, name)
        misses = np.abs(found.values[0] - curve(np.array(found.axes[0].knots)) + curve(columns[name]).mean())
        assert misses @ found.shares < (0.12 if name == "step" else 0.09)  # A step falls between two knots.
        covered += list(misses < 1.96 * found.errors[0])
    assert 0.85 < np.mean(covered) <= 1
    effects = {effect.features[0]: effect for effect in model.account.summary.effects}
    assert list(effects)[-1] == "noise" and not pairs(model)
    assert effects["line"].importance == approx(0.6, abs=0.05)  # The mean of |0.6 x|.
    assert effects["noise"].edf < effects["line"].edf < effects["bowl"].edf < effects["wave"].edf


def test_noise_leaves_the_null_model():
    stayed = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        columns = {f"x{j}": random.normal(size=500) for j in range(4)} | {"town": random.choice(list("abcdef"), 500)}
        data = labelled(columns, np.full(500, -1.0), random)
        model = gam(data)
        stayed.append("no_effects" in notes(model))
        if stayed[-1]:
            assert proba(model, data)[:, 1] == approx(data["y"].mean())
    assert sum(stayed) >= 17


@pytest.mark.parametrize(("rows", "strength"), [(1_000, 0.5), (4_000, 1.5)])
def test_a_linear_truth_loses_under_a_hundredth_to_logistic_regression(rows, strength):
    random = np.random.default_rng(1)
    x = random.normal(size=(8, rows + 5_000))
    log_odds = strength * random.normal(size=8) @ x
    data = labelled({f"x{j}": column for j, column in enumerate(x)}, log_odds, random)
    train, test = ({name: column[part] for name, column in data.items()} for part in (slice(rows), slice(rows, None)))
    ours, logistic = (expected_loss(model, test, log_odds[rows:]) for model in (gam(train), fit(train)))
    assert ours < 1.01 * logistic


def test_a_pair_is_found_though_neither_feature_matters_alone():
    random = np.random.default_rng(2)
    columns = {name: random.uniform(-1, 1, 4_000) for name in "abcd"} | {
        "side": random.choice(["left", "right"], 4_000)
    }
    log_odds = 4 * columns["a"] * columns["c"] + np.where(columns["side"] == "left", 1, -1) * columns["d"]
    data = labelled(columns, log_odds, random)
    model = gam(data)
    assert pairs(model) == [["a", "c"], ["d", "side"]]
    assert np.abs(proba(model, data)[:, 1] - expit(log_odds)).mean() < 0.04
    grid = shape(model, "d × side")
    assert grid.axes[1].labels == ["left", "right"]
    assert grid.values[0] == approx(np.outer(grid.axes[0].knots, [1, -1]), abs=0.35)
    assert pairs(gam(data, params={"pairs": 1})) == [["a", "c"]]
    assert pairs(gam(data, params={"pairs": 0}, interactions=[["side", "d"]])) == [["d", "side"]]


def test_a_copy_of_a_feature_does_not_repeat_its_pairs():
    random = np.random.default_rng(8)
    a, b = random.uniform(-1, 1, (2, 2_000))
    assert len(pairs(gam(labelled({"a": a, "b": b, "copy": 5 - 2 * a}, a + 4 * a * b, random)))) == 1


def test_a_category_of_any_size_is_shrunk_and_an_unseen_level_has_no_effect():
    random = np.random.default_rng(3)
    truth, shops = random.normal(size=6_000), random.integers(6_000, size=40_000)
    data = labelled({"shop": [f"shop {shop}" for shop in shops]}, truth[shops], random)
    model = gam(data)
    found = shape(model, "shop")
    true_effects = truth[[int(label.split()[1]) for label in found.axes[0].labels]]
    assert len(true_effects) > 5_000  # More than `max_terms`.
    # Ideal shrinkage gives a slope of 1. Laplace's method shrinks a little more where levels have so few rows.
    assert 1 < np.polyfit(found.values[0], true_effects, 1)[0] < 1.3
    assert explain(model, frame(model, {"shop": ["new"]}))[0]["contributions"] == {"shop": 0}


def test_gaps_have_an_effect_of_their_own():
    random = np.random.default_rng(4)
    x, gaps = random.normal(size=4_000), random.random(4_000) < 0.2
    data = labelled({"x": np.where(gaps, None, x)}, np.where(gaps, 2, x - 1), random)
    model = gam(data)
    assert proba(model, {"x": [None, 0, 1]})[:, 1] == approx(expit([2, -1, 0]), abs=0.04)
    assert shape(model, "x").shares[-1] == approx(gaps.mean())


def test_a_date_has_a_trend_and_recurring_parts():
    random = np.random.default_rng(5)
    first = datetime(2020, 1, 1, tzinfo=UTC)
    times = [first + timedelta(hours=hours) for hours in random.integers(3 * 365 * 24, size=12_000).tolist()]

    def truth(time):
        trend = min((time - first).days, 3 * 365) / 1_000
        return trend + (time.month == 12) - (time.weekday() >= 5) + np.cos(time.hour * np.pi / 12) - 0.5

    model = gam(labelled({"at": [time.isoformat() for time in times]}, np.array(list(map(truth, times))), random))
    later = [datetime(2031, 12, 6, tzinfo=UTC), datetime(2031, 6, 4, 12, tzinfo=UTC)]
    found = proba(model, {"at": [time.isoformat() for time in later]})[:, 1]
    assert found == approx(expit(list(map(truth, later))), abs=0.06)
    month, weekday = shape(model, "at (month)"), shape(model, "at (weekday)")
    assert month.axes[0].labels[month.values.argmax()] == "Dec"
    assert {weekday.axes[0].labels[day] for day in weekday.values[0].argsort()[:2]} == {"Sat", "Sun"}
    assert [effect.features for effect in model.account.summary.effects] == [["at"]]


@pytest.mark.parametrize("shops", [["a"], ["a", "b"]])
def test_later_dates_do_not_inherit_a_passing_swing(shops):
    """The swing ends at its peak. Where two shops swing against each other, it is in their pair."""
    random = np.random.default_rng(7)
    days, shop = random.integers(300, size=8_000), random.choice(shops, 8_000)
    swing = np.cos((days - 300) * np.pi / 37.5) * np.where(shop == "a", 1, -1)
    model = gam(labelled({"day": (np.datetime64("2024-01-01") + days).astype(str), "shop": shop}, swing, random))
    near_the_end, last, later = proba(model, {"day": ["2024-10-24", "2024-10-26", "2025-02-01"], "shop": ["a"] * 3})[
        :, 1
    ]
    assert near_the_end > 0.62
    assert later == last == approx(0.5, abs=0.04)


def test_several_classes():
    random = np.random.default_rng(6)
    x, z = random.uniform(-2, 2, (2, 6_000))
    scores = np.array([x**2 - 1, np.sin(2 * x), x * z, 0 * x])
    data = {"x": x, "z": z, "y": (scores + random.gumbel(size=scores.shape)).argmax(axis=0)}
    assert np.abs(proba(gam(data), data) - softmax(scores, axis=0).T).mean() < 0.025


def test_separated_classes_get_finite_and_confident_scores():
    data = {"x": list(range(200)), "y": [row >= 100 for row in range(200)]}
    shares = proba(gam(data), take(data, [0, 90, 110, 199]))[:, 1]
    assert shares == approx([0, 0, 1, 1], abs=0.02)
