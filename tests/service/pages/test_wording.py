import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.spec import Spec
from models.tables.table import ColumnTable
from models.training import train
from service.pages import thresholds
from service.pages.names import shortened
from service.pages.plots.rulers import date_ticks, number_ticks
from service.pages.wording import exact, number


@given(st.lists(st.text("ab_", min_size=1, max_size=40), unique=True, max_size=12), st.integers(12, 30))
def test_shortened_names_fit_and_still_differ(names, most):
    cuts = shortened(names, most)
    assert len(set(cuts)) == len(names) and all(len(cut) <= most for cut in cuts)


def test_a_name_keeps_the_word_in_which_it_differs():
    names = [f"average_monthly_spend_on_{what}_in_the_last_year" for what in ("groceries", "gardening")]
    assert shortened(names, 20) == ["avera…groceries_in_…", "avera…gardening_in_…"]
    assert shortened(["Regional distribution centre 1", "Regional distribution centre 2"], 17)[1] == "Regional…centre 2"


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (2007, 2009, ["2007", "2008", "2009"]),
        (1.7e9, 1.73e9, ["1.70B", "1.71B", "1.72B", "1.73B"]),
        (1_700_000_000, 1_700_000_002, ["1,700,000,000", "1,700,000,001", "1,700,000,002"]),
        (0, 60_000, ["0", "20,000", "40,000", "60,000"]),
        (-0.0001, 0.0002, ["−0.0001", "0", "0.0001", "0.0002"]),
    ],
)
def test_ticks_are_written_as_people_write_them(low, high, labels):
    assert number_ticks(low, high, 4)[1] == labels


def test_dates_are_ticked_as_dates():
    assert date_ticks(365 * 50, 365 * 53.5, 6) == ([18262, 18628, 18993, 19358], ["2020", "2021", "2022", "2023"])


def test_numbers_in_text():
    assert [number(2007.0), number(1.7e9), exact(0.99999973), exact(1e-7)] == [
        "2007",
        "1,700,000,000",
        "0.99999973",
        "0.0000001",
    ]


def test_the_slider_has_room_for_a_rare_event():
    generator = np.random.default_rng(0)
    x = generator.normal(size=20_000)
    y = generator.random(20_000) < 0.002 * np.exp(x / 2)
    model = train(ColumnTable(["x", "y"], [x, y.tolist()]), Spec.parse({"target": "y"}))
    offered = thresholds.offered(model)
    ranking = model.ranking
    flagged = [(ranking.positives + ranking.negatives)[ranking.scores >= stop].sum() for stop in offered.stops]
    assert -np.diff(flagged).min() <= 0.0101 * 20_000
    assert offered.stops[offered.start] == 0.5
    assert ranking.positives[ranking.scores >= offered.by_rule["90% recall"]].sum() == np.ceil(0.9 * y.sum())
