"""/predict, /proba, /explain and /metrics."""

import functools

from fastapi import APIRouter, Response

from models.account.metrics import Metrics
from models.arrays import Json
from service.example import loans
from service.formats.json_tables import table_from_json
from service.formats.replies import ARROW, CSV, JSON, Reply
from service.formats.requests import check_rows, parse_request
from service.http.access import Role
from service.http.bodies import receive_payload
from service.http.calls import Call
from service.http.gateway import Handler, as_response
from service.operations import assessing, scoring
from service.routes.common import EXAMPLE_NAME, CurrentCall, body_of, counted, in_child, is_short, is_tiny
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


async def score_rows(kind: type[ScoreRequest], call: Call) -> Reply:
    services, media_type, is_admin = call.services, call.wants(JSON, CSV, ARROW), call.role == Role.ADMIN
    payload = await receive_payload(call)
    if payload.body is not None and media_type == JSON:
        request = parse_request(payload, kind)
        loaded = await services.catalog.get(request.model)
        model = loaded.model
        table = table_from_json(request.data, model.encoding.names)
        check_rows(table.rows, services.settings.max_rows)
        written = len(model.classes)
        if kind is ExplainRequest:
            written *= 10 * (model.encoding.terms + 10)
        if is_short(model, table.rows, written) and (request.invalid == "error" or is_tiny(payload)):
            return counted(call, scoring.answer(loaded, request, table, is_admin))
    return counted(call, await in_child(call, scoring.in_child, payload, kind, is_admin, media_type))


DIRECT: dict[str, Handler] = {}
"""The handlers that the gateway calls without going through the router."""


def _route(
    path: str, summary: str, description: str, kind: type[ScoreRequest], answer: type, **example: object
) -> None:
    handler = DIRECT[path] = functools.partial(score_rows, kind)

    async def endpoint(call: CurrentCall) -> Response:
        return as_response(await handler(call))

    router.post(
        path,
        name=path[1:],
        summary=summary,
        description=f"{description} With `Accept: text/csv` or Arrow's type, the answer is a table.",
        response_model=answer,
        responses=_TABLES,
        openapi_extra=body_of(kind, {"Two loans": {"model": EXAMPLE_NAME, "data": _ROWS, **example}}, _FORM),
    )(endpoint)


_route("/predict", "Label rows", "A label for each row.", PredictRequest, Predictions)
_route(
    "/proba",
    "Give class probabilities",
    "Each row's probability of each class.",
    ProbaRequest,
    Probabilities,
    interval=0.95,
)
_route(
    "/explain",
    "Explain scores",
    "What each feature adds to each row's log-odds.",
    ExplainRequest,
    Explanations,
)


@router.post(
    "/metrics",
    summary="Assess a model, or any scores",
    response_model=Metrics,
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
    """The confusion matrix and its rates, log loss, ROC and AUC, and the curves."""
    services, payload = call.services, await receive_payload(call)
    if is_tiny(payload):
        request = parse_request(payload, MetricsRequest)
        if request.scores is not None:
            return as_response(assessing.answer(request, None, services.settings))
        if request.model is not None and request.source is None:
            loaded = await services.catalog.get(request.model)
            model = loaded.model
            rows = len(model.ranking.scores) if model.ranking else 0
            if len(model.classes) <= 10 and is_short(model, rows if request.data is None else payload.size // 4, 2):
                return as_response(assessing.answer(request, loaded, services.settings))
    return as_response(await in_child(call, assessing.in_child, payload))
