"""Data, timing and the table's rows, shared by the benchmarks."""

import math
import statistics
import time

import numpy as np
from threadpoolctl import threadpool_limits

from models.parallel import THREADS
from models.tables.columns import Coded
from models.tables.table import ColumnTable

_START_UP_SECONDS = 4  # More than a peer takes to compile or to start workers. One that is further behind is dropped.
LEVELS = ["north", "east", "south", "west", "centre", "coast", "hills", "isles"]


def make_data(rows, numbers, categories=0, classes=2, gaps=0.0, seed=0):
    """Correlated numbers of different sizes and origins, categories of eight levels, and logistic labels."""
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((numbers, rows))
    z += 0.5 * rng.standard_normal(rows)
    scores = rng.standard_normal((classes, numbers)) / math.sqrt(numbers) @ z
    codes = rng.integers(len(LEVELS), size=(categories, rows), dtype=np.int32)
    for column in codes:
        scores += 0.3 * rng.standard_normal((classes, len(LEVELS)))[:, column]
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=0)
    z *= rng.uniform(0.5, 2, (numbers, 1))
    z += rng.uniform(-1, 1, (numbers, 1))
    if gaps:
        z[: numbers // 4][rng.random((numbers // 4, rows)) < gaps] = np.nan
    return z, codes, labels


def as_table(numbers, codes, labels):
    """As the file readers deliver it."""
    names = [f"x{j}" for j in range(len(numbers))] + [f"c{j}" for j in range(len(codes))]
    return ColumnTable([*names, "y"], [*numbers, *(Coded(LEVELS, column) for column in codes), labels])


def as_frame(numbers, codes, labels=None):
    import pandas as pd

    columns = {f"x{j}": column for j, column in enumerate(numbers)}
    columns |= {f"c{j}": pd.Categorical.from_codes(column, LEVELS) for j, column in enumerate(codes)}
    return pd.DataFrame(columns if labels is None else columns | {"y": labels})


def median_time(function, seconds=1.5):
    """The median of 3 to 30 runs, as the time allows, after one that warms up or compiles; and the result."""
    result, times = function(), []
    while len(times) < 3 or (len(times) < 30 and sum(times) < seconds):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return statistics.median(times), result


def duration(seconds):
    if seconds >= 0.999:
        return f"{seconds:.2f} s"
    return f"{1e3 * seconds:.3g} ms" if seconds >= 0.999e-3 else f"{1e6 * seconds:.0f} µs"


def header(title):
    print(f"\n### {title}\n\n| Work | oddsmith | Peer | Its figure | Ratio |\n|---|--:|---|--:|--:|")


def row(work, ours, peer, theirs, show=duration, more_is_better=False):
    ratio = ours / theirs if more_is_better else theirs / ours
    print(f"| {work} | {show(ours)} | {peer} | {show(theirs)} | {ratio:.1f}× |", flush=True)


def race(work, ours, peers, agree, tolerance=1e-6):
    """Time us and each peer; report the fastest peer whose answer is within `tolerance` of ours."""
    with threadpool_limits(1, "blas"):
        seconds, answer = median_time(ours)
    timed = []
    for name, attempts in peers.items():
        # A list holds one solver at ever tighter tolerances: it is timed at the first that is accurate enough.
        for attempt in attempts if isinstance(attempts, list) else [attempts]:
            started = time.perf_counter()
            their_answer = attempt()
            if timed and time.perf_counter() - started > min(timed)[0] + _START_UP_SECONDS:
                break
            if agree(answer, their_answer) <= tolerance:
                timed.append((_at_its_best(attempt), name))
                break
    assert timed, f"{work}: no peer agrees with oddsmith to {tolerance}"
    row(work, seconds, min(timed)[1], min(timed)[0])


def _at_its_best(function):
    """A peer's time with BLAS on one thread or on all, whichever suits it. oddsmith holds it to one."""
    results = []
    for threads in {1, THREADS}:
        with threadpool_limits(threads, "blas"):
            results.append(median_time(function, 0.4)[0])
    return min(results)


def largest_difference(first, second):
    return float(np.abs(np.asarray(first) - np.asarray(second)).max())
