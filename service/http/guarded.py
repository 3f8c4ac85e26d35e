"""uvicorn's HTTP connection, with what it lacks: limits on a request's head and on waiting, and `Upgrade` ignored."""

import asyncio
import heapq
import logging
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from models.errors import OddsmithError
from service.errors import HeadTooLargeError, RequestTimeoutError, UnreadableError, problem
from service.formats.json_text import dumps
from service.monitoring.logs import event
from service.settings import Settings

MOST_HEAD_BYTES = 65_536  # Enough for any token and a site's cookies.
_TICK_SECONDS = 1  # One slow timer for each connection costs far less than one for each request.
_LEAST_BYTES_A_SECOND = 500  # A request that trickles in more slowly counts as stalled.
_REFUSAL = b"content-type: application/problem+json\r\ncontent-length: %d\r\nconnection: close\r\n\r\n%b"


class GuardedConnection(HttpToolsProtocol):
    """The app's state supplies `settings` and `most_connections`."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._settings: Settings = self.app_state["settings"]
        self._is_receiving = True
        """Whether the client owes us a request, or the rest of one."""
        self.packets = 0
        self._head_bytes = self._bytes_this_tick = self._unsent_bytes = 0
        self._waited = 0.0
        """For how many seconds the client has kept us waiting."""
        self._timer = self.loop.call_later(_TICK_SECONDS, self._tick)
        if len(self.connections) > self.app_state["most_connections"]:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self.packets += 1
        self._bytes_this_tick += len(data)
        self._head_bytes += len(data)  # Set back to 0 by any part of a body, and at the end of a head.
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._read_again_without_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError as error:
            cause = error.__context__  # What one of the callbacks below raised, if any did.
            self._refuse(cause if isinstance(cause, OddsmithError) else _not_http())
        else:
            if self._head_bytes > MOST_HEAD_BYTES:
                self._refuse(_head_too_large())

    def on_message_begin(self) -> None:
        self.url, self.headers, self.expect_100_continue = b"", [], False
        self._is_receiving, self._waited = True, 0.0

    def on_headers_complete(self) -> None:
        if self._head_bytes > MOST_HEAD_BYTES:  # The last packet may have held some of the body too.
            size = len(self.url) + sum(len(name) + len(value) for name, value in self.headers)
            if size > MOST_HEAD_BYTES:
                raise _head_too_large()
        self._head_bytes = 0
        if not self.parser.should_upgrade():
            self.begin_request()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_receiving = False
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def begin_request(self) -> None:
        """Give the head that has been read to uvicorn, which starts the app on it."""
        url, headers, expects_continue = self.url, self.headers, self.expect_100_continue
        HttpToolsProtocol.on_message_begin(self)
        self.url, self.expect_100_continue = url, expects_continue
        self.headers += headers
        HttpToolsProtocol.on_headers_complete(self)

    def timeout_keep_alive_handler(self) -> None:
        """`_tick` closes idle connections."""

    def _read_again_without_upgrade(self, rest: bytes) -> None:
        """The parser takes what follows an offer to upgrade for another protocol. RFC 9110 lets us ignore the offer."""
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":
            self._refuse(_not_http())
            return
        lines = [b"%b %b HTTP/%b" % (method, self.url, version)]
        lines += [b"%b: %b" % (name, value) for name, value in self.headers if name != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn sets it.
        self.data_received(b"\r\n".join([*lines, b"", rest]))

    def _is_answering(self) -> bool:
        """Whether it is the client that waits for us."""
        if self.cycle is None or self.cycle.response_complete:
            return False
        return not self._is_receiving or self.flow.read_paused or self.cycle.waiting_for_100_continue

    def _tick(self) -> None:
        self._timer = self.loop.call_later(_TICK_SECONDS, self._tick)
        received, self._bytes_this_tick = self._bytes_this_tick, 0
        unsent_before, self._unsent_bytes = self._unsent_bytes, self.transport.get_write_buffer_size()
        is_unread = 0 < self._unsent_bytes == unsent_before
        if not is_unread and (self._unsent_bytes or self._is_answering()):
            self._waited = 0.0
            return
        self._waited = max(0.0, self._waited + _TICK_SECONDS - received / _LEAST_BYTES_A_SECOND)
        if self._is_receiving and not is_unread:
            if self._waited > self._settings.read_seconds:
                self._refuse(_too_slow(self._settings.read_seconds))
        elif self._waited > self._settings.keep_alive_seconds:
            self.transport.abort()

    def _make_room(self) -> None:
        """Close the connections that have kept us waiting longest, so that idle ones cannot lock others out."""
        everyone: Any = self.connections
        waiting = [each for each in everyone if each is not self and not each._is_answering()]
        count = 1 + len(everyone) // 10  # Many at once, as finding them takes a look at all.
        for each in heapq.nlargest(count, waiting, key=lambda each: (each._waited, -each.packets)):
            everyone.discard(each)
            each.transport.abort()
        event(logging.WARNING, "too_many_connections", closed=min(count, len(waiting)))

    def _refuse(self, error: OddsmithError) -> None:
        """Say why, unless nothing was asked or an answer is under way, and close."""
        is_mid_answer = self.cycle is not None and self.cycle.response_started and not self.cycle.response_complete
        is_silent = isinstance(error, RequestTimeoutError) and self.headers is None
        if not (is_mid_answer or is_silent or self.transport.is_closing()):
            details = problem(error)
            body = dumps(details)
            self.transport.write(STATUS_LINE[details["status"]] + _REFUSAL % (len(body), body))
            event(logging.INFO, "request", route="(unmatched)", status=details["status"], code=error.code)
        self.transport.close()


def _not_http() -> OddsmithError:
    return UnreadableError("invalid_http", "This is not a valid HTTP/1.1 request. The server speaks no TLS or HTTP/2.")


def _head_too_large() -> OddsmithError:
    return HeadTooLargeError("head_too_large", f"The URL and headers exceed {MOST_HEAD_BYTES:,} bytes. Send fewer.")


def _too_slow(seconds: float) -> OddsmithError:
    detail = f"The request stalled for {seconds:g} seconds (ODDSMITH_READ_SECONDS). Check its Content-Length."
    return RequestTimeoutError("request_timeout", detail)
