"""The body of /train."""

from typing import Self

from pydantic import Field, model_validator

from models.classifiers import ALGORITHMS, AUTO
from models.spec import Spec
from service.schemas.fields import DATA, PROMOTE, SOURCE, Data, Name, Upload


class TrainRequest(Upload, Spec):
    """Fit a classifier and store it as a new version."""

    name: Name
    """The model's name. Names that differ only in case are one model."""
    data: Data = Field(None, description=DATA)
    source: str | None = Field(None, description=SOURCE)
    algorithm: str = Field(
        "logistic",
        description="The classifier, or `auto` to try them all and keep the best.",
        json_schema_extra={"enum": [*ALGORITHMS, AUTO]},
    )
    promote: bool | None = Field(None, description=PROMOTE)

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        if (self.data is None) == (self.source is None):
            raise ValueError("Give either 'data' (the table) or 'source' (a Parquet file on the server).")
        return self
