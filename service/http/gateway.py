"""The door of the ASGI app: requests are admitted, counted and logged here, and every error leaves through here."""

import logging
import time
from pathlib import Path
from urllib.parse import urlsplit

from starlette.responses import FileResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from models.errors import OddsmithError
from service.errors import explained, problem
from service.formats.json_text import dumps
from service.formats.replies import Reply
from service.http.access import Access
from service.http.calls import Call, DisconnectedError, request_id
from service.monitoring.logs import event, log
from service.monitoring.telemetry import Telemetry
from service.pages.refusals import page_for_error
from service.runtime import Services
from service.work.scratch import Scratch

_CLIENT_LEFT = 499  # nginx's number for it.
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"})
_ROUTINE = ("POST /proba", "POST /predict", "POST /explain", "POST /v2", "GET /v2", "GET /health", "GET /metrics")
_RETRY_SECONDS = "2"


class Gateway:
    services: Services

    def __init__(self, routes: ASGIApp, access: Access) -> None:
        self._routes, self._access = routes, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._routes(scope, receive, send)
            return
        started, services, headers = time.perf_counter(), self.services, dict(scope["headers"])
        scope["path"] = without_root(scope["path"], services.settings.root_path)
        sender = _Sender(send, services.settings.root_path, request_id(headers))
        scratch, code = Scratch(services.folder), None
        try:
            scope["call"] = Call(services, headers, receive, self._access.admit(scope, headers), scratch)
            await self._routes(scope, receive, sender)
        except DisconnectedError:
            pass
        except Exception as raised:
            error = explained(raised)
            code = error.code
            if sender.status is None:
                await as_response(error_reply(error, scope, headers))(scope, receive, sender)
        finally:
            await scratch.remove()
            seconds = time.perf_counter() - started
            record(services.telemetry, _route(scope), sender.status or _CLIENT_LEFT, code, seconds)


class _Sender:
    """An ASGI `send` that notes the status and completes the headers."""

    def __init__(self, send: Send, root_path: str, request_id: bytes | None) -> None:
        self._send, self._root_path, self._request_id = send, root_path, request_id
        self.status: int | None = None

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            headers = [(name, self._public(text) if name == b"location" else text) for name, text in message["headers"]]
            if self._request_id:
                headers.append((b"x-request-id", self._request_id))
            message["headers"] = headers
        await self._send(message)

    def _public(self, location: bytes) -> bytes:
        """With the root path, and without scheme or host, which behind a proxy only the client knows."""
        return self._root_path.encode() + urlsplit(location)._replace(scheme=b"", netloc=b"").geturl()


def without_root(path: str, root_path: str) -> str:
    """A proxy may pass its sub-path on, or strip it."""
    if root_path and f"{path}/".startswith(f"{root_path}/"):
        return path.removeprefix(root_path) or "/"
    return path


def record(telemetry: Telemetry, route: str, status: int, code: str | None, seconds: float, count: int = 1) -> None:
    """Count and log so many like requests, which have been answered."""
    telemetry.request(route, status, seconds, count)
    level = logging.DEBUG if status == 200 and route.startswith(_ROUTINE) else logging.INFO
    if log.isEnabledFor(level):
        for _ in range(count):
            event(level, "request", route=route, status=status, code=code, ms=round(1_000 * seconds, 2))


def error_reply(error: OddsmithError, scope: Scope, headers: dict[bytes, bytes]) -> Reply:
    if page := page_for_error(error, scope, headers):
        return page
    body = problem(error)
    status = body["status"]
    by_status = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": _RETRY_SECONDS}, 405: scope.get("allow")}
    if scope["path"] == "/v2" or scope["path"].startswith("/v2/"):
        return Reply.of({"error": error.detail}, status, by_status.get(status))
    return Reply(dumps(body), status, "application/problem+json", by_status.get(status))


def as_response(reply: Reply) -> Response:
    headers = {"x-content-type-options": "nosniff", **(reply.headers or {})}
    if isinstance(reply.body, Path):
        response = FileResponse(reply.body, reply.status, headers, reply.media_type)
        response.chunk_size = 2**20
        return response
    return Response(reply.body, reply.status, headers, reply.media_type)


def _route(scope: Scope) -> str:
    """The route's template, never the path itself, so that callers cannot add labels or write to the log."""
    template = getattr(scope.get("route"), "path", None)
    return f"{scope['method']} {template}" if template and scope["method"] in _METHODS else "(unmatched)"
