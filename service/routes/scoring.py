"""/predict, /proba, /explain and /metrics."""

import functools

from fastapi import APIRouter, Response

from models.account.metrics import Metrics
from models.arrays import Json
from service.example import loans
from service.formats.replies import ARROW, CSV, JSON, TEXT
from service.http.access import Role
from service.http.bodies import receive_payload
from service.http.calls import Call
from service.http.gateway import as_response
from service.operations import assessing, scoring
from service.operations.questions import read_question
from service.routes.common import EXAMPLE_NAME, CurrentCall, body_of, run
from service.schemas.assessing import MetricsRequest
from service.schemas.scoring import (
    ExplainRequest,
    Explanations,
    Predictions,
    PredictRequest,
    Probabilities,
    ProbaRequest,
    ScoreRequest,
)

router = APIRouter(tags=["Score"])

_ROWS = [
    {"balance": 1900, "income": 30000, "student": "No"},
    {"balance": 600, "income": 18000, "student": "Yes"},
]
_TABLES: dict[int | str, Json] = {200: {"content": {CSV: {"schema": {"type": "string"}}, ARROW: {}}}}
_FORM = {"model": EXAMPLE_NAME}


def _takes(kind: type[ScoreRequest], **fields: object) -> Json:
    return body_of(kind, {"Two loans": {"model": EXAMPLE_NAME, "data": _ROWS, **fields}}, _FORM)


async def _score(call: Call, kind: type[ScoreRequest]) -> Response:
    read, media_type = functools.partial(read_question, kind), call.wants(JSON, CSV, ARROW)
    payload = await receive_payload(call)
    return as_response(await run(call, scoring.answer, payload, read, call.role == Role.ADMIN, media_type))


@router.post(
    "/predict",
    summary="Label rows",
    response_model=Predictions,
    responses=_TABLES,
    openapi_extra=_takes(PredictRequest),
)
async def predict(call: CurrentCall) -> Response:
    """A label for each row. With `Accept: text/csv` or Arrow's type, the answer is a table."""
    return await _score(call, PredictRequest)


@router.post(
    "/proba",
    summary="Give class probabilities",
    response_model=Probabilities,
    responses=_TABLES,
    openapi_extra=_takes(ProbaRequest, interval=0.95),
)
async def proba(call: CurrentCall) -> Response:
    """Each row's probability of each class. With `Accept: text/csv` or Arrow's type, the answer is a table."""
    return await _score(call, ProbaRequest)


@router.post(
    "/explain",
    summary="Explain scores",
    response_model=Explanations,
    responses=_TABLES,
    openapi_extra=_takes(ExplainRequest),
)
async def explain(call: CurrentCall) -> Response:
    """What each feature adds to each row's log-odds. With `Accept: text/csv` or Arrow's type, the answer is a table."""
    return await _score(call, ExplainRequest)


@router.post(
    "/metrics",
    summary="Assess a model, or any scores",
    response_model=Metrics,
    responses={200: {"content": {TEXT: {"schema": {"type": "string"}}}}},
    openapi_extra=body_of(
        MetricsRequest,
        {
            "The stored validation, at a recall of 90%": {"model": EXAMPLE_NAME, "threshold": {"min_recall": 0.9}},
            "New rows": {"model": EXAMPLE_NAME, "data": loans()[-20:]},
            "Scores from elsewhere": {"labels": [0, 0, 1, 1], "scores": [0.1, 0.4, 0.35, 0.8]},
        },
        _FORM,
    ),
)
async def metrics(call: CurrentCall) -> Response:
    """The confusion matrix and its rates, log loss, AUC and the curves. With `Accept: text/plain`, one screen."""
    payload = await receive_payload(call)
    return as_response(await run(call, assessing.assess_request, payload, call.wants(JSON, TEXT)))
