"""Formulas, sandwich errors and tests on `source` give what an upload gives."""

import polars as pl

from tests.servers import post
from tests.service.datasets.tables import assert_same_model, mixed, parquet, upload, write


def test_clusters_that_are_spread_over_a_sources_parts(start_server, client, tmp_path, name):
    frame = mixed(60_000).with_columns(site=pl.col("id") % 500)
    write(tmp_path / "root", {"table.parquet": parquet(frame, row_group_size=4_000)})
    streamer = start_server(data_root=tmp_path / "root", fit_memory="16MB").client
    fields = {
        "formula": "kind ~ ns(a, 3) + log(count) + b + town",
        "missing": "impute",
        "cluster": "site",
        "sampling_weights": "count",
        "validation": None,
    }
    streamed = post(streamer, "/train", 201, name=name, source="table.parquet", **fields)
    assert streamed["summary"]["clusters"] == 500 and streamed["summary"]["complete_rows"]["tests"]
    assert_same_model(streamed, upload(client, "/train", frame, name=name, **fields))
