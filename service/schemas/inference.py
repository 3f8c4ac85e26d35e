"""The Open Inference Protocol's messages. Its clients add fields of their own, which are passed over."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from models.account.base import Answer
from models.checked import Checked
from service.schemas.fields import Cells

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]


class Message(Checked):
    model_config = ConfigDict(extra="ignore")

    parameters: dict[str, Any] | None = None
    """Extensions: a tensor's `binary_data_size`."""


class InputTensor(Message):
    """All the features as rows × features, or one feature under its own name."""

    name: str
    """A feature's name; any name for the one tensor that holds them all."""
    shape: list[Annotated[int, Field(ge=0, lt=2**40)]] = Field(max_length=2)
    """The size of each axis."""
    datatype: Datatype
    """The type of the elements."""
    data: Cells = None
    """The elements, row by row, flat or nested; absent if they follow the JSON as binary."""


class WantedOutput(Message):
    """An output to be returned."""

    name: Literal["predict", "predict_proba"]
    """Labels, or rows × classes probabilities."""


class InferRequest(Message):
    """Rows to be scored."""

    id: str | None = None
    """Handed back in the answer."""
    inputs: list[InputTensor] = Field(min_length=1)
    """The rows."""
    outputs: list[WantedOutput] | None = None
    """By default both, `predict` first."""


class TensorMetadata(Answer):
    """An input or output."""

    name: str
    """Its name."""
    datatype: Datatype
    """The type of its elements."""
    shape: list[int]
    """The size of each axis; −1 for the rows, in metadata."""


class OutputTensor(TensorMetadata):
    """A result."""

    data: list[Any]
    """The elements, flat, row by row."""


class InferAnswer(Answer):
    """The outputs asked for."""

    model_name: str
    """The model's name."""
    model_version: str
    """The version that scored."""
    id: str
    """The request's, or a new one."""
    outputs: list[OutputTensor]
    """In the order asked."""


class ModelMetadata(Answer):
    """A model's inputs and outputs."""

    name: str
    """The model's name."""
    versions: list[str]
    """Its versions."""
    platform: str
    """`oddsmith`."""
    inputs: list[TensorMetadata]
    """One for each feature."""
    outputs: list[TensorMetadata]
    """`predict` and `predict_proba`."""


class ServerMetadata(Answer):
    """The server."""

    name: str
    """`oddsmith`."""
    version: str
    """Its release."""
    extensions: list[str]
    """The protocol's extensions that it takes."""


class Readiness(Answer):
    """The server or a model can score."""

    name: str | None = None
    """The model's name."""
    live: bool | None = None
    """True, from the server's routes."""
    ready: bool
    """True."""


class InferError(Answer):
    """An error, in the protocol's own shape."""

    error: str
    """The culprit and the remedy."""
