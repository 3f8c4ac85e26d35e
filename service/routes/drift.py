"""/drift, for rows that are sent and for those that a version has scored."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from service.example import loans
from service.formats.replies import Reply
from service.http.bodies import receive_payload
from service.http.gateway import as_response
from service.operations import drift
from service.registry.refs import parse_ref
from service.registry.traffic_files import KEPT_DAYS
from service.routes.common import EXAMPLE_NAME, CurrentCall, RefPath, body_of, in_child
from service.schemas.drift import DriftAnswer, DriftRequest

router = APIRouter(tags=["Drift"])

_MODEL = {"model": EXAMPLE_NAME}


@router.post(
    "/drift",
    summary="Compare rows with the training rows",
    response_model=DriftAnswer,
    openapi_extra=body_of(DriftRequest, {"Some loans": _MODEL | {"data": loans(10)}}, _MODEL),
)
async def measure_drift(call: CurrentCall) -> Response:
    """They need no labels, and faulty cells are counted, not refused. They are not added to the model's traffic."""
    return as_response(await in_child(call, drift.measure, await receive_payload(call)))


@router.get("/models/{ref}/drift", summary="Compare scored rows with the training rows", response_model=DriftAnswer)
async def get_drift(
    call: CurrentCall,
    ref: RefPath,
    hours: Annotated[int, Query(ge=1, le=24 * KEPT_DAYS, description="How far to look back.")] = 24,
) -> Response:
    """The rows that this version has scored, on all workers and replicas. Only counts are kept."""
    _, loaded = await call.services.catalog.fresh(parse_ref(ref))
    return as_response(Reply.of((await call.services.traffic.drift(loaded, hours)).plain()))
