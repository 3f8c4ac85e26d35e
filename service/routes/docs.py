"""The OpenAPI schema, and its page with assets from an installed package."""

from typing import Any

from fastapi import FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from models.arrays import Json
from models.classifiers import ALGORITHMS
from models.storage.equation import Equation
from service.http.access import is_public
from service.routes.common import BODIES
from service.schemas.base import ProblemDetails
from service.schemas.inference import InferError

ASSETS = "/docs/assets"
_SCHEMAS = "#/components/schemas/"
_ERRORS = {
    "4XX": "400 unreadable, 401 and 403 access, 404 unknown, 409 conflict, 413 over a limit, 422 unusable.",
    "5XX": "503 busy (see `Retry-After`), 507 disk full, 500 a damaged file.",
}


def add_docs(app: FastAPI, root_path: str) -> None:
    app.openapi = lambda: app.openapi_schema or _build_schema(app, root_path)  # type: ignore[method-assign]

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return get_swagger_ui_html(
            openapi_url=f"{root_path}/openapi.json",
            title="oddsmith API",
            swagger_js_url=f"{root_path}{ASSETS}/swagger-ui-bundle.js",
            swagger_css_url=f"{root_path}{ASSETS}/swagger-ui.css",
            swagger_favicon_url=f"{root_path}{ASSETS}/favicon.png",
            swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        )


def _build_schema(app: FastAPI, root_path: str) -> Json:
    schema = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes)
    if root_path:
        schema["servers"] = [{"url": root_path}]
    params = dict.fromkeys(algorithm.params for algorithm in ALGORITHMS.values())
    unseen: list[type[BaseModel]] = [*sorted(BODIES, key=str), *params, Equation, ProblemDetails, InferError]
    _, more = models_json_schema([(kind, "validation") for kind in unseen], ref_template=_SCHEMAS + "{model}")
    schemas = schema["components"]["schemas"] = more["$defs"] | schema["components"]["schemas"]
    for name in ("HTTPValidationError", "ValidationError"):
        schemas.pop(name, None)
    schemas["ImportRequest"]["properties"]["model"]["anyOf"] = [{"$ref": _SCHEMAS + n} for n in ("Equation", "State")]
    schemas["TrainRequest"]["properties"]["params"]["description"] += "".join(
        f"\n\n`{algorithm.name}`: see the schema {algorithm.params.__name__}." for algorithm in ALGORITHMS.values()
    )

    _suit_generators(schemas)

    schema["components"]["securitySchemes"] = {
        "key": {"type": "http", "scheme": "bearer", "description": "Needed only if the server has a key."}
    }
    for path, operations in schema["paths"].items():
        media_type, error = ("application/problem+json", "ProblemDetails")
        if path.startswith("/v2"):
            media_type, error = "application/json", "InferError"
        for operation in operations.values():
            operation["responses"].pop("422", None)
            for status, description in _ERRORS.items():
                content = {media_type: {"schema": {"$ref": _SCHEMAS + error}}}
                operation["responses"][status] = {"description": description, "content": content}
            if not is_public(path):
                operation["security"] = [{"key": []}, {}]
    app.openapi_schema = schema
    return schema


def _suit_generators(schema: Any) -> None:
    """Mend, in place, what pydantic writes and client generators cannot read."""
    if isinstance(schema, dict):
        if schema.get("default", ...) is None:  # It means "not set", even where null is no value of the field.
            del schema["default"]
        if schema.get("type") in ("array", ["array", "null"]):
            members = schema.pop("prefixItems", [{}])  # A tuple, whose length is given too.
            schema.setdefault("items", members[0] if members.count(members[0]) == len(members) else {})
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            _suit_generators(part)
