"""What each feature takes through HTTP, on a small table and a large:  python -m benchmarks.features [ROWS ...]

Each figure is the median of three requests with default settings, after one that is not timed. Tables are uploaded as
CSV, with 12 numbers and 4 categories. A fit includes its validation, and storing the model.
"""

import io
import json
import statistics
import sys
import tempfile
import time

from benchmarks.common import as_frame, duration, make_data
from tests.servers import Server

SIZES = [int(rows) for rows in sys.argv[1:]] or [1_000, 100_000]
FORMULA = "y ~ ns(x0, 4) + I(x1^2) + x1 + x2 * c0 + x3 + x4 + c1"


def as_csv(rows):
    frame = as_frame(*make_data(rows, 12, 4)).round(6)
    frame["branch"] = [f"b{row % 200}" for row in range(rows)]
    file = io.BytesIO()
    frame.to_csv(file, index=False)
    return file.getvalue()


def requests(client, table):
    """Each piece of work, as a function that sends it. Later ones use the models that earlier ones store."""

    def upload(path, accept="application/json", **fields):
        form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()}
        return lambda: client.post(path, data=form, files={"data": table}, headers={"accept": accept})

    def fit(name, **fields):
        return upload("/train", name=name, target="y", exclude=["branch"], **fields)

    return {
        "`/columns`": upload("/columns"),
        "Logistic regression, with Wald tests": fit("plain"),
        "The same, with likelihood-ratio tests": fit("tested", params={"tests": "likelihood_ratio"}),
        "The same, with clustered errors": fit("clustered", cluster="branch"),
        "A formula with a spline and an interaction": upload("/train", name="formula", formula=FORMULA),
        "`gam`": fit("gam", algorithm="gam"),
        "`/proba`, answered as CSV": upload("/proba", "text/csv", model="plain"),
        "`/explain` for `gam`": upload("/explain", model="gam"),
        "`/metrics`": upload("/metrics", model="plain"),
        "`/metrics`, against a second model": upload("/metrics", model="gam", against="plain"),
        "`POST /drift`": upload("/drift", model="plain"),
        "Drift of the rows scored so far": lambda: client.get("/models/plain/drift"),
        "A new threshold": lambda: client.post("/models/plain/versions", json={"from": 1, "threshold": 0.3}),
        "The summary as text": lambda: client.get("/models/plain", headers={"accept": "text/plain"}),
        "SQL for logistic regression": lambda: client.get("/models/plain/export?format=sql&dialect=duckdb&table=t"),
        "SQL for `gam`": lambda: client.get("/models/gam/export?format=sql&dialect=duckdb&table=t"),
    }


def median_time(send):
    times = []
    for _ in range(4):
        started = time.perf_counter()
        response = send()
        times.append(time.perf_counter() - started)
        assert response.is_success, response.text
    return statistics.median(times[1:])


def main():
    times = {}
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
            for work, send in requests(server.client, as_csv(rows)).items():
                times.setdefault(work, []).append(duration(median_time(send)))
    print("\n### Features through HTTP\n")
    print("| Work |", " | ".join(f"{rows:,} rows" for rows in SIZES), "|")
    print("|---|" + "--:|" * len(SIZES))
    for work, figures in times.items():
        print(f"| {work} |", " | ".join(figures), "|")


if __name__ == "__main__":
    main()
