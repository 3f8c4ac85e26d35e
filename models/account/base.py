"""The base of everything that the API answers with."""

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
