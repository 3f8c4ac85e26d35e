"""Health and Prometheus figures."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from service.formats.replies import Reply
from service.http.gateway import as_response
from service.routes.common import CurrentCall
from service.schemas.base import Health

router = APIRouter(tags=["Operations"])


@router.get("/health", summary="Is the server ready?", response_model=Health)
async def health() -> Response:
    """Answers as soon as the server can score. It needs no key."""
    return as_response(Reply.of({"status": "ok"}))


@router.get("/metrics", summary="Prometheus figures", response_class=PlainTextResponse)
async def prometheus(call: CurrentCall) -> Response:
    """Requests, latency, rows, predicted classes, invalid rows, drift and fits, summed over the workers."""
    call.services.traffic.count_waiting()
    text = await call.services.telemetry.render()
    return as_response(Reply(text, media_type="text/plain; version=0.0.4; charset=utf-8"))
