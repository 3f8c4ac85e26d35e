"""From upload to stored model and to scored file; and one-row scores while heavy work runs."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from benchmarks.common import as_frame, duration, header, largest_difference, make_data, median_time, row
from benchmarks.processes import PEERS, peer, read_wrk, wrk_command
from benchmarks.streaming import measure
from models.preparation import prepare
from models.spec import Limits, Spec
from service.formats.files.hints import Hints
from service.formats.files.read import read_file
from tests.servers import TINY, Server, free_port, post, train

NUMBERS, CATEGORIES = 18, 2
PEER = "FastAPI + pandas + scikit-learn + pyarrow"


def write_files(folder, rows):
    frame = pl.from_pandas(as_frame(*make_data(rows, NUMBERS, CATEGORIES)).round(6)).cast({pl.Categorical: pl.String})
    frame.write_csv(folder / f"{rows}.csv")
    frame.write_parquet(folder / f"{rows}.parquet")
    return [folder / f"{rows}.csv", folder / f"{rows}.parquet"]


def upload(client, path, file, **fields):
    """Seconds by curl's clock, so that the client's own speed does not count. The answer is left beside the file."""
    form = [part for name, value in {"data": f"@{file}", **fields}.items() for part in ("-F", f"{name}={value}")]
    answer = file.with_name("answer")
    accept = "Accept: text/csv" if path == "/proba" else "Accept: application/json"
    command = ["curl", "-sS", "--fail", "--noproxy", "*", "-H", accept, "-H", "Expect:", "-o", answer]
    return float(subprocess.check_output([*command, "-w", "%{time_total}", *form, str(client.base_url.join(path))]))


def races(ours, theirs, file):
    """Both sides validate as oddsmith does by default, and each figure is the median run."""
    what, both = f"{int(file.stem):,} rows of {'CSV' if file.suffix == '.csv' else 'Parquet'}", (ours, theirs)
    runs = range(3 if int(file.stem) > 100_000 else 15)
    times, areas = [], []
    for client in both:
        times.append(median(upload(client, "/train", file, name="m", target="y") for _ in runs))
        areas.append(json.loads(file.with_name("answer").read_text())["validation"]["roc_auc"])
    assert abs(areas[0] - areas[1]) < 0.01
    row(f"Upload to validated and stored model, {what}", times[0], PEER, times[1])
    times, tables = [], []
    for client in both:
        times.append(median(upload(client, "/proba", file, model="m") for _ in runs))
        tables.append(pl.read_csv(file.with_name("answer"))["probability_1"].to_numpy())
    assert largest_difference(*tables) < 1e-5
    row(f"Upload to scored file, {what}", times[0], PEER, times[1])


def written_columns(folder, rows):
    """Reading and typing one column of amounts or dates, beside one of plain numbers. In this process."""
    random = np.random.default_rng(0)
    amounts = random.lognormal(7, 1, rows).round(2)
    moments = pl.Series(random.integers(1_400_000_000, 1_700_000_000, rows) * 1_000).cast(pl.Datetime("ms"))
    columns = {
        "1234.5": amounts,
        "$1,234.50": [f"${amount:,.2f}" for amount in amounts],
        "12.35%": [f"{amount / 100:.2f}%" for amount in amounts],
        "2024-01-31": moments.dt.date(),
        "1/31/2024": moments.dt.to_string("%-m/%-d/%Y"),
        "2024-01-31 09:30:00": moments.dt.to_string("%F %T"),
    }
    file, labels = folder / "column.csv", random.integers(2, size=rows)
    for example, cells in columns.items():
        pl.DataFrame({"x": cells, "y": labels}).write_csv(file)
        seconds, _ = median_time(lambda: prepare(read_file(file, Hints(target="y")), Spec(target="y"), Limits()))
        print(f"| A CSV column of {rows:,} cells such as `{example}`, read and typed | {duration(seconds)} |")


def peak_memory(folder, file):
    """The largest total of a fresh server's processes while it trains, with validation, and then scores."""
    with Server(folder / f"peak{file.name}") as server:

        def train_and_score():
            upload(server.client, "/train", file, name="m", target="y")
            upload(server.client, "/proba", file, model="m")

        peak = measure(server, train_and_score, pause=0.005).peak_bytes
    size = int(file.stem) * (NUMBERS + CATEGORIES + 1) * 8
    what = f"{int(file.stem):,} rows of {file.suffix[1:]} ({size / 1e6:.0f} MB of numbers)"
    print(f"| Peak memory, {what} | {peak / 1e6:.0f} MB |")


def under_load(folder, server, file):
    client = server.client
    train(client, "tiny", TINY)
    post(client, "/proba", model="tiny", data=[[1]])  # A process's first load is timed as its start, not here.
    numbers, _, labels = make_data(100_000, 50)
    train(client, "large", numbers.T.round(3).tolist(), labels=labels.tolist(), algorithm="knn", validation=None)
    bulk = json.dumps({"model": "m", "data": pl.read_csv(file, n_rows=200_000).to_dicts()})

    def cold_load():
        for name in ("large", "m"):  # With a cache of one byte, each pushes the other out.
            post(client, "/proba", model=name, data=[])

    heavy = {
        "a fit of 1,000,000 rows": lambda: upload(client, "/train", file, name="m", target="y"),
        "1,000,000 rows scored from a file": lambda: upload(client, "/proba", file, model="m"),
        "200,000 JSON records scored": lambda: client.post("/proba", content=bulk).raise_for_status(),
        "cold loads of a 40 MB model": cold_load,
    }
    for what, work in heavy.items():
        command = wrk_command(folder, client.base_url.join("/proba"), {"model": "tiny", "data": [[1]]}, 4, 5)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
            while wrk.poll() is None:
                work()
            waits = read_wrk(wrk.stdout.read())
        print(f"| One-row p99 and longest wait, during {what} | {duration(waits['p99'])}, {duration(waits['max'])} |")


def main():
    header("Files")
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        files = [*write_files(folder, 10_000), *write_files(folder, 1_000_000)]
        with Server(folder) as server, peer([sys.executable, PEERS / "pandas_server.py", folder, port], port) as theirs:
            for file in files:
                races(server.client, theirs, file)
        print("\n### Without a peer\n\n| What | Figure |\n|---|--:|")
        written_columns(folder, 1_000_000)
        with Server(folder, model_cache=1) as server:
            small = as_frame(*make_data(500, 6, 2)).to_dict("list")
            seconds, _ = median_time(lambda: train(server.client, "s", small))
            print(f"| A warm `/train` of 500 rows, validated | {duration(seconds)} |")
            under_load(folder, server, files[2])
        for file in files:
            peak_memory(folder, file)


if __name__ == "__main__":
    main()
