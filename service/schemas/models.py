"""A stored model, lists of them, and the requests that change them."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from models.account.account import Description
from models.account.base import Answer
from models.checked import Checked
from models.spec import Threshold
from models.tables.cells import Label
from service.schemas.fields import PROMOTE, Data, Name


class ImportRequest(Checked):
    """Store an export, or an equation fitted elsewhere, as a new version."""

    name: Name
    """The model's name."""
    model: dict[str, Any] | None = None
    """An export, or a logistic equation."""
    data: Data = None
    """In a multipart form, a file that holds it, in place of `model`. It may be as large as any upload."""
    promote: bool | None = Field(None, description=PROMOTE)

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if (self.model is None) == (self.data is None):
            raise ValueError("Give either 'model' (an export or an equation) or, in a form, 'data' (a file with one).")
        return self


class VersionRequest(Checked):
    """Store a version again with another threshold, without a new fit."""

    source: int | None = Field(None, alias="from", ge=1, lt=10**9)
    """The version to start from; by default the live one."""
    threshold: Threshold
    """A number, or a rule applied to that version's validation scores."""
    promote: bool | None = Field(None, description=PROMOTE)


class PromoteRequest(Checked):
    """Promote a version, or roll back to one."""

    version: int = Field(ge=1, lt=10**9)
    """The version to make live."""


class Identity(Answer):
    name: str
    """The model's name."""
    version: int
    """Counted from 1; never changed or used again."""
    live: bool
    """Whether the bare name means this version."""
    created: str
    """When it was stored, in UTC."""
    algorithm: str
    """The classifier."""


class ModelAnswer(Description, Identity):
    """One version of a model."""


class VersionLine(Identity):
    """A version in a list."""

    target: str | None
    """The column that it predicts."""
    classes: list[Label]
    """The classes, in order."""
    positive: Label | None
    """Of two classes, the one that rates and thresholds are about."""
    rows: int | None
    """The rows used."""
    metrics: dict[str, int | float | None] | None
    """Validated `rows`, `accuracy`, `null_accuracy`, `roc_auc` and `log_loss`."""


class ModelLine(VersionLine):
    """A name, with its live version."""

    versions: int
    """How many versions it has."""
    drifted: list[str] | None
    """The features that have drifted in the last day, worst first; null if no rows were counted."""


class ModelList(Answer):
    """Every model."""

    models: list[ModelLine]
    """By name."""


class VersionList(Answer):
    """One model's versions."""

    versions: list[VersionLine]
    """Oldest first."""


class Event(Answer):
    """A change to a model's versions."""

    event: Literal["added", "promoted", "deleted"]
    """What happened. A rollback is the promotion of an earlier version."""
    version: int
    """To which version."""
    time: str | None
    """When, in UTC; null if that was not recorded."""
    live: int | None
    """The version that was live afterwards."""


class EventList(Answer):
    """One model's history."""

    events: list[Event]
    """Oldest first."""
