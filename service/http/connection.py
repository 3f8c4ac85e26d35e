"""The server's HTTP connection, which offers small scoring requests to the short cut.

uvicorn's ASGI scope, cycle and task cost more than scoring a row does. So such a request is held here, and gets
them only if the short cut hands it back.
"""

import asyncio

from uvicorn.protocols.http.httptools_impl import STATUS_LINE

from service.http.calls import request_id
from service.http.guarded import GuardedConnection
from service.http.short_cut import Admitted, ShortCut

_JSON_HEAD = STATUS_LINE[200] + b"content-type: application/json\r\n"


class Connection(GuardedConnection):
    """Also the `short_cut.Waiting` for the one request that it may hold."""

    admitted: Admitted
    body: bytes

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._short_cut: ShortCut = self.app_state["short_cut"]
        self._is_holding = self._keeps_alive = False
        self._chunks: list[bytes] = []
        self._room = 0
        """How many more bytes of body may be held."""
        self._request_id: bytes | None = None
        self._last_packet = -1
        """`packets` when the last head ended."""
        self._server_headers: object = None
        self._head = b""

    def on_message_begin(self) -> None:
        if self._is_holding:  # A pipelined request: answers must keep their order.
            self._short_cut.flush()
        GuardedConnection.on_message_begin(self)

    def begin_request(self) -> None:
        # Only one request of a packet is held, so that a pipelining client cannot keep the event loop to itself.
        is_first, self._last_packet = self._last_packet != self.packets, self.packets
        is_free = is_first and (self.cycle is None or self.cycle.response_complete) and not self.flow.write_paused
        if is_free and self.parser.get_method() == b"POST":
            headers = dict(self.headers)
            admitted = self._short_cut.admit(self.url, headers, self.server)
            if admitted and int(headers.get(b"content-length", 0)) <= self._short_cut.most_bytes:
                self.admitted, self._request_id = admitted, request_id(headers)
                self._is_holding, self._room = True, self._short_cut.most_bytes
                self._keeps_alive = self.parser.should_keep_alive() and self.parser.get_http_version() == "1.1"
                return
        super().begin_request()

    def on_body(self, body: bytes) -> None:
        if not self._is_holding:
            super().on_body(body)
            return
        self._head_bytes = 0
        self._chunks.append(body)
        self._room -= len(body)
        if self._room < 0:  # It is sent in chunks, with no length given.
            self._release(b"".join(self._chunks))
            self._chunks.clear()

    def on_message_complete(self) -> None:
        if not self._is_holding:
            super().on_message_complete()
            return
        self._is_receiving = False
        self.body = b"".join(self._chunks)
        self._chunks.clear()
        self._short_cut.offer(self, len(self.connections) == 1)

    def answer(self, body: bytes) -> None:
        self._is_holding, self.body = False, b""
        if self.transport.is_closing():
            return
        if self._server_headers is not self.server_state.default_headers:  # uvicorn renews the date each second.
            self._server_headers = fields = self.server_state.default_headers
            self._head = _JSON_HEAD + b"".join(b"%b: %b\r\n" % field for field in fields)
        head = self._head
        if self._request_id:
            head += b"x-request-id: %b\r\n" % self._request_id
        if not self._keeps_alive:
            head += b"connection: close\r\n"
        self.transport.write(b"%bcontent-length: %d\r\n\r\n%b" % (head, len(body), body))
        if not self._keeps_alive:
            self.transport.close()

    def hand_back(self) -> None:
        body, self.body, self._is_holding = self.body, b"", False
        if not self.transport.is_closing():
            self._release(body)
            super().on_message_complete()

    def shutdown(self) -> None:
        if self._is_holding:
            self._keeps_alive = False
        else:
            super().shutdown()

    def _release(self, body: bytes) -> None:
        """Let uvicorn have the held request, with as much of its body as has come."""
        self._is_holding = False
        super().begin_request()
        self.cycle.keep_alive = self._keeps_alive
        super().on_body(body)
