"""uvicorn's HTTP connection, with a short cut for small scoring requests.

Starting an ASGI task costs more than scoring a row does. So such a request is first offered to the batcher, and gets
its task only if the batcher hands it back. Parsing, pipelining, time-outs and shutdown all remain uvicorn's.
"""

from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from service.formats.replies import JSON
from service.http.batching import KINDS, MOST_BYTES

_FIELDS = b"content-type: " + JSON.encode() + b"\r\ncontent-length: %d\r\n\r\n"


class Connection(HttpToolsProtocol):
    _held: "_Held | None" = None

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._unset_keepalive_if_required()  # An answer to an earlier request in the same packet has set it.
        scope = cycle.scope
        if scope["path"] in KINDS and scope["method"] == "POST" and cycle.more_body:
            headers = dict(scope["headers"])
            small = 0 < int(headers.get(b"content-length", 0)) <= MOST_BYTES
            if small and not (cycle.waiting_for_100_continue or self.flow.write_paused):
                self._held = _Held(self, cycle, headers)
                return
        super()._start_asgi_task(cycle, app)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        if held := self._held:
            self._held = None
            self.app_state["batcher"].offer(held, alone=len(self.connections) == 1)


class _Held:
    """A `batching.Waiting` on a connection."""

    __slots__ = ("_connection", "_cycle", "body", "headers", "scope")

    def __init__(self, connection: Connection, cycle: RequestResponseCycle, headers: dict[bytes, bytes]) -> None:
        self._connection, self._cycle = connection, cycle
        self.scope, self.headers, self.body = cycle.scope, headers, cycle.body

    def answer(self, body: bytes) -> None:
        cycle = self._cycle
        if cycle.transport.is_closing():
            return
        head = [STATUS_LINE[200], *(b"%b: %b\r\n" % field for field in cycle.default_headers)]
        if not cycle.keep_alive:
            head.append(b"connection: close\r\n")
        cycle.transport.write(b"".join([*head, _FIELDS % len(body), body]))
        cycle.response_started = cycle.response_complete = True
        if not cycle.keep_alive:
            cycle.transport.close()
        cycle.on_response()

    def hand_back(self) -> None:
        HttpToolsProtocol._start_asgi_task(self._connection, self._cycle, self._connection.app)
