"""/v2: the REST routes of the Open Inference Protocol."""

import functools
from collections.abc import Awaitable, Callable
from importlib.metadata import version as release
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Response

from service.formats.replies import JSON, Reply
from service.http.access import Role
from service.http.bodies import receive_payload
from service.http.gateway import as_response
from service.operations import inference, scoring
from service.registry.refs import parse_ref
from service.routes.common import CurrentCall, NamePath, body_of, run
from service.schemas.inference import InferAnswer, InferRequest, ModelMetadata, Readiness, ServerMetadata

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"])

_EXAMPLE = {
    "inputs": [
        {"name": "balance", "shape": [1], "datatype": "FP64", "data": [1900]},
        {"name": "income", "shape": [1], "datatype": "FP64", "data": [30000]},
        {"name": "student", "shape": [1], "datatype": "BYTES", "data": ["No"]},
    ],
    "outputs": [{"name": "predict"}, {"name": "predict_proba"}],
}


@router.get("", summary="Describe the server", response_model=ServerMetadata)
async def server_metadata() -> Response:
    """Its name, release and extensions."""
    about = {"name": "oddsmith", "version": release("oddsmith"), "extensions": ["binary_tensor_data"]}
    return as_response(Reply.of(about))


@router.get("/health/live", name="live", summary="Is the server live?", response_model=Readiness)
@router.get("/health/ready", name="ready", summary="Is the server ready?", response_model=Readiness)
async def server_health() -> Response:
    """It needs no key."""
    return as_response(Reply.of({"live": True, "ready": True}))


async def _live(name: NamePath) -> str:
    return name


async def _numbered(
    name: NamePath,
    version: Annotated[str, Path(description="The version.", openapi_examples={"first": {"value": "1"}})],
) -> str:
    return f"{name}@{version}"


def _model_routes(path: str, which: str, ref_from_path: Callable[..., Awaitable[str]]) -> None:
    named = Depends(ref_from_path)

    @router.get(path, name=f"{which}_metadata", summary=f"Describe the {which} version", response_model=ModelMetadata)
    async def metadata(call: CurrentCall, ref: Annotated[str, named]) -> Response:
        """One input for each feature, and the two outputs."""
        return as_response(Reply.of(inference.metadata(*await call.services.catalog.fresh(parse_ref(ref)))))

    @router.get(
        f"{path}/ready",
        name=f"{which}_ready",
        summary=f"Is the {which} version ready?",
        response_model=Readiness,
    )
    async def ready(call: CurrentCall, ref: Annotated[str, named]) -> Response:
        """Loads it if it is not loaded."""
        return as_response(Reply.of({"name": (await call.services.catalog.get(ref)).version.name, "ready": True}))

    @router.post(
        f"{path}/infer",
        name=f"{which}_infer",
        summary=f"Score with the {which} version",
        response_model=InferAnswer,
        openapi_extra=body_of(InferRequest, {"One loan": _EXAMPLE}),
    )
    async def infer(call: CurrentCall, ref: Annotated[str, named]) -> Response:
        """One rows × features tensor, or one tensor for each feature by name; as JSON or binary."""
        read = functools.partial(inference.read_tensors, ref, call.header(b"inference-header-content-length"))
        payload = await receive_payload(call)
        return as_response(await run(call, scoring.answer, payload, read, call.role == Role.ADMIN, JSON))


_model_routes("/models/{name}", "live", _live)
_model_routes("/models/{name}/versions/{version}", "given", _numbered)
