"""/train and /metrics with `source` give what an upload gives."""

import polars as pl
import pytest

from tests.servers import Server, post, train
from tests.service.datasets.tables import assert_close, assert_same_model, mixed, upload, write

TWO, THREE = {"target": "y", "exclude": ["kind"]}, {"target": "kind", "exclude": ["y"]}


@pytest.fixture(scope="module")
def streamer(tmp_path_factory, root):
    """Its memory makes two or three parts of the table."""
    with Server(tmp_path_factory.mktemp("streamer"), data_root=root, fit_memory="16MB") as server:
        yield server.client


@pytest.mark.parametrize(
    ("source", "fields"),
    [
        ("one.parquet", TWO),
        ("many", TWO | {"weights": "count", "missing": "drop", "validation": {"holdout": 0.3, "order_by": "id"}}),
        ("many/", THREE | {"validation": {"folds": 2, "group_by": "count"}}),
        ("many", TWO | {"params": {"penalty": "firth"}, "validation": None}),
        ("many", TWO | {"params": {"penalty": "lasso", "strength": 0.01}, "validation": None}),
        ("many", THREE | {"algorithm": "lda"}),
        ("one.parquet", TWO | {"algorithm": "qda"}),
        ("many", THREE | {"algorithm": "naive_bayes"}),
    ],
)
def test_a_streamed_fit_equals_one_in_memory(streamer, client, frame, name, source, fields):
    streamed = train(streamer, name, source=source, **fields)
    assert_same_model(streamed, upload(client, "/train", frame, name=name, **fields))


def test_amounts_dates_and_rare_levels_are_read_in_every_part(streamer, client, root, name):
    frame = mixed(3_000).select(
        "y",
        price=pl.format("${}", pl.col("a").round(2)),
        seen=pl.from_epoch(pl.col("id") * 7_919 % 3_000 * 40_000),
        age=pl.when(pl.col("count") == 3).then(-999).otherwise(pl.col("id") % 70),
        cabin=pl.when(pl.col("flag")).then(pl.lit("A")).otherwise(pl.format("C{}", pl.col("id") % 200)),
    )
    write(root, {"real/a.parquet": frame[:2_000], "real/b.parquet": frame[2_000:]})
    streamed = train(streamer, name, source="real", target="y")
    assert [feature["type"] for feature in streamed["features"]] == ["number", "date", "number", "category"]
    assert_same_model(streamed, upload(client, "/train", frame, name=name, target="y"))
    assert post(streamer, "/columns", source="real")["columns"][3]["gaps"] == (frame["age"] == -999).sum()


def test_metrics_of_a_source(streamer, frame, name):
    train(streamer, name, source="many", validation=None, **TWO)
    expected = upload(streamer, "/metrics", frame, model=name)
    assert_close(post(streamer, "/metrics", model=name, source="many"), expected)


def test_knn_says_that_it_does_not_fit(streamer, name):
    refusal = train(streamer, name, source="many", algorithm="knn", status=413, **TWO)
    assert "'knn'" in refusal["detail"]
    assert "ODDSMITH_FIT_MEMORY" in refusal["detail"]


def test_source_is_off_without_a_root(client, name):
    assert train(client, name, source="many", status=422)["code"] == "source_disabled"
