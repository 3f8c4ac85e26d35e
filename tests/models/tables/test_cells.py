"""What one cell means, and that the short cuts for long columns mean the same."""

import random
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from models.errors import quote, suggestion
from models.tables.cells import Matcher
from models.tables.dates import iso_date, to_days
from models.tables.numbers import Notation
from models.tables.series import pack
from models.tables.values import as_days, as_numbers

DAY = (date(2024, 1, 31) - date(1970, 1, 1)).days
EURO = Notation(sign="€", mark=",", points_group=True)
DOLLAR = Notation(sign="$")


@pytest.mark.parametrize(
    ("notation", "cells"),
    [
        (Notation(), {"1,234.5": 1234.5, "1 234.5": 1234.5, "1'234": 1234, "12,34,567": 1234567, "−2": -2}),
        (Notation(), {"(2)": -2, "2-": -2, "1,5": None, "$5": None, "5%": None, "(2": None, "--2": None, True: None}),
        (DOLLAR, {"$1,234.50": 1234.5, "($12)": -12, "$(12)": -12, "-$5": -5, "$-5": -5, " $ -  ": 0, "7": 7}),
        (DOLLAR, {"€5": None, "R$5": None, "$5$": None, "$": None, "$5k": None}),
        (EURO, {"1.234,50 €": 1234.5, "1.500": 1500, "-0,5€": -0.5, "1\u202f234,5\u00a0€": 1234.5, 1.5: 1.5}),
        (Notation(mark=","), {"1,125": 1.125, "1.125": 1.125}),
        (Notation(sign="CHF"), {"CHF 1'200.50": 1200.5, "3 CHF": 3}),
        (Notation(sign="%"), {"12.55%": 0.1255, "-3 %": -0.03, "0.2": 0.2}),
        (Notation(sign="years"), {"1 year": 1, "2.5 years": 2.5, "2years": None, "2 days": None}),
        (Notation(sign=":"), {"9:30": 9.5, "12:15 AM": 0.25, "2:15:00 pm": 14.25, "9:75": None}),
        (Notation(sign=":"), {"2 days 04:30:00": 52.5, "-1 days +18:00:00": -6, "P2DT4H30M": 52.5, "-PT6H": -6}),
    ],
)
def test_numbers(notation, cells):
    assert {cell: notation.read(cell) for cell in cells} == cells


@pytest.mark.parametrize("word", ["NA", "n/a", "#N/A", "NaN", "NULL", "None", "<NA>", "?", " . ", "-", "\\N", "#NULL!"])
def test_gap_words(word):
    assert np.isnan([DOLLAR.read(word), to_days(word, None)]).all()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "2024/1/31",
        "1/31/2024",
        "31.01.2024",
        "31.1.2024",
        "31/01/24",
        "31-Jan-24",
        "Jan 31, 2024",
        "31 January 2024",
        "31JAN2024",
        "Wednesday, January 31, 2024",
        "2024-01-31T05:30:00+05:30",
        "2024-01-30 23:00:00-01",
        "1/31/2024 12:00 AM",
        "2024-01-31 00:00:00 UTC",
        "20240131T000000",
        "31JAN2024:00:00:00",
    ],
)
def test_dates(cell):
    assert to_days(cell, None) == DAY


def test_parts_of_dates():
    assert [to_days(cell, None) for cell in ("Jan-2024", "Jan-24", "2024-01", "2024 Q1", "2024-W01")] == [DAY - 30] * 5
    assert to_days("2024-01-31 18:00", None) == DAY + 0.75
    assert [iso_date(to_days(cell, "dmy")) for cell in ("1/2/29", "1/2/30", "3 Sept 2024 9:05")] == [
        "2029-02-01",
        "1930-02-01",
        "2024-09-03 09:05:00",
    ]


@pytest.mark.parametrize("cell", ["01/02/2024", "2024-02-30", "1.2.10", "20240131", "2024-01-31-0001", "May", 19753])
def test_what_is_no_sure_date(cell):
    assert to_days(cell, None) is None


def same_both_ways(cells, read_column, read_cell):
    numbers, unreadable = read_column(pack(cells))
    expected = list(map(read_cell, cells))
    np.testing.assert_array_equal(numbers, np.array(expected, float))
    assert unreadable.tolist() == [row for row, number in enumerate(expected) if number is None]


@pytest.mark.parametrize("sign", ["", "$", "R$", "%", "m2"])
@pytest.mark.parametrize(("mark", "points_group"), [(".", False), (",", False), (",", True)])
def test_a_long_column_of_numbers_is_read_as_its_cells_are(sign, mark, points_group):
    rng, notation = random.Random(0), Notation(sign=sign, mark=mark, points_group=points_group)
    forms = ["{}", "-{}", "({})", "S{}", "-S{}", "(S{})", "S-{}", "{} S", "{}S", " {} ", "{}-"]
    digits = ["1", "12.5", "12,5", "1.234", "1,234", "1,234.5", "1.234,5", "1 234,5", "1e3", ".5", "5.", "007"]
    cells = [rng.choice(forms).format(rng.choice(digits)).replace("S", sign) for _ in range(500)]
    cells += ["".join(rng.choices([*"0129.,- ()e+_", sign], k=rng.randint(1, 6))) for _ in range(1500)]
    same_both_ways([*cells, None, "NA", "inf"], lambda column: as_numbers(column, notation), notation.read)


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%d",
        "%d/%m/%y",
        "%d.%m.%Y %H:%M",
        "%d/%m/%y %I:%M:%S %p",
        "%d-%b-%y",
        "%B %d, %Y",
        "%b-%Y",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S+05:30",
    ],
)
def test_a_long_column_of_dates_is_read_as_its_cells_are(layout):
    rng = random.Random(0)
    moments = [datetime(1930, 1, 1) + timedelta(seconds=rng.uniform(0, 3.1e9)) for _ in range(300)]
    cells = [moment.strftime(layout) for moment in moments] + ["31/02/24", "13/13/2024", "24-01-31", "?", None, "soon"]
    same_both_ways(cells, lambda column: as_days(column, "dmy"), lambda cell: to_days(cell, "dmy"))
    assert iso_date(to_days(cells[0], "dmy"))[:7] == moments[0].strftime("%Y-%m")


def test_labels_match_loosely_only_where_one_fits():
    assert [Matcher([False, True]).find(cell) for cell in (0, 1, "1", "TRUE", 2)] == [0, 1, 1, 1, None]
    assert [Matcher([0, 1]).find(cell) for cell in (False, "true")] == [0, 1]
    assert [Matcher(["02134", "07", "007"]).find(cell) for cell in (2134, 7, "07")] == [0, None, 1]


def test_messages_keep_the_ends_of_long_names():
    names = [f"How satisfied were you, taking all things together, {'really ' * 20}with the {end}" for end in "AB"]
    assert quote(names[1]).startswith("'How satisfied") and quote(names[1]).endswith("with the B'")
    assert len(quote(names[1])) < 70
    assert suggestion(names[1] + "?", names).endswith("with the B'?")
