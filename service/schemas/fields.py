"""Fields that several requests share."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from models.checked import Checked
from service.schemas.names import NAME

Name = Annotated[str, Field(pattern=f"^{NAME}$")]
Data = Annotated[Any, WithJsonSchema({"anyOf": [{"type": "array", "items": {}}, {"type": "object"}]})]
"""Checked as it is read into a table, which is far quicker than checking each cell here."""
Cells = Annotated[Any, WithJsonSchema({"type": ["array", "null"], "items": {}})]

DATA = (
    "The table: a list of records, one record, an object of columns, `{columns, data}`, or a list of rows."
    " In a multipart form, a CSV, TSV, xlsx, Parquet, Arrow, JSON or JSON Lines file."
)
SOURCE = "In place of `data`, a Parquet file or folder under the server's data root."
MODEL = "`name` for the live version, or `name@3`."
INVALID = "For a row with a gap, an unseen level or text for a number: refuse, answer null, or fill it in."
PROMOTE = (
    "True makes the version live; false only stores it. Unset, it goes live unless a rollback holds or it is no better"
    " than guessing, and a different target or different classes are a conflict."
)


class Upload(Checked):
    """The fields that go with any uploaded file."""

    sheet: str | None = None
    """The name of the workbook's sheet to read."""
    header: Annotated[int, Field(ge=1)] | Literal[False] | None = None
    """The header's row, from 1, or false if there is none: the columns are then `x0`, `x1`, ..."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of a text file, for a column such as `1.234` whose cells do not show it."""
    encoding: str | None = Field(None, max_length=40)
    """The encoding of a text file, such as `cp1250`. By default it is told from the bytes."""
