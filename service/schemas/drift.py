"""The body of /drift, and its answer."""

from typing import Self

from pydantic import Field, model_validator

from models.account.drift import Drift
from service.schemas.fields import DATA, MODEL, SOURCE, Data, Upload


class DriftRequest(Upload):
    """Rows to compare with a model's training rows. They need no labels."""

    model: str = Field(description=MODEL)
    data: Data = Field(None, description=DATA)
    source: str | None = Field(None, description=SOURCE)

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        if (self.data is None) == (self.source is None):
            raise ValueError("Give either 'data' (the table) or 'source' (a Parquet file on the server).")
        return self


class DriftAnswer(Drift):
    """How some rows differ from a version's training rows."""

    model: str
    """The model's name."""
    version: int
    """Its version."""
    since: str | None = None
    """For the rows that it has scored, the start of the first hour counted, in UTC."""
