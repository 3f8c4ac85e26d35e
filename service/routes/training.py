"""/train, and the jobs that it starts."""

import re
from typing import Annotated

from fastapi import APIRouter, Header, Path, Response

from service.example import loans
from service.formats.payload import SMALL_BYTES, Payload
from service.formats.replies import TEXT, Reply
from service.http.bodies import receive_payload
from service.http.gateway import as_response
from service.jobs.running import Order, model_of
from service.operations.storing import checked_request
from service.routes.common import EXAMPLE_NAME, CurrentCall, body_of, is_tiny
from service.routes.models import also_as, created
from service.schemas.jobs import JobAnswer
from service.schemas.models import ModelAnswer
from service.schemas.training import TrainRequest

router = APIRouter()
jobs_router = APIRouter(tags=["Jobs"])

JobPath = Annotated[str, Path(description="From the answer to a background `/train`.")]
_LOANS = {"name": EXAMPLE_NAME, "target": "default"}


def _is_checked_at_once(payload: Payload, background: bool) -> bool:
    """Whether the fields are quick to read here, and worth reading before the fit reads them again."""
    if payload.form is not None:
        return payload.parsed_size < SMALL_BYTES
    return payload.body is not None and (is_tiny(payload) or background or b'"source"' in payload.body)


@router.post(
    "/train",
    tags=["Train"],
    summary="Fit and store a model",
    status_code=201,
    response_model=ModelAnswer,
    responses={
        201: also_as(TEXT),
        202: {"model": JobAnswer, "description": "A background fit has begun; follow its `Location`."},
    },
    openapi_extra=body_of(
        TrainRequest,
        {
            "Logistic regression": _LOANS | {"data": loans(60)},
            "The best of all algorithms": _LOANS
            | {"name": f"{EXAMPLE_NAME}-auto", "algorithm": "auto", "data": loans(60)},
        },
        _LOANS,
    ),
)
async def train(
    call: CurrentCall,
    prefer: Annotated[str | None, Header(description="`respond-async` to get a job at once.")] = None,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=255, description="Sending a request again with its key trains only once."),
    ] = None,
) -> Response:
    """Validates on held-out rows, fits on all of them, and stores the result as a new version."""
    jobs, payload = call.services.jobs, await receive_payload(call)
    background = re.search(r"(?i)(^|,)\s*respond-async\s*($|[,;])", prefer or "") is not None
    streamed = False
    if _is_checked_at_once(payload, background):
        streamed = checked_request(payload, call.services.settings).source is not None
    record, job = await jobs.submit(Order(payload, call.scratch, streamed, background, idempotency_key or None))
    if background and not record.is_deleted:
        headers = {"location": f"/jobs/{record.id}", "preference-applied": "respond-async"}
        return as_response(Reply.of(record.public().plain(), 202, headers))
    try:
        return await created(call, model_of(await call.while_connected(job.outcome() if job else jobs.wait(record.id))))
    finally:
        if job:
            job.cancel()


@jobs_router.get("/jobs/{id}", summary="Follow a background fit", response_model=JobAnswer)
async def get_job(call: CurrentCall, id: JobPath) -> Response:
    """Its state and progress, and at the end its model or error. Jobs are kept for a day."""
    return as_response(Reply.of((await call.services.jobs.find(id)).public().plain()))


@jobs_router.delete("/jobs/{id}", summary="Cancel a background fit", response_model=JobAnswer)
async def cancel_job(call: CurrentCall, id: JobPath) -> Response:
    """Answers once the job has ended. One that had ended already stays as it was."""
    return as_response(Reply.of((await call.services.jobs.cancel(id)).public().plain()))
