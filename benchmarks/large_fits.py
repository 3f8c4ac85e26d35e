"""A million rows: one fit in process beside its peers, and the request that a user would send."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import header
from benchmarks.fits import Problem, logistic, lone_row, normal_classes, training_time
from tests.servers import Server


def main(rows=1_000_000):
    warnings.simplefilter("ignore")
    header("Fitting a large table")
    problem = Problem(rows, 50)
    logistic(problem)
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        file = Path(folder) / "large.parquet"  # As float32, so that it is within the default limit on an upload.
        pl.DataFrame(problem.x.astype(np.float32)).with_columns(y=problem.y).write_parquet(file)
        work = f"Logistic, {problem.name}, from a Parquet upload to a stored model"
        lone_row(f"{work}: one fit", training_time(server, file, validation="null"))
        lone_row(f"{work}: the default request, with its holdout", training_time(server, file))
    normal_classes(problem)


if __name__ == "__main__":
    main()
