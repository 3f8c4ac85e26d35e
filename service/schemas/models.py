"""A stored model, lists of them, and the requests that change them."""

from typing import Any

from pydantic import Field

from models.account.account import Account
from models.account.base import Answer
from models.account.features import FeatureAnswer
from models.checked import Checked
from models.tables.cells import Label
from service.schemas.fields import PROMOTE, Name


class ImportRequest(Checked):
    """Store an export, or an equation fitted elsewhere, as a new version."""

    name: Name
    """The model's name."""
    model: dict[str, Any]
    """An export, or a logistic equation."""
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


class ModelAnswer(Account, Identity):
    """One version of a model."""

    classes: list[Label]
    """The classes, in order."""
    positive: Label | None
    """Of two classes, the one that rates and thresholds are about."""
    threshold: float | None
    """With two classes, the probability from which a row is positive."""
    features: list[FeatureAnswer]
    """The columns that it reads, in the order that a matrix gives them."""


class VersionLine(Identity):
    """A version in a list."""

    rows: int | None
    """The rows used."""
    metrics: dict[str, float | None] | None
    """Validated `rows`, `accuracy`, `null_accuracy`, `roc_auc` and `log_loss`."""


class ModelLine(VersionLine):
    """A name, with its live version."""

    versions: int
    """How many versions it has."""


class ModelList(Answer):
    """Every model."""

    models: list[ModelLine]
    """By name."""


class VersionList(Answer):
    """One model's versions."""

    versions: list[VersionLine]
    """Oldest first."""
