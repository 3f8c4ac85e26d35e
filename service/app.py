"""Putting the service together."""

import contextlib
import gc
import logging
import sys
from collections.abc import AsyncIterator
from importlib.metadata import version
from typing import Any, NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from models.errors import InvalidInputError, quote
from service.errors import MethodError, NotFoundError, UnreadableError
from service.http.access import Access, Cors
from service.http.gateway import Gateway
from service.http.short_cut import ShortCut
from service.monitoring import logs
from service.routes import drift, inference, models, pages, scoring, system, training
from service.routes.common import EXAMPLE_NAME
from service.routes.docs import ASSETS, add_docs
from service.runtime import running
from service.settings import Settings
from service.work.process import most_connections, reuse_freed_memory

_DESCRIPTION = f"""Post a table and get a stored, versioned classifier with an honest account of how good it is.

Run the examples from the top with **Try it out**: `/train` makes the model `{EXAMPLE_NAME}`, which the others use.
To send a file, choose `multipart/form-data` as the request body."""
_ROUTERS = (
    training.router,
    scoring.router,
    drift.router,
    models.router,
    training.jobs_router,
    system.router,
    inference.router,
    pages.router,
)


def create_app(settings: Settings) -> ASGIApp:
    access = Access(settings)

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        async with running(settings) as gateway.services:
            short_cut = ShortCut(gateway.services, access)
            yield {"settings": settings, "most_connections": most_connections(), "short_cut": short_cut}

    routes = FastAPIOffline(
        title="oddsmith",
        version=version("oddsmith"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        static_url=ASSETS,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _no_route, RequestValidationError: _bad_parameter, Exception: _pass_on},
    )
    for router in _ROUTERS:
        routes.include_router(router)
    add_docs(routes, settings.root_path)
    gateway = Gateway(routes, access)
    return Cors(gateway, settings.allowed_origins) if settings.allowed_origins else gateway


def create_server_app() -> ASGIApp:
    """The app for a process that does nothing else."""
    settings = Settings()
    logs.configure(settings.log_level)
    app = create_app(settings)
    sys.setswitchinterval(0.0005)  # A thread that loads a model hands the interpreter back this often.
    reuse_freed_memory()
    gc.freeze()  # What exists by now lives for ever, so collections need not pause to look at it.
    gc.set_threshold(20_000)  # Parsing a table makes many lists and few cycles.
    logs.event(logging.INFO, "started", registry=settings.registry)
    return app


async def _pass_on(request: Request, error: Exception) -> NoReturn:
    """In place of Starlette's bare 500: the gateway answers for every error."""
    raise error


async def _no_route(request: Request, error: HTTPException) -> NoReturn:
    path = quote(request.scope["path"])
    if error.status_code == 405:
        allowed = _methods_at(request.scope["path"]) or "GET, HEAD"  # Otherwise it is one of /docs' own files.
        request.scope["allow"] = {"allow": allowed}
        detail = f"{path} does not take {quote(request.method)}, only {allowed}. See /docs."
        raise MethodError("method_not_allowed", detail)
    if error.status_code == 404:
        raise NotFoundError("route_not_found", f"There is nothing at {path}. See /docs for the routes.")
    raise UnreadableError("bad_request", f"The request to {path} cannot be read.")


def _methods_at(path: str) -> str:
    """Starlette names only those of the first route that matches."""
    routes = [route for router in _ROUTERS for route in router.routes if isinstance(route, APIRoute)]
    methods = {method for route in routes if route.path_regex.match(path) for method in route.methods or ()}
    return ", ".join(sorted(methods))


async def _bad_parameter(request: Request, error: RequestValidationError) -> NoReturn:
    fault = error.errors()[0]
    raise InvalidInputError(
        "invalid_request", f"The {fault['loc'][0]} parameter {quote(fault['loc'][-1])}: {fault['msg']}."
    )
