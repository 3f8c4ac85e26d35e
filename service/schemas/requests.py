"""The bodies of requests."""

from typing import Annotated, Any, Self

from pydantic import Field, WithJsonSchema, model_validator

from models.checked import Checked
from models.classifiers import ALGORITHMS, AUTO
from models.data.cells import Label
from models.data.reading import Invalid
from models.spec import Share, Spec, Threshold
from service.registry.refs import NAME

Name = Annotated[str, Field(pattern=f"^{NAME}$")]
Data = Annotated[Any, WithJsonSchema({"anyOf": [{"type": "array", "items": {}}, {"type": "object"}]})]
"""Checked as it is read into a table, which is far quicker than checking each cell here."""
Cells = Annotated[Any, WithJsonSchema({"type": ["array", "null"], "items": {}})]

_DATA = (
    "The table: a list of records, one record, an object of columns, `{columns, data}`, or a list of rows."
    " In a multipart form, a CSV, TSV, xlsx, Parquet, Arrow, JSON or JSON Lines file."
)
_SOURCE = "In place of `data`, a Parquet file or folder under the server's data root."
_MODEL = "`name` for the live version, or `name@3`."
_INVALID = "For a row with a gap, an unseen level or text for a number: refuse, answer null, or fill it in."
_PROMOTE = (
    "True makes the version live; false only stores it. Unset, it goes live unless a rollback holds,"
    " and different classes are a conflict."
)


class TrainRequest(Spec):
    """Fit a classifier and store it as a new version."""

    name: Name
    """The model's name. Names that differ only in case are one model."""
    data: Data = Field(None, description=_DATA)
    source: str | None = Field(None, description=_SOURCE)
    algorithm: str = Field(
        "logistic",
        description="The classifier, or `auto` to try them all and keep the best.",
        json_schema_extra={"enum": [*ALGORITHMS, AUTO]},
    )
    promote: bool | None = Field(None, description=_PROMOTE)

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        if (self.data is None) == (self.source is None):
            raise ValueError("Give either 'data' (the table) or 'source' (a Parquet file on the server).")
        return self


class ScoreRequest(Checked):
    """Rows to be scored."""

    model: str = Field(description=_MODEL)
    data: Data = Field(description=_DATA)
    invalid: Invalid = Field("error", description=_INVALID)
    keep: list[str] | None = None
    """Columns to hand back untouched, such as a customer number."""


class PredictRequest(ScoreRequest):
    """Rows to be labelled."""

    threshold: Share | None = None
    """Two classes only: positive from this probability up. By default the model's own."""


class ProbaRequest(ScoreRequest):
    """Rows to be given class probabilities."""

    interval: float | None = Field(None, gt=0, lt=1)
    """A confidence level such as 0.95, for a two-class logistic model with standard errors."""


class ExplainRequest(ScoreRequest):
    """Rows whose scores are to be explained."""


class MetricsRequest(Checked):
    """A model with labelled rows; a model alone, for its stored validation; or labels with scores or predictions."""

    model: str | None = Field(None, description=_MODEL)
    data: Data = Field(None, description=_DATA)
    source: str | None = Field(None, description=_SOURCE)
    labels: Cells = None
    """The true labels. With a model, by default its target column."""
    scores: Cells = None
    """Without a model: each row's probability of the positive class."""
    predictions: Cells = None
    """Without a model: each row's predicted label."""
    threshold: Threshold | None = None
    """Two classes only: a number, or a rule that chooses one."""
    positive: Label | None = None
    """Of two classes, the one that the rates are about."""
    invalid: Invalid = Field("error", description=_INVALID)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        names = ("model", "data", "source", "labels", "scores", "predictions")
        given = " ".join(name for name in names if getattr(self, name) is not None)
        ways = ("model", "model data", "model data labels", "model source", "model source labels")
        if given not in (*ways, "labels scores", "labels predictions"):
            raise ValueError(
                "Send 'model' alone, 'model' with 'data', or 'labels' with either 'scores' or 'predictions';"
                f" this request has {given.replace(' ', ', ') or 'none of them'}."
            )
        if self.predictions is not None and self.threshold is not None:
            raise ValueError("A 'threshold' applies to 'scores', not to 'predictions'.")
        return self


class ImportRequest(Checked):
    """Store an export, or an equation fitted elsewhere, as a new version."""

    name: Name
    """The model's name."""
    model: dict[str, Any]
    """An export, or a logistic equation."""
    promote: bool | None = Field(None, description=_PROMOTE)


class PromoteRequest(Checked):
    """Promote a version, or roll back to one."""

    version: int = Field(ge=1, lt=10**9)
    """The version to make live."""
