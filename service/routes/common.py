"""What the routes share: the call in progress, and how a route is described in the OpenAPI schema."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Path, Request
from fastapi.openapi.models import Example
from pydantic import BaseModel

from models.arrays import Json
from service.formats.payload import Payload
from service.formats.replies import JSON, Reply
from service.http.calls import Call
from service.work.host import OutgrownError

Result = TypeVar("Result")


async def _call(request: Request) -> Call:
    call: Call = request.scope["call"]
    return call


CurrentCall = Annotated[Call, Depends(_call)]
EXAMPLE_NAME = "docs-example"
"""The model that the examples in /docs make, use and delete: a name that no real model is likely to have."""
_EXAMPLES: dict[str, Example] = {EXAMPLE_NAME: {"value": EXAMPLE_NAME}}
RefPath = Annotated[
    str,
    Path(
        description="`name` for the live version, or `name@3`.",
        openapi_examples=_EXAMPLES,
    ),
]
NamePath = Annotated[str, Path(description="The model's name.", openapi_examples=_EXAMPLES)]

_REQUEST_ID = {
    "name": "X-Request-ID",
    "in": "header",
    "description": "Sent back in the answer's header.",
    "schema": {"type": "string"},
}

BODIES: set[type[BaseModel]] = set()
"""The schemas of bodies that routes read for themselves, and which FastAPI therefore does not see."""


def body_of(kind: type[BaseModel], examples: dict[str, Json], form: dict[str, str] | None = None) -> Json:
    """A route's `openapi_extra`. With `form`, example values for its required fields, it takes a file too."""
    BODIES.add(kind)
    shown = {name: {"summary": name, "value": value} for name, value in examples.items()}
    content: Json = {JSON: {"schema": {"$ref": f"#/components/schemas/{kind.__name__}"}, "examples": shown}}
    if form is not None:
        content["multipart/form-data"] = {"schema": _form_schema(kind, form)}
    return {"requestBody": {"required": True, "content": content}, "parameters": [_REQUEST_ID]}


def _form_schema(kind: type[BaseModel], required: dict[str, str]) -> Json:
    formats = "CSV, TSV, xlsx, Parquet, Arrow or JSON."
    fields: Json = {"data": {"type": "string", "format": "binary", "description": formats}}
    for name in (*required, *kind.model_fields):
        # An empty field is one that was not set. Without that default, the page would fill in the word "string".
        value = {"examples": [required[name]]} if name in required else {"default": ""}
        fields.setdefault(name, {"type": "string", "description": kind.model_fields[name].description, **value})
    return {
        "type": "object",
        "description": "A file, with the other fields beside it: text as it is, and anything else as JSON.",
        "properties": fields,
        "required": ["data", *required],
    }


async def run(call: Call, operation: Callable[..., Reply], payload: Payload, *arguments: Any) -> Reply:
    """Run `operation(host, payload, *arguments, folder)` wherever its cost allows. Only a child has a folder."""
    try:
        return await call.services.placement.on_loop(operation, payload, *arguments)
    except OutgrownError:
        pass  # Leaving the block frees what the first attempt had read.
    return await in_child(call, operation, payload, *arguments)


async def in_child(call: Call, operation: Callable[..., Result], *arguments: Any) -> Result:
    """Run `operation(parent, *arguments, folder)` off the event loop, for as long as the client waits."""
    return await call.while_connected(call.services.placement.in_child(operation, arguments, call.scratch))


def is_tiny(payload: Payload) -> bool:
    """Whether a body is small enough for even the slowest way of reading it to be short."""
    return payload.body is not None and payload.size <= 32_000
