"""The account of a model's training."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ValidationError

from models.account.base import Answer
from models.account.features import FeatureAnswer
from models.account.metrics import Metrics
from models.account.notes import Note
from models.account.summary import Summary
from models.spec import ThresholdRule
from models.tables.cells import Label

_MOST_DEPTH = 20  # Far more than any request has, and far less than JSON writers refuse.


def _shallow(value: Any, depth: int = 0) -> Any:
    if isinstance(value, dict | list):
        if depth == _MOST_DEPTH:
            raise ValueError("It is nested too deeply.")
        for item in value.values() if isinstance(value, dict) else value:
            _shallow(item, depth + 1)
    return value


Fields = Annotated[dict[str, Any], AfterValidator(_shallow)]
"""Part of a request, as it was sent."""


class Standing(Answer):
    """One candidate's validated figures."""

    algorithm: str
    """Its algorithm."""
    params: Fields
    """Its parameters."""
    log_loss: float
    """By which candidates are ranked."""
    roc_auc: float | None
    """The area under the ROC curve."""
    accuracy: float
    """The share of rows that are right."""


class Account(Answer):
    """The account of a model's training."""

    params: Fields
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
    request: Fields | None
    """The request that made it, without the data."""
    data_digest: str | None
    """A fingerprint of the values learnt from, the same in any format."""
    origin: Literal["training", "import"] | None = None
    """How it came to this registry; null if it was stored before that was recorded."""

    @property
    def threshold_rule(self) -> ThresholdRule | None:
        """What chose the threshold, if it was not given as a number."""
        try:
            return ThresholdRule.model_validate((self.request or {}).get("threshold"))
        except ValidationError:
            return None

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


class Description(Account):
    """A model, with the account of its training."""

    algorithm: str
    """The classifier."""
    classes: list[Label]
    """The classes, in order."""
    positive: Label | None
    """Of two classes, the one that rates and thresholds are about."""
    threshold: float | None
    """With two classes, the probability from which a row is positive."""
    features: list[FeatureAnswer]
    """The columns that it reads, in the order that a matrix gives them."""
