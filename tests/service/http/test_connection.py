"""On the wire: pipelining, headers, upgrades, and clients that stall."""

import contextlib
import gzip
import json
import sys

import httpx
import pytest
from pytest import approx

from tests.servers import Server, post, train
from tests.service.http.wire import connect, read, request, response

LOW, HIGH = (200, [approx(0.25)]), (200, [approx(0.75)])
H2C = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA\r\n"


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """A server whose model is loaded, with no connection left open."""
    with Server(tmp_path_factory.mktemp("wire"), max_body=2_000, read_seconds=3, keep_alive_seconds=5) as server:
        train(server.client, "m")
        post(server.client, "/proba", model="m", data={"x": 0})
        server.client.close()
        yield server


def with_body(headers, body):
    return b"POST /proba HTTP/1.1\r\nHost: localhost\r\n%bContent-Length: %d\r\n\r\n%b" % (headers, len(body), body)


def in_chunks(sent, size=10):
    head, body = sent.split(b"\r\n\r\n")
    chunks = [body[start : start + size] for start in range(0, len(body) + size, size)]
    head = head.rpartition(b"Content-Length")[0] + b"Transfer-Encoding: chunked\r\n\r\n"
    return head + b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)


@pytest.mark.parametrize("others", [0, 1])
def test_requests_on_one_connection_are_answered_in_order(warm, others):
    with connect(warm) as (wire, stream), connect(warm) if others else contextlib.nullcontext():
        for first in ([0], ["many"]):
            wire.sendall(b"".join(map(request, [first, [1], ["many"], [[0], [1]], [1]] * 10)))
            expected = [LOW if first == [0] else (422, None), HIGH, (422, None), (200, approx([0.25, 0.75])), HIGH]
            assert [read(stream) for _ in range(50)] == expected * 10
        for byte in request([0]):
            wire.sendall(bytes([byte]))
        assert read(stream) == LOW


BODY = json.dumps({"model": "m", "data": [1]}).encode()
GZIP = b"Content-Encoding: gzip\r\n"
HEEDED = {
    "origin": (request([1], "Origin: http://elsewhere.example\r\n"), (403, None)),
    "host": (request([1]).replace(b"localhost", b"elsewhere.example"), (403, None)),
    "form": (request([1], "Content-Type: multipart/form-data; boundary=b\r\n"), (400, None)),
    "csv": (request([1], "Accept: text/*\r\n"), (200, None)),
    "csv refused": (request([1], "Accept: text/csv;q=0, */*\r\n"), HIGH),
    "long": (request([1], padding=2_000), (413, None)),
    "chunks": (in_chunks(request([1])), HIGH),
    "long chunks": (in_chunks(request([1], padding=2_000)), (413, None)),
    "gzip": (with_body(GZIP, gzip.compress(BODY[:9]) + gzip.compress(BODY[9:])), HIGH),
    "not gzip": (with_body(GZIP, BODY), (400, None)),
    "gzip cut short": (with_body(GZIP, gzip.compress(BODY)[:-4]), (400, None)),
    "long gzip": (with_body(GZIP, gzip.compress(BODY + b" " * 1_000_000)), (413, None)),
    "brotli": (with_body(b"Content-Encoding: br\r\n", BODY), (400, None)),
    "long header": (request([1], f"Cookie: {'a' * 70_000}\r\n"), (431, None)),
    "many headers": (request([1], "Cookie: abcdefgh\r\n" * 5_000), (431, None)),
    "endless header": (b"POST /proba HTTP/1.1\r\nCookie: " + b"a" * 70_000, (431, None)),
    "not HTTP": (b"hello\r\n\r\n", (400, None)),
}


@pytest.mark.parametrize("case", HEEDED)
def test_headers_are_heeded(warm, case):
    sent, expected = HEEDED[case]
    with connect(warm) as (wire, stream):
        wire.sendall(sent)
        assert read(stream) == expected


@pytest.mark.parametrize(("data", "expected"), [([1], HIGH), (["many"], (422, None))])
def test_closing_and_continuing(warm, data, expected):
    for sent in (request(data, "Connection: close\r\n"), request(data, version="1.0")):
        with connect(warm) as (wire, stream):
            wire.sendall(sent)
            wire.settimeout(4)  # Less than the server's keep-alive time.
            assert (read(stream), stream.read()) == (expected, b"")
    with connect(warm) as (wire, stream):
        head, body = request(data, "Expect: 100-continue\r\n").split(b"\r\n\r\n")
        wire.sendall(head + b"\r\n\r\n")
        assert read(stream) == (100, None)
        wire.sendall(body)
        assert read(stream) == expected


def test_an_offer_to_upgrade_is_ignored(warm):
    with connect(warm) as (wire, stream):
        wire.sendall(request([1], H2C) + request(["many"], H2C) + in_chunks(request([0], H2C)))
        assert [read(stream) for _ in range(3)] == [HIGH, (422, None), LOW]
        for byte in request([1], H2C):
            wire.sendall(bytes([byte]))
        assert read(stream) == HIGH


@pytest.mark.parametrize("data", [[1], ["many"]])
@pytest.mark.parametrize(("sent", "echoed"), [("abc-1", "abc-1"), ("a" * 201, None), ("é", None), ("a\tb", None)])
def test_a_request_id_is_sent_back_if_it_is_plain(warm, data, sent, echoed):
    with connect(warm) as (wire, stream):
        wire.sendall(request(data, f"X-Request-ID: {sent}\r\n") + request(data))
        assert [response(stream)[1]["x-request-id"] for _ in range(2)] == [echoed, None]


def test_clients_that_stall_are_let_go(warm):
    whole = request([1])
    with contextlib.ExitStack() as stack:
        silent, half_head, half_body, half_metrics, idle = (stack.enter_context(connect(warm)) for _ in range(5))
        half_head[0].sendall(whole[:30])
        half_body[0].sendall(whole[:-1])
        half_metrics[0].sendall(request([1], path="/metrics")[:-1])
        idle[0].sendall(whole)
        assert read(idle[1]) == HIGH
        assert [read(stream) for _, stream in (half_head, half_body, half_metrics)] == [(408, None)] * 3
        assert [stream.read() for _, stream in (silent, half_head, half_body, half_metrics, idle)] == [b""] * 5


def test_idle_connections_do_not_lock_others_out(start_server):
    server = start_server(command=("sh", "-c", 'ulimit -n 150 && exec "$0" -m service "$@"', sys.executable))
    with contextlib.ExitStack() as stack:
        for number in range(300):
            wire, _ = stack.enter_context(connect(server))
            with contextlib.suppress(ConnectionError):
                wire.sendall(request([1])[: number % 3 * 40])
        with httpx.Client(base_url=server.url, timeout=25, trust_env=False) as newcomer:
            train(newcomer, "m")
