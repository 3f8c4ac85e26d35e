"""The door of the ASGI app: requests are admitted, counted and logged here, and every error leaves through here.

A FastAPI route costs more than scoring a row does, so the routes that score are called from here directly.
"""

import logging
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from starlette.responses import FileResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from models.errors import OddsmithError
from service.errors import explained, problem
from service.formats.json_text import dumps
from service.formats.replies import Reply
from service.http.access import Access
from service.http.calls import Call, DisconnectedError
from service.monitoring.logs import event, log
from service.monitoring.telemetry import Telemetry
from service.operations.scoring import RefusedRowsError
from service.pages import page_for_error
from service.runtime import Services
from service.work.scratch import Scratch

Handler = Callable[[Call], Awaitable[Reply]]

_CLIENT_LEFT = 499
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"})
_QUIET = frozenset({"POST /predict", "POST /proba", "POST /explain", "GET /health", "GET /metrics"})


class Gateway:
    services: Services

    def __init__(self, routed: ASGIApp, direct: dict[str, Handler], access: Access) -> None:
        self._routed, self._direct, self._access = routed, direct, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._routed(scope, receive, send)
        started, services, headers = time.perf_counter(), self.services, dict(scope["headers"])
        handler = self._direct.get(scope["path"]) if scope["method"] == "POST" else None
        scratch, status, code = Scratch(services.folder), 0, None
        try:
            call = Call(services, headers, receive, self._access.admit(scope, headers), scratch)
            if handler:
                reply = await handler(call)
                status = reply.status
                await send_reply(reply, scope, receive, send)
            else:

                async def noting_status(message: Message) -> None:
                    nonlocal status
                    status = message.get("status", status)
                    await send(message)

                scope["call"] = call
                await self._routed(scope, receive, noting_status)
        except DisconnectedError:
            status = _CLIENT_LEFT
        except Exception as raised:
            error = explained(raised)
            code = error.code
            if isinstance(error, RefusedRowsError):
                services.telemetry.scored(error.tally)
            if not status:
                reply = error_reply(error, scope, headers)
                status = reply.status
                await send_reply(reply, scope, receive, send)
        finally:
            if scratch.made:
                await scratch.remove()
            route = f"POST {scope['path']}" if handler else _route(scope)
            record(services.telemetry, route, status or _CLIENT_LEFT, code, time.perf_counter() - started)
        return None


def record(telemetry: Telemetry, route: str, status: int, code: str | None, seconds: float) -> None:
    """Count and log a request that has been answered."""
    telemetry.request(route, status, seconds)
    routine = status == 200 and (route in _QUIET or route.startswith(("GET /v2", "POST /v2")))
    level = logging.DEBUG if routine else logging.INFO
    if log.isEnabledFor(level):
        event(level, "request", route=route, status=status, code=code, ms=round(1_000 * seconds, 2))


def error_reply(error: OddsmithError, scope: Scope, headers: dict[bytes, bytes]) -> Reply:
    if page := page_for_error(error, scope, headers):
        return page
    body = problem(error)
    status = body["status"]
    extra = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "2"}, 405: scope.get("allow")}.get(status)
    if scope["path"] == "/v2" or scope["path"].startswith("/v2/"):
        return Reply.of({"error": error.detail}, status, extra)
    return Reply(dumps(body), status, "application/problem+json", extra)


def as_response(reply: Reply) -> Response:
    headers = {"x-content-type-options": "nosniff", **(reply.headers or {})}
    if isinstance(reply.body, Path):
        response = FileResponse(reply.body, reply.status, headers, reply.media_type)
        response.chunk_size = 2**20
        return response
    return Response(reply.body, reply.status, headers, reply.media_type)


async def send_reply(reply: Reply, scope: Scope, receive: Receive, send: Send) -> None:
    body = reply.body
    if reply.headers or not isinstance(body, bytes):
        return await as_response(reply)(scope, receive, send)
    headers = [(b"content-type", reply.media_type.encode()), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    return await send({"type": "http.response.body", "body": body})


def _route(scope: Scope) -> str:
    """The route's template, never the path itself, so that callers cannot add labels or write to the log."""
    template = getattr(scope.get("route"), "path", None)
    return f"{scope['method']} {template}" if template and scope["method"] in _METHODS else "(unmatched)"
