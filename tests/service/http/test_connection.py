"""One-row requests take a short cut. On the wire they must behave as any other request does."""

import contextlib
import http.client
import json
import signal
import socket

import pytest
from pytest import approx

from tests.servers import post, train


@pytest.fixture
def warm(start_server):
    """A server whose model is loaded, with no connection left open."""
    server = start_server(max_body=2_000)
    train(server.client, "m")
    post(server.client, "/proba", model="m", data={"x": 0})
    server.client.close()
    return server


def request(data, headers="", version="1.1", padding=0):
    body = json.dumps({"model": "m", "data": data}) + " " * padding
    return (
        f"POST /proba HTTP/{version}\r\nHost: localhost\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()
    )


@contextlib.contextmanager
def connect(server):
    with socket.create_connection(("127.0.0.1", server.settings["port"]), 10) as wire, wire.makefile("rb") as stream:
        yield wire, stream


def read(stream):
    """The status, with the second class's probabilities if there are any."""
    status, headers = int(stream.readline().split()[1]), http.client.parse_headers(stream)
    body = stream.read(int(headers.get("content-length", 0)))
    is_scored = status == 200 and headers["content-type"] == "application/json"
    return status, [row[1] for row in json.loads(body)["probabilities"]] if is_scored else None


LOW, HIGH = (200, [approx(0.25)]), (200, [approx(0.75)])


@pytest.mark.parametrize("odd", [{"x": 1}, {"x": "many"}, {"z": 1}, [1, 2], {"x": None}])
def test_requests_in_one_turn_each_get_their_own_answer(warm, odd):
    rows = [{"x": 0}, {"x": 1}, odd, [1], [[0]], [{"x": 1}]]
    with contextlib.ExitStack() as stack:
        callers = [stack.enter_context(connect(warm)) for _ in rows]
        warm.process.send_signal(signal.SIGSTOP)
        for (wire, _), row in zip(callers, rows, strict=True):
            wire.sendall(request(row))
        warm.process.send_signal(signal.SIGCONT)
        answers = [read(stream) for _, stream in callers]
    assert answers == [LOW, HIGH, HIGH if odd == {"x": 1} else (422, None), HIGH, LOW, HIGH]


@pytest.mark.parametrize("others", [0, 1])
def test_requests_on_one_connection_are_answered_in_order(warm, others):
    with connect(warm) as (wire, stream), connect(warm) if others else contextlib.nullcontext():
        wire.sendall(b"".join(map(request, [[0], [1], ["many"], [[0], [1]], [1]] * 20)))
        both = 200, approx([0.25, 0.75])
        assert [read(stream) for _ in range(100)] == [LOW, HIGH, (422, None), both, HIGH] * 20
        for byte in request([0]):
            wire.sendall(bytes([byte]))
        assert read(stream) == LOW


def test_headers_are_heeded(warm):
    cases = [
        (request([1], "Origin: http://elsewhere.example\r\n"), (403, None)),
        (request([1]).replace(b"localhost", b"elsewhere.example"), (403, None)),
        (request([1], "Content-Encoding: gzip\r\n"), (400, None)),
        (request([1], "Content-Type: multipart/form-data; boundary=b\r\n"), (400, None)),
        (request([1], "Accept: text/csv\r\n"), (200, None)),
        (request([1], padding=2_000), (413, None)),
    ]
    for sent, expected in cases:
        with connect(warm) as (wire, stream):
            wire.sendall(sent)
            assert read(stream) == expected
    for sent in (request([1], "Connection: close\r\n"), request([1], version="1.0")):
        with connect(warm) as (wire, stream):
            wire.sendall(sent)
            assert (read(stream), stream.read()) == (HIGH, b"")
    with connect(warm) as (wire, stream):
        head, body = request([1], "Expect: 100-continue\r\n").split(b"\r\n\r\n")
        wire.sendall(head + b"\r\n\r\n")
        assert read(stream) == (100, None)
        wire.sendall(body)
        assert read(stream) == HIGH
