"""Unpenalised logistic regression on one Dask cluster and one Parquet folder: ours beside dask-ml's.

.venv-peers/bin/python -m benchmarks.cluster [--rows N] [--features N] [--workers N]

Each of dask-ml's solvers gets the loosest tolerance at which it comes within PRECISION of our coefficients.
"""

import argparse
import functools
import tempfile
import warnings
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import distributed
import numpy as np
from dask_ml.linear_model import LogisticRegression

from benchmarks.common import median_time
from benchmarks.streaming import estimates, write_table
from models.arrays import Floats
from tests.servers import Server, train
from tests.service.datasets.clusters import Cluster

PRECISION = 1e-6
_TIMING_SECONDS = 5
_TOLERANCES = {
    "newton": [1e-3, 1e-2, 1e-1, 1.0],
    "lbfgs": [1e-8, 1e-2, 1.0],
    "admm": [1e-8],
    "proximal_grad": [1e-14],
    "gradient_descent": [1e-14],
}


def load(folder: Path, workers: int) -> tuple[Any, Any]:
    """Features and labels in the workers' memory, in one even chunk for each."""
    frame = dd.read_parquet(folder).persist()
    lengths = tuple(frame.map_partitions(len).compute())
    even = -(-sum(lengths) // workers)
    x = frame.drop(columns="y").to_dask_array(lengths).rechunk((even, -1)).persist()
    y = frame["y"].to_dask_array(lengths).rechunk(even).persist()
    distributed.wait([x, y])
    return x, y


def peer_fit(x: Any, y: Any, solver: str, tolerance: float) -> Floats:
    """A strength of zero stands for no penalty, which dask-ml has no name for."""
    options = {"abstol": tolerance, "reltol": tolerance} if solver == "admm" else None
    model = LogisticRegression(solver=solver, tol=tolerance, C=np.inf, solver_kwargs=options).fit(x, y)
    return np.append(model.intercept_, model.coef_)


def loosest(x: Any, y: Any, solver: str, expected: Floats) -> float:
    """The loosest tolerance that is precise enough, or else the tightest."""
    chosen = _TOLERANCES[solver][0]
    for tolerance in _TOLERANCES[solver]:
        if np.abs(peer_fit(x, y, solver, tolerance) - expected).max() > PRECISION:
            break
        chosen = tolerance
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2**22)
    parser.add_argument("--features", type=int, default=20)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--solvers", nargs="+", choices=_TOLERANCES, default=["newton", "lbfgs"])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("\n### On Dask\n")
    print(f"{options.rows:,} rows × {options.features} features, {options.workers} workers of one thread\n")
    print("| Fit | Seconds from Parquet | Of which fitting | Largest difference from ours | Time over ours |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary, Cluster(temporary, options.workers, "6GB") as cluster:
        folder = Path(temporary)
        write_table(folder / "data/table", options.rows, options.features)
        with Server(folder, data_root=folder / "data", dask_scheduler=cluster.address) as server:
            train(server.client, "m", source="table", validation=None)  # Imports are untimed, as the peer's are.
            ours, model = median_time(
                lambda: train(server.client, "m", source="table", validation=None), _TIMING_SECONDS
            )
        print(f"| oddsmith `/train`, with standard errors | {ours:.2f} | | | 1.0 |", flush=True)
        expected = estimates(model["summary"])

        with distributed.Client(cluster.address):
            read = functools.partial(load, folder / "data/table", options.workers)
            read()
            loading, _ = median_time(
                lambda: len(read()), _TIMING_SECONDS
            )  # Parts that are held would not be read again.
            x, y = read()
            for solver in options.solvers:
                tolerance = loosest(x, y, solver, expected)
                seconds, found = median_time(functools.partial(peer_fit, x, y, solver, tolerance), _TIMING_SECONDS)
                gap = np.abs(found - expected).max()
                total, verdict = loading + seconds, "" if gap <= PRECISION else " (not precise enough)"
                cells = f"{total:.2f} | {seconds:.2f} | {gap:.0e}{verdict} | {total / ours:.1f}"
                print(f"| dask-ml `{solver}`, `tol={tolerance:g}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
