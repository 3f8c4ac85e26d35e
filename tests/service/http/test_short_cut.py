"""The short cut runs, and answers exactly as the ordinary route does, whoever else is in the batch."""

import json
import random
from pathlib import Path

import pytest

from tests.servers import Server, post, train
from tests.service.helpers import add_equation, events, figures, patched_command
from tests.service.http.wire import in_one_turn, request

HITS = "oddsmith_short_cut_requests_total"
INFER = "/v2/models/m/infer"
ORDINARY = "Content-Encoding: identity\r\n"  # It changes nothing, but the short cut leaves such requests alone.


def made_row(rng):
    return {
        "a": rng.gauss(0, 1),
        "b": None if rng.random() < 0.2 else rng.gauss(50, 9),
        "c": rng.choice("pqr"),
        "day": f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
        "price": f"${rng.uniform(5, 5_000):,.2f}",
    }


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    rng = random.Random(0)
    rows = [made_row(rng) for _ in range(300)]
    with Server(tmp_path_factory.mktemp("short-cut")) as server:
        train(server.client, "m", rows, labels=[row["a"] + rng.gauss(0, 1) > 0 for row in rows])
        post(server.client, "/proba", model="m", data=rows[0])
        yield server


def in_any_form(rng):
    rows = [made_row(rng) for _ in range(rng.choice([1, 1, 2, 10]))]
    rows[0]["a"] *= rng.choice([1, 1, 1_000])  # Far outside.
    lists, columns = [list(row.values()) for row in rows], {name: [row[name] for row in rows] for name in rows[0]}
    return rng.choice([rows, rows, rows[0], lists, lists[0], columns, {"columns": list(columns), "data": lists}])


def as_tensors(rng):
    tensors = [
        {"name": name, "shape": [1], "datatype": "BYTES", "data": [cell]} for name, cell in made_row(rng).items()
    ]
    return {"path": INFER, "id": str(rng.random()), "inputs": tensors}


def compare(served, cases):
    """Each case's status, once its answer is known to be the same by either route."""
    together = in_one_turn(served, [request(**case) for case in cases])
    apart = in_one_turn(served, [request(headers=ORDINARY, **case) for case in cases])
    assert [(status, body) for status, _, body in together] == [(status, body) for status, _, body in apart]
    assert not events(served, "short_cut_failed")
    return [status for status, _, _ in together]


@pytest.mark.parametrize(
    "options",
    [
        {"path": "/proba"},
        {"path": "/proba", "interval": 0.9, "invalid": "fill"},
        {"path": "/predict", "keep": ["c", "b"], "invalid": "null"},
        {"path": "/explain", "keep": True},
    ],
)
def test_every_form_and_option_takes_the_short_cut_and_gets_the_same_bytes(served, options):
    rng, before = random.Random(1), figures(served.client)[HITS]
    cases = [{"data": in_any_form(rng), **options} for _ in range(30)]
    cases += [{"data": made_row(rng), "path": "/predict", "threshold": rng.choice([0, 0.5, 1])} for _ in range(10)]
    cases += [{"data": None, **as_tensors(rng)} for _ in range(5)]
    assert compare(served, cases) == [200] * 45
    assert figures(served.client)[HITS] == before + 45


ROW = {"a": 1, "b": 2, "c": "p", "day": "2024-05-05", "price": 10}
WITHOUT_B = {name: cell for name, cell in ROW.items() if name != "b"}


@pytest.mark.parametrize(
    ("odd", "status", "lenient_status"),
    [
        (ROW | {"a": "many"}, 422, 200),
        (ROW | {"a": True}, 422, 200),
        (WITHOUT_B, 422, 422),
        ([WITHOUT_B, ROW], 200, 200),
        ([ROW, [1]], 422, 422),
        ([[1, 2]], 422, 422),
        ([], 200, 200),
    ],
)
def test_an_odd_request_neither_harms_nor_borrows_from_the_others(served, odd, status, lenient_status):
    tables = [ROW, list(ROW.values()), odd, ROW, list(ROW.values())]
    assert compare(served, [{"data": data} for data in tables]) == [200, 200, status, 200, 200]
    assert compare(served, [{"data": data, "invalid": "null"} for data in tables]) == [
        200,
        200,
        lenient_status,
        200,
        200,
    ]


def test_a_long_integer_is_never_rounded(client, name):
    codes = [10**19 + 1, 10**25 + 1, 10**25 + 2]
    model = train(client, name, {"x": codes * 4, "y": [0, 0, 1] * 3 + [1, 1, 0]}, categorical=["x"])
    assert sorted(model["features"][0]["levels"]) == codes
    for data in (codes, [[code] for code in codes] * 300):  # The second is long enough for the array parser.
        body = {"model": name, "data": {"x": data} if data is codes else data}
        assert client.post("/predict", content=json.dumps(body)).json()["predictions"][:3] == [0, 0, 1]


def test_a_fault_in_the_short_cut_is_logged_and_costs_no_answer(start_server, tmp_path):
    broken = patched_command(tmp_path, "from service.http import short_cut", "short_cut.layout_of = None")
    server = start_server(command=broken, env={"PYTHONPATH": str(Path(__file__).parents[3])})
    add_equation(server.client, "m")
    post(server.client, "/proba", model="m", data=[0])
    assert [status for status, _, _ in in_one_turn(server, [request([0])] * 2)] == [200, 200]
    assert [line["route"] for line in events(server, "short_cut_failed")] == ["POST /proba"] * 2


def test_unwatched_rows_stay_out_of_drift_wherever_they_are_scored(served):
    def counted():
        rows = figures(served.client)['oddsmith_rows_total{model="m",version="1"}']
        return rows, served.client.get("/models/m/drift").json()["rows"]

    scored, watched = counted()
    in_one_turn(served, [request(ROW, watch=watch) for watch in (True, False, True, False)])
    in_one_turn(served, [request(ROW, "Accept: text/csv\r\n", watch=watch) for watch in (True, False)])
    assert counted() == (scored + 6, watched + 3)
