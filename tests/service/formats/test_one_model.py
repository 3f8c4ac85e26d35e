"""One untidy table gives one model, whatever its format, its unused columns or the order of its rows."""

import csv
import io
import json
import random
from datetime import date, timedelta

import polars as pl
import pytest
from pytest import approx

from models.spec import Spec
from models.training import train
from service.operations.tables import reading_hints, training_hints
from service.schemas.fields import Upload
from service.settings import Settings
from tests.fitting import figures

ROWS = 240
SETTINGS = Settings()


def untidy(seed):
    rng = random.Random(seed)

    def column(cell, *gaps):
        return [rng.choice(gaps) if gaps and rng.random() < 0.15 else cell() for _ in range(ROWS)]

    layout = rng.choice(["%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%Y-%m-%d"])
    money = rng.choice(["${:,.2f}".format, lambda number: f"{number:,.2f} €".translate(str.maketrans(",.", ".,"))])
    return {
        "RowNumber": list(range(ROWS)),
        "price": column(lambda: money(rng.uniform(5, 5000)), "N/A", None),
        "rate": column(lambda: f"{rng.uniform(1, 30):.1f}%"),
        "age": column(lambda: rng.randint(18, 90), -999, None),
        "bmi": column(lambda: f"{rng.uniform(15, 40):.1f}", ".", "#NULL!", "null"),
        "seen": column(lambda: (date(2020, 1, 1) + timedelta(rng.randrange(1500))).strftime(layout), None),
        "zip": column(lambda: rng.choice(["02134", "10001", "94110"])),
        "store_id": column(lambda: rng.choice([7, 12, 30])),
        "card": column(lambda: str(89014103211118510720 + rng.randrange(2))),
        "member": column(lambda: rng.random() < 0.5, None),
        "colour": column(lambda: rng.choice(["red", "red", "red", "Red", " blue"]), None),
        "cabin": column(lambda: rng.choice(["A", f"C{rng.randrange(70)}"])),
        "y": column(lambda: rng.choice(["no", "yes"]), "NULL", None),
    }


def as_text(columns, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([columns, *zip(*columns.values(), strict=True)])
    return out.getvalue()


def as_parquet(columns):
    out = io.BytesIO()
    pl.DataFrame(columns).write_parquet(out)
    return out.getvalue()


@pytest.fixture
def trained(read):
    def run(content, **fields):
        spec = Spec(target="y", validation=None, **fields)
        return train(read(content, **vars(training_hints(spec, Upload(), SETTINGS))), spec)

    return run


@pytest.fixture
def scores(read):
    def run(model, content):
        table = read(content, **vars(reading_hints([model], Upload(), SETTINGS)))
        return model.probabilities(model.reader.read(table, "error").frame)[1]

    return run


@pytest.mark.parametrize("seed", range(3))
def test_every_format_gives_one_model_and_the_same_scores(trained, scores, workbook, seed):
    columns = untidy(seed)
    sheet = workbook(data=[list(columns), *zip(*columns.values(), strict=True)])
    files = [json.dumps(columns), *(as_text(columns, separator) for separator in ",;\t"), sheet, as_parquet(columns)]
    first, *others = map(trained, files)
    assert [feature.type for feature in first.encoding.features] == ["number"] * 4 + ["date"] + ["category"] * 6
    for content, model in zip(files[1:], others, strict=True):
        assert model.account.data_digest == first.account.data_digest
        assert model.description.plain()["features"] == first.description.plain()["features"]
        assert figures(model, "estimate") == figures(first, "estimate")
        assert scores(first, content) == approx(scores(first, files[0]))


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("unused", [["3,5"], ["1.500", "2.5"], ["Total"], ['"NA"', "NA"], ["a\nb", "007"]], ids=str)
def test_an_unused_column_changes_nothing(trained, scores, separator, unused):
    columns = untidy(3) | {"ratio": [f"1.{row:03}" for row in range(ROWS)]}
    if separator == ";":
        del columns["ratio"]  # Alone it would be refused, as its cells could mean two things.
    wider = as_text(columns | {"remark": (unused * ROWS)[:ROWS]}, separator)
    model = trained(as_text(columns, separator))
    assert trained(wider, exclude=["remark"]).account.data_digest == model.account.data_digest
    assert scores(model, wider).tolist() == scores(model, as_text(columns, separator)).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_rows_changes_nothing(trained, seed):
    columns = untidy(seed)
    order = random.Random(seed).sample(range(ROWS), ROWS)
    model = trained(as_text(columns, ","))
    shuffled = trained(as_text({name: [cells[row] for row in order] for name, cells in columns.items()}, ","))
    assert shuffled.encoding.features == model.encoding.features
    assert figures(shuffled, "estimate") == approx(figures(model, "estimate"), rel=1e-5, abs=1e-8)
