"""The account of a model's training."""

from typing import Any, Literal

from models.account.base import Answer
from models.account.metrics import Metrics
from models.account.summary import Summary
from models.tables.cells import Label


class NoteAnswer(Answer):
    """Something that training decided or noticed."""

    code: str
    """A stable name, such as `imputed` or `separation`."""
    message: str
    """What happened, and to which columns."""


class Standing(Answer):
    """One candidate's validated figures."""

    algorithm: str
    """Its algorithm."""
    params: dict[str, Any]
    """Its parameters."""
    log_loss: float
    """By which candidates are ranked."""
    roc_auc: float | None
    """The area under the ROC curve."""
    accuracy: float
    """The share of rows that are right."""


class About(Answer):
    """The account of a model's training."""

    params: dict[str, Any]
    """The parameters, with those that tuning chose."""
    target: str | None
    """The label column."""
    rows: int | None
    """The rows used."""
    summary: Summary
    """The fit's own figures."""
    validation: Metrics | None
    """The figures on held-out rows."""
    leaderboard: list[Standing] | None
    """With `auto` or tuning, the candidates, best first."""
    notes: list[NoteAnswer]
    """What training decided or noticed."""
    request: dict[str, Any] | None
    """The request that made it, without the data."""
    data_digest: str | None
    """A fingerprint of the values learnt from, the same in any format."""


class FeatureAnswer(Answer):
    """A column that the model reads."""

    name: str
    """Its name."""
    type: Literal["number", "category"]
    """Its type."""
    levels: list[Label] | None = None
    """A category's levels, the reference first."""
