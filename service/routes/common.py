"""What the routes share: the call in progress, and how a route is described in the OpenAPI schema."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Path, Request
from fastapi.openapi.models import Example
from pydantic import BaseModel

from models.arrays import Json
from models.model import Model
from service.formats.payload import Payload
from service.formats.replies import JSON, Reply
from service.http.calls import Call

_INLINE_COST = 3e7  # Multiplications: a few milliseconds.
_COST_OF_A_WRITTEN_NUMBER = 300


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

BODIES: set[type[BaseModel]] = set()
"""The schemas of bodies that routes read for themselves, and which FastAPI therefore does not see."""


def body_of(kind: type[BaseModel], examples: dict[str, Json], form: dict[str, str] | None = None) -> Json:
    """A route's `openapi_extra`. With `form`, the example values of its fields, it takes a file too."""
    BODIES.add(kind)
    shown = {name: {"summary": name, "value": value} for name, value in examples.items()}
    content: Json = {JSON: {"schema": {"$ref": f"#/components/schemas/{kind.__name__}"}, "examples": shown}}
    if form is not None:
        fields = {
            name: {"type": "string", "description": field.description, "default": form.get(name, "")}
            for name, field in kind.model_fields.items()
        }
        fields["data"] = {
            "type": "string",
            "format": "binary",
            "description": "CSV, TSV, xlsx, Parquet, Arrow or JSON.",
        }
        schema = {
            "type": "object",
            "description": "A file, with the other fields beside it: text as it is, and anything else as JSON.",
            "properties": {name: fields[name] for name in ("data", *form, *fields)},
            "required": ["data", *form],
        }
        content["multipart/form-data"] = {"schema": schema}
    return {"requestBody": {"required": True, "content": content}}


def is_short(model: Model, rows: int, numbers_written: int) -> bool:
    """Whether scoring these rows, and writing so many numbers for each, may be done on the event loop."""
    return rows * (model.row_cost + _COST_OF_A_WRITTEN_NUMBER * numbers_written) <= _INLINE_COST


async def in_child(call: Call, operation: Callable[..., Reply], *arguments: Any) -> Reply:
    """Run an operation off the event loop, with a scratch folder as its last argument."""
    return await call.while_connected(call.services.pool.run(operation, *arguments, call.scratch.folder()))


def counted(call: Call, reply: Reply) -> Reply:
    if reply.tally:
        call.services.telemetry.scored(reply.tally)
    return reply


def is_tiny(payload: Payload) -> bool:
    """Whether a body is small enough for even the slowest way of reading it to be short."""
    return payload.body is not None and payload.size <= 32_000
