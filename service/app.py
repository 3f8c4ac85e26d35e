"""Putting the service together."""

import contextlib
import gc
import logging
import sys
from collections.abc import AsyncIterator
from importlib.metadata import version
from typing import NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.errors import ServerErrorMiddleware
from starlette.types import ASGIApp

from models.errors import InvalidInputError, quote
from service.errors import MethodError, NotFoundError, UnreadableError
from service.http.access import Access, Cors
from service.http.batching import Batcher
from service.http.gateway import Gateway
from service.monitoring import logs
from service.routes import inference, models, pages, scoring, system, training
from service.routes.docs import add_docs
from service.runtime import running
from service.settings import Settings
from service.work.memory import reuse_freed_memory

_DESCRIPTION = """Post a table and get a stored, versioned classifier with an honest account of how good it is.

Run the examples from the top with **Try it out**: `/train` makes the model `docs-example`, which the others use.
To send a file, choose `multipart/form-data` as the request body."""


class _Routes(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        """Without the layer that turns exceptions into a bare 500: the gateway answers for them."""
        stack = super().build_middleware_stack()
        return stack.app if isinstance(stack, ServerErrorMiddleware) else stack


def create_app(settings: Settings) -> ASGIApp:
    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Batcher]]:
        async with running(settings) as gateway.services:
            yield {"batcher": Batcher(gateway.services, access)}

    routes = _Routes(
        title="oddsmith",
        version=version("oddsmith"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _no_route, RequestValidationError: _bad_parameter},
    )
    for router in (
        training.router,
        scoring.router,
        models.router,
        training.jobs_router,
        system.router,
        inference.router,
        pages.router,
    ):
        routes.include_router(router)
    add_docs(routes)
    access = Access(settings)
    gateway = Gateway(routes, scoring.DIRECT, access)
    return Cors(gateway, settings.allowed_origins) if settings.allowed_origins else gateway


def create_server_app() -> ASGIApp:
    """The app for a process that does nothing else."""
    settings = Settings()
    logs.configure(settings.log_level)
    app = create_app(settings)
    sys.setswitchinterval(0.0005)  # A thread that loads a model hands the interpreter back this often.
    reuse_freed_memory()
    gc.freeze()  # What exists by now lives for ever, so collections need not pause to look at it.
    gc.set_threshold(20_000)
    logs.event(logging.INFO, "started", registry=settings.registry)
    return app


async def _no_route(request: Request, error: HTTPException) -> NoReturn:
    path = quote(request.scope["path"])
    if error.status_code == 405:
        request.scope["allow"] = dict(error.headers or {})
        raise MethodError("method_not_allowed", f"{path} does not take {quote(request.method)}. See /docs.")
    if error.status_code == 404:
        raise NotFoundError("route_not_found", f"There is nothing at {path}. See /docs for the routes.")
    raise UnreadableError("bad_request", f"The request to {path} cannot be read.")


async def _bad_parameter(request: Request, error: RequestValidationError) -> NoReturn:
    fault = error.errors()[0]
    raise InvalidInputError(
        "invalid_request", f"The {fault['loc'][0]} parameter {quote(fault['loc'][-1])}: {fault['msg']}."
    )
