"""The body and answer of /columns."""

from typing import Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from models.account.base import Answer
from models.account.notes import Note
from models.features.feature import FeatureType
from models.spec import Spec
from models.tables.cells import Label
from service.schemas.fields import DATA, SOURCE, Data, Upload

Reason: TypeAlias = Literal["target", "weights", "cluster", "excluded", "identifier", "empty_column", "invalid_data"]


class ColumnsRequest(Upload, Spec):
    """A table to look at. It may come with any field of `/train`, and needs none."""

    data: Data = Field(None, description=DATA)
    source: str | None = Field(None, description=SOURCE)
    name: str | None = None
    """Passed over."""
    promote: bool | None = None
    """Passed over."""

    @model_validator(mode="after")
    def _one_source_of_labels(self) -> Self:
        """In place of the check of this name in `Spec`: the target may be still to choose."""
        if (self.data is None) == (self.source is None):
            raise ValueError("Give either 'data' (the table) or 'source' (a Parquet file on the server).")
        return self


class ColumnLine(Answer):
    """One column, as `/train` would read it."""

    name: str
    """Its name, as other requests should write it."""
    type: FeatureType | None
    """What it is read as, or would be if it were used; null if it is empty or cannot be read."""
    used: bool
    """Whether it would be a feature."""
    reason: Reason | None
    """Why not. `invalid_data` means that `/train` would refuse the table."""
    detail: str | None
    """The same in words, with the remedy."""
    gaps: int
    """Its missing cells."""
    distinct: int
    """How many different values it has, gaps aside."""
    values: list[Any]
    """Its first few different values, as they are written."""
    classes: list[Label] | None
    """Its classes if it were the target; null unless there are 2 to 20."""
    notes: list[Note]
    """What `/train` would note about reading it."""


class Columns(Answer):
    """What a table holds."""

    rows: int
    """Its rows."""
    sheet: str | None
    """For a workbook, the sheet that was read."""
    sheets: list[str]
    """All its visible sheets."""
    header: int | Literal[False] | None
    """The header's row, from 1, or false for none; null for a format that stores its columns' names."""
    columns: list[ColumnLine]
    """Its columns, in order."""
    likely_target: str | None
    """The label column, where its name or its place makes that plain."""
