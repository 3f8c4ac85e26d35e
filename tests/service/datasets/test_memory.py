"""A small version of benchmarks/streaming.py."""

import pytest

from benchmarks.streaming import estimates, in_memory, measure_fit, write_table
from tests.servers import train

ROWS, FEATURES = 600_000, 80


def test_a_fit_takes_less_memory_than_its_table(start_server, tmp_path):
    write_table(tmp_path / "data/small", 500, 2)
    write_table(tmp_path / "data/large", ROWS, FEATURES)
    try:
        server = start_server(data_root=tmp_path / "data", fit_memory="200MB")
        train(server.client, "warm", source="small")
        floor = measure_fit(server, "small", "logistic").peak_bytes
        model, _, peak = measure_fit(server, "large", "logistic")
        expected = in_memory(tmp_path / "data/large", ["logistic"])["logistic"]
    finally:
        (tmp_path / "data/large/0000.parquet").unlink()
    assert peak - floor < 0.75 * 8 * ROWS * FEATURES
    assert estimates(model["summary"]) == pytest.approx(expected, abs=1e-8, rel=0)
