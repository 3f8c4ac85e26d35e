"""/models: versions, the live pointer, import and export."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Response

from models.errors import InvalidInputError
from models.storage.state import State
from service.formats.replies import Reply
from service.formats.requests import parse_request
from service.http.bodies import SMALL_BYTES, receive_payload
from service.http.gateway import as_response
from service.operations import storing
from service.registry.publishing import describe, headline, list_models
from service.registry.refs import Ref, parse_ref
from service.routes.common import CurrentCall, NamePath, RefPath, body_of, in_child
from service.routes.training import created
from service.schemas.models import ImportRequest, ModelAnswer, ModelList, PromoteRequest, VersionList

router = APIRouter(prefix="/models", tags=["Models"])

_EQUATION = {
    "algorithm": "logistic",
    "classes": ["fail", "pass"],
    "coefficients": {"(Intercept)": -6, "hours": 0.05, "gpa": 1},
}


@router.get("", summary="List the models", response_model=ModelList)
async def get_models(call: CurrentCall) -> Response:
    """Each name with its live version and validated headline figures."""
    return as_response(Reply.of({"models": await asyncio.to_thread(list_models, call.services.registry)}))


@router.post(
    "",
    summary="Import a model",
    status_code=201,
    response_model=ModelAnswer,
    openapi_extra=body_of(ImportRequest, {"An equation": {"name": "exam", "model": _EQUATION}}),
)
async def import_model(call: CurrentCall) -> Response:
    """An export scores exactly as its source did."""
    draft = await call.services.pool.run(storing.import_model, await receive_payload(call))
    return created(await call.services.publisher.commit(draft))


@router.get("/{ref}", summary="Describe a model", response_model=ModelAnswer)
async def get_model(call: CurrentCall, ref: RefPath) -> Response:
    """Its features, summary, validation and notes."""
    history, (version, model) = await call.services.catalog.fresh(parse_ref(ref))
    return as_response(Reply.of(describe(history, version, model.describe())))


@router.get("/{name}/versions", summary="List a model's versions", response_model=VersionList)
async def get_versions(call: CurrentCall, name: NamePath) -> Response:
    """Oldest first."""
    history = await call.services.catalog.history(_name(name))
    return as_response(Reply.of({"versions": [headline(history, each) for each in history.versions.values()]}))


@router.put(
    "/{name}/live",
    summary="Promote or roll back",
    response_model=ModelAnswer,
    openapi_extra=body_of(PromoteRequest, {"The first version": {"version": 1}}),
)
async def promote(call: CurrentCall, name: NamePath) -> Response:
    """After a rollback, new versions stay back until one is promoted explicitly."""
    payload = await receive_payload(call)
    if payload.size > SMALL_BYTES:
        raise InvalidInputError("invalid_request", 'Send only the version, as {"version": 2}.')
    request = parse_request(payload, PromoteRequest)
    return as_response(Reply.of(await call.services.publisher.promote(_name(name), request.version)))


@router.get("/{ref}/export", summary="Export a model", response_model=State)
async def export_model(call: CurrentCall, ref: RefPath) -> Response:
    """Plain JSON that `POST /models` takes. A `knn` model holds its training rows."""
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


def _name(text: str) -> Ref:
    ref = parse_ref(text)
    if ref.version is not None:
        raise InvalidInputError(
            "invalid_request", f"This route takes a name alone: {ref.name}, without @{ref.version}."
        )
    return ref
