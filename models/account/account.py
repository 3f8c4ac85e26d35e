"""The account of a model's training."""

from typing import Any

from models.account.base import Answer
from models.account.metrics import Metrics
from models.account.notes import Note
from models.account.summary import Summary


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


class Account(Answer):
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
    notes: list[Note]
    """What training decided or noticed."""
    request: dict[str, Any] | None
    """The request that made it, without the data."""
    data_digest: str | None
    """A fingerprint of the values learnt from, the same in any format."""

    @classmethod
    def untrained(cls, target: str | None, summary: Summary) -> "Account":
        """The account of a model whose training is not known here."""
        return cls(
            params={},
            target=target,
            rows=None,
            summary=summary,
            validation=None,
            leaderboard=None,
            notes=[],
            request=None,
            data_digest=None,
        )
