"""Requests and answers as bytes on a socket."""

import contextlib
import http.client
import json
import signal
import socket


def request(data, headers="", version="1.1", padding=0, path="/proba", **fields):
    body = json.dumps({"model": "m", "data": data, **fields}) + " " * padding
    return (
        f"POST {path} HTTP/{version}\r\nHost: localhost\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()
    )


@contextlib.contextmanager
def connect(server):
    with socket.create_connection(("127.0.0.1", server.settings["port"]), 30) as wire, wire.makefile("rb") as stream:
        yield wire, stream


def response(stream):
    """The status, headers and body."""
    status, headers = int(stream.readline().split()[1]), http.client.parse_headers(stream)
    return status, headers, stream.read(int(headers.get("content-length", 0)))


def read(stream):
    """The status, with the second class's probabilities if there are any."""
    status, headers, body = response(stream)
    is_scored = status == 200 and headers["content-type"] == "application/json"
    return status, [row[1] for row in json.loads(body)["probabilities"]] if is_scored else None


def in_one_turn(server, requests):
    """The responses to requests that all arrive in the same turn of the server's event loop."""
    with contextlib.ExitStack() as stack:
        callers = [stack.enter_context(connect(server)) for _ in requests]
        for wire, stream in callers:  # So that each connection has been accepted.
            wire.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
            response(stream)
        server.process.send_signal(signal.SIGSTOP)
        try:
            for (wire, _), sent in zip(callers, requests, strict=True):
                wire.sendall(sent)
        finally:
            server.process.send_signal(signal.SIGCONT)
        return [response(stream) for _, stream in callers]
