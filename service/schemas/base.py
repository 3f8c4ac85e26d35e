"""The base of every answer's schema, and the shape of errors."""

from pydantic import ConfigDict

from models.arrays import Json
from models.checked import Checked


def _may_grow(schema: Json) -> None:
    schema.pop("additionalProperties", None)


class Answer(Checked):
    """Exact when checked here, but clients must expect new fields."""

    model_config = ConfigDict(json_schema_extra=_may_grow)


class CellProblem(Answer):
    """A fault in one cell."""

    row: int
    """The row, counted from 0."""
    column: str
    """The column's name."""
    message: str
    """What is wrong."""


class ProblemDetails(Answer):
    """An error, as RFC 9457 describes."""

    status: int
    """The HTTP status."""
    title: str
    """The status in words."""
    code: str
    """A stable name for the kind of error."""
    detail: str
    """The culprit and the remedy."""
    problems: list[CellProblem] | None = None
    """The first 20 faulty cells."""


class Health(Answer):
    """The server is ready to score."""

    status: str
    """Always `ok`."""
