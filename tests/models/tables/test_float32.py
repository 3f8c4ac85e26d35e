import numpy as np
import polars as pl

from models.tables.series import plain


def test_a_float32_is_the_double_that_its_shortest_text_gives():
    rng = np.random.default_rng(0)
    any_size = rng.normal(size=20_000) * 10.0 ** rng.integers(-30, 30, 20_000)
    edges = [0, 0.1, 1e6, 999_999.94, np.inf, *10.0 ** np.arange(-20, 9), *2.0 ** np.arange(-50, 30)]
    singles = np.concatenate([any_size, rng.normal(size=20_000).round(3), edges]).astype(np.float32)
    series = pl.Series([*singles.tolist(), None], dtype=pl.Float32)
    assert plain(series).to_list() == [*(float(str(single)) for single in singles), None]
