"""The pages for people, their static files, and the look at a table's columns that their forms need."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from service.example import loans
from service.http.access import Role
from service.http.bodies import receive_payload
from service.http.gateway import as_response
from service.operations.columns import list_columns
from service.pages.assets import asset
from service.pages.home import home_page
from service.pages.rendering import page
from service.pages.report import View, report_page
from service.registry.refs import parse_ref
from service.routes.common import CurrentCall, RefPath, body_of, in_child
from service.schemas.columns import Columns, ColumnsRequest

router = APIRouter(tags=["Pages"])


@router.get("/", summary="The front page", response_class=HTMLResponse)
async def home(call: CurrentCall) -> Response:
    """The models, and a form that trains one. Without the admin key, a form that asks for it."""
    root = call.services.settings.root_path or "."  # A relative link would fail from `/ml` without its slash.
    if call.role != Role.ADMIN:
        return as_response(await asyncio.to_thread(page, "sign_in.html", root))
    return as_response(await asyncio.to_thread(home_page, call.services.registry, root))


@router.get("/models/{ref}/report", summary="A model's report", response_class=HTMLResponse)
async def report(call: CurrentCall, ref: RefPath, view: Annotated[View, Query()]) -> Response:
    """How it was trained, how good it is and what it learnt, with a threshold slider and forms that score."""
    wanted = parse_ref(ref)
    history = await call.services.catalog.history(wanted)
    return as_response(await in_child(call, report_page, history, history.find(wanted.version), view))


@router.post(
    "/columns",
    summary="List a table's columns",
    response_model=Columns,
    openapi_extra=body_of(ColumnsRequest, {"Ten loans": {"data": loans(10)}}, {}),
)
async def columns(call: CurrentCall) -> Response:
    """Reads a table as `/train` would, and stores nothing."""
    return as_response(await in_child(call, list_columns, await receive_payload(call)))


@router.get("/static/{name}", include_in_schema=False)
async def static(name: str) -> Response:
    return as_response(asset(name))
