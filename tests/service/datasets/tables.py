"""Tables to stream, and what it means for two fits to agree."""

import io
import json

import numpy as np
import polars as pl
import pytest


def mixed(rows, seed=0):
    """Numbers, categories and gaps, with a label of two classes (y) and one of three (kind)."""
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, rows))
    town = random.choice(["Oslo", "Rome", "Bern"], rows)
    score = a - 0.5 * b + (town == "Rome") + random.logistic(size=rows)
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "a": a + 1_000,
            " b ": pl.Series(np.where(random.random(rows) < 0.05, np.nan, b), dtype=pl.Float32).fill_nan(None),
            "count": random.integers(1, 4, rows),
            "town": pl.Series(town).scatter(np.arange(0, rows, 97), None).cast(pl.Categorical),
            "flag": noise > 0,
            "y": np.where(score > 0, "yes", "no"),
            "kind": np.digitize(score, [-1, 1]),
        }
    )


def parquet(frame, **options):
    buffer = io.BytesIO()
    frame.write_parquet(buffer, **options)
    return buffer.getvalue()


def write(root, files):
    """`files` maps paths to frames or bytes."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else parquet(content))


def upload(client, route, frame, **fields):
    form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()}
    response = client.post(route, data=form, files={"data": parquet(frame)})
    assert response.is_success, response.text
    return response.json()


def leaves(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: leaf for key, item in items for name, leaf in leaves(item, f"{path}/{key}").items()}


def assert_close(one, other):
    near = {path: pytest.approx(x, rel=1e-8, abs=1e-8) if type(x) is float else x for path, x in leaves(other).items()}
    assert leaves(one) == near


def assert_same_model(one, other):
    fields = ("classes", "features", "rows", "notes", "data_digest", "summary", "validation")
    assert_close(*({field: model[field] for field in fields} for model in (one, other)))
