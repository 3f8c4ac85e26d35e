"""The memory and time of fits on a Parquet folder that is larger than ODDSMITH_FIT_MEMORY.

python -m benchmarks.streaming [--rows N] [--features N] [--memory SIZE]
"""

import argparse
import contextlib
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil

from models import training
from models.arrays import Floats, Json
from models.errors import size_text
from models.spec import Limits, Spec
from models.tables.table import ColumnTable
from tests.servers import Server, post, train

_FILE_ROWS = 2**20  # Each file is one row group, as large as pandas makes them.


class Measured(NamedTuple):
    answer: Json
    seconds: float
    peak_bytes: int


def write_table(folder: Path, rows: int, features: int) -> None:
    """Normal features, of which neighbours correlate at 0.5, and a label `y` that is logistic in them."""
    random = np.random.default_rng(0)
    slopes = random.normal(size=features) / np.sqrt(features)
    folder.mkdir(parents=True)
    for number, start in enumerate(range(0, rows, _FILE_ROWS)):
        x = random.standard_normal((features, min(_FILE_ROWS, rows - start)))
        for index in range(1, features):
            x[index] = 0.5 * x[index - 1] + np.sqrt(0.75) * x[index]
        y = slopes @ x - 0.5 + random.logistic(size=x.shape[1]) > 0
        frame = pl.DataFrame({f"x{index}": values for index, values in enumerate(x)} | {"y": y.astype(np.int64)})
        frame.write_parquet(folder / f"{number:04}.parquet", compression="snappy", row_group_size=_FILE_ROWS)


def estimates(summary: Json) -> Floats:
    """The coefficients, intercept first; for the other algorithms, the class means."""
    found = [row["estimate"] for row in summary["coefficients"]] if "coefficients" in summary else summary["means"]
    return np.array(found, np.float64)


def in_memory(folder: Path, algorithms: list[str]) -> dict[str, Floats]:
    frame = pl.read_parquet(folder)
    names = frame.columns
    table = ColumnTable(names, [frame.drop_in_place(name).to_numpy() for name in names])
    specs = {name: Spec.parse({"target": "y", "algorithm": name, "validation": None}) for name in algorithms}
    limits = Limits(fit_memory=2**60)
    return {
        name: estimates(training.train(table, spec, limits).description.plain()["summary"])
        for name, spec in specs.items()
    }


def resident_bytes(server: Server) -> int:
    """Of the server and all its children. Pages that they share count for each."""
    parent, total = psutil.Process(server.process.pid), 0
    for process in (parent, *parent.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def measure(server: Server, request: Callable[[], Json], pause: float = 0.02) -> Measured:
    peak, started = resident_bytes(server), time.perf_counter()
    with ThreadPoolExecutor(1) as threads:
        answer = threads.submit(request)
        while wait([answer], timeout=pause).not_done:
            peak = max(peak, resident_bytes(server))
    return Measured(answer.result(), time.perf_counter() - started, peak)


def measure_fit(server: Server, source: str, algorithm: str) -> Measured:
    return measure(server, lambda: train(server.client, algorithm, source=source, algorithm=algorithm))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--features", type=int, default=50)
    parser.add_argument("--memory", default="512MB")
    parser.add_argument("--algorithms", nargs="+", default=["logistic", "lda", "qda", "naive_bayes"])
    options = parser.parse_args()
    size = size_text(8 * options.rows * options.features)
    print("\n### Larger than memory\n")
    print(f"{options.rows:,} rows × {options.features} features ({size}), ODDSMITH_FIT_MEMORY={options.memory}\n")
    print("| Request | Seconds | Peak memory, all processes | Largest difference from the fit in memory |")
    print("|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_table(folder / "data/table", options.rows, options.features)
        expected = in_memory(folder / "data/table", options.algorithms)
        with Server(folder, data_root=folder / "data", fit_memory=options.memory) as server:
            server.client.timeout = 900
            for name in options.algorithms:
                model, seconds, peak = measure_fit(server, "table", name)
                gap = np.abs(estimates(model["summary"]) - expected[name]).max()
                print(f"| `/train`, `{name}`, validated | {seconds:.1f} | {size_text(peak)} | {gap:.0e} |", flush=True)
            _, seconds, peak = measure(server, lambda: post(server.client, "/metrics", model=name, source="table"))
            print(f"| `/metrics` | {seconds:.1f} | {size_text(peak)} | |")


if __name__ == "__main__":
    main()
