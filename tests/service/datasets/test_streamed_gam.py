"""`gam` from a source, whether its bins are held or are read anew on each pass."""

import polars as pl
import pytest

from models.classifiers.gam import fit
from models.spec import Spec
from models.training import train
from service.datasets.opening import open_source
from service.settings import Settings
from tests import fitting
from tests.service.datasets.tables import mixed, parquet, write

FIELDS = {"target": "kind", "features": ["a", "b", "town"], "weights": "count", "interactions": [["a", "town"]]}


@pytest.mark.parametrize("held_bytes", [fit.HELD_BYTES, 0])
def test_a_streamed_fit_equals_one_in_memory(tmp_path, monkeypatch, held_bytes):
    frame = mixed(3_000).cast({pl.Float32: pl.Float64})
    write(tmp_path, {"parts/a.parquet": parquet(frame[:1_000]), "parts/b.parquet": parquet(frame[1_000:])})
    columns = frame.to_dict(as_series=False)
    in_memory = fitting.fit(columns, algorithm="gam", **FIELDS)
    monkeypatch.setattr(fit, "HELD_BYTES", held_bytes)
    with open_source(Settings(data_root=str(tmp_path)), "parts") as table:
        streamed = train(table, Spec.parse(FIELDS | {"algorithm": "gam", "validation": None}))
    assert fitting.proba(streamed, columns) == pytest.approx(fitting.proba(in_memory, columns), abs=1e-8)
