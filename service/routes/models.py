"""/models: versions, the live pointer, import and export."""

import asyncio
from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from models.account.base import Answer
from models.arrays import Json
from models.errors import InvalidInputError, listing
from models.storage.layout import State
from models.storage.sql import DIALECTS
from service.formats.json_text import dumps
from service.formats.payload import SMALL_BYTES
from service.formats.replies import CSV, JSON, TEXT, Reply
from service.formats.requests import Request, parse_request
from service.formats.terminal.model_text import model_text
from service.http.bodies import receive_payload
from service.http.calls import Call
from service.http.gateway import as_response
from service.operations import storing
from service.operations.coefficients import coefficients_csv
from service.registry.listing import list_models, model_answer, version_lines
from service.registry.refs import Ref, parse_ref
from service.routes.common import EXAMPLE_NAME, CurrentCall, NamePath, RefPath, body_of, in_child
from service.schemas.models import (
    EventList,
    ImportRequest,
    ModelAnswer,
    ModelList,
    PromoteRequest,
    VersionList,
    VersionRequest,
)

router = APIRouter(prefix="/models", tags=["Models"])

_VARY = {"vary": "Accept"}
_EXAM = f"{EXAMPLE_NAME}-equation"
_EQUATION = {
    "algorithm": "logistic",
    "classes": ["fail", "pass"],
    "coefficients": {"(Intercept)": -6, "hours": 0.05, "gpa": 1},
}


def also_as(*media_types: str) -> Json:
    """For the OpenAPI schema: an answer that `Accept` may ask for as text."""
    return {"content": {media_type: {"schema": {"type": "string"}} for media_type in media_types}}


@router.get("", summary="List the models", response_model=ModelList)
async def get_models(call: CurrentCall) -> Response:
    """Each name with its live version and validated headline figures."""
    return _json(ModelList(models=await asyncio.to_thread(list_models, call.services.registry)))


@router.post(
    "",
    summary="Import a model",
    status_code=201,
    response_model=ModelAnswer,
    responses={201: also_as(TEXT)},
    openapi_extra=body_of(ImportRequest, {"An equation": {"name": _EXAM, "model": _EQUATION}}, {"name": _EXAM}),
)
async def import_model(call: CurrentCall) -> Response:
    """An export scores exactly as its source did."""
    draft = await in_child(call, storing.import_model, await receive_payload(call))
    return await created(call, await call.services.publisher.commit(draft))


@router.get("/{ref}", summary="Describe a model", response_model=ModelAnswer, responses={200: also_as(TEXT, CSV)})
async def get_model(call: CurrentCall, ref: RefPath) -> Response:
    """Its features, summary, validation and notes. `Accept` may ask for them as text, or for coefficients as CSV."""
    media_type = call.wants(JSON, TEXT, CSV)
    if media_type == CSV:
        return as_response(replace(await in_child(call, coefficients_csv, ref), headers=_VARY))
    history, (version, model) = await call.services.catalog.fresh(parse_ref(ref))
    return await _shown(model_answer(history, version, model.description), media_type)


@router.get("/{name}/versions", summary="List a model's versions", response_model=VersionList)
async def get_versions(call: CurrentCall, name: NamePath) -> Response:
    """Oldest first."""
    history = await call.services.catalog.history(_name(name))
    return _json(VersionList(versions=await asyncio.to_thread(version_lines, call.services.registry, history)))


@router.post(
    "/{name}/versions",
    summary="Change the threshold",
    status_code=201,
    response_model=ModelAnswer,
    responses={201: also_as(TEXT)},
    openapi_extra=body_of(VersionRequest, {"A number": {"from": 1, "threshold": 0.2}}),
)
async def change_threshold(call: CurrentCall, name: NamePath) -> Response:
    """Stores a version again with another threshold, without a new fit. It goes live as a trained one would."""
    request = await _small_request(call, VersionRequest)
    draft = await in_child(call, storing.change_threshold, _name(name).name, request)
    return await created(call, await call.services.publisher.commit(draft))


@router.get("/{name}/history", summary="List a model's changes", response_model=EventList)
async def get_history(call: CurrentCall, name: NamePath) -> Response:
    """When each version was added, promoted and deleted, oldest first."""
    history = await call.services.catalog.history(_name(name))
    return _json(EventList(events=list(history.events)))


@router.put(
    "/{name}/live",
    summary="Promote or roll back",
    response_model=ModelAnswer,
    openapi_extra=body_of(PromoteRequest, {"The first version": {"version": 1}}),
)
async def promote(call: CurrentCall, name: NamePath) -> Response:
    """After a rollback, new versions stay back until one is promoted explicitly."""
    request = await _small_request(call, PromoteRequest)
    return _json(await call.services.publisher.promote(_name(name), request.version))


@router.get("/{ref}/export", summary="Export a model", response_model=State, responses={200: also_as(TEXT)})
async def export_model(
    call: CurrentCall,
    ref: RefPath,
    form: Annotated[Literal["json", "sql"], Query(alias="format", description="What to export it as.")] = "json",
    dialect: Annotated[str, Query(description="For SQL.", json_schema_extra={"enum": [*DIALECTS]})] = "duckdb",
    table: Annotated[str | None, Query(description="For SQL, the table to score; by default the model's name.")] = None,
) -> Response:
    """Plain JSON that `POST /models` takes, or one SQL query. A `knn` model's JSON holds its training rows."""
    if form == "sql":
        return as_response(await in_child(call, storing.export_sql, ref, dialect, table))
    return as_response(await in_child(call, storing.export_model, ref))


@router.delete("/{ref}", summary="Delete a version or a model", status_code=204)
async def delete_model(
    call: CurrentCall,
    ref: RefPath,
    everything: Annotated[bool, Query(alias="all", description="Needed for a name with several versions.")] = False,
) -> Response:
    """The live version cannot go while others remain. Its number is never used again."""
    await call.services.publisher.delete(parse_ref(ref), everything)
    return Response(status_code=204)


async def created(call: Call, model: ModelAnswer) -> Response:
    """The answer to a request that made a version."""
    return await _shown(model, call.wants(JSON, TEXT), 201, location=f"/models/{model.name}@{model.version}")


async def _shown(model: ModelAnswer, media_type: str, status: int = 200, **headers: str) -> Response:
    """In a thread, as a wide model has thousands of coefficients."""

    def body() -> bytes:
        return model_text(model).encode() if media_type == TEXT else dumps(model.plain())

    return as_response(Reply(await asyncio.to_thread(body), status, media_type, headers | _VARY))


def _json(answer: Answer) -> Response:
    return as_response(Reply.of(answer.plain()))


async def _small_request(call: Call, kind: type[Request]) -> Request:
    """One with no table, which is read on the event loop."""
    payload = await receive_payload(call)
    if payload.size > SMALL_BYTES:
        fields = [field.alias or name for name, field in kind.model_fields.items()]
        raise InvalidInputError("invalid_request", f"The body is too large. Send only {listing(fields)}.")
    return parse_request(payload, kind)


def _name(text: str) -> Ref:
    ref = parse_ref(text)
    if ref.version is not None:
        raise InvalidInputError(
            "invalid_request", f"This route takes a name alone: {ref.name}, without @{ref.version}."
        )
    return ref
