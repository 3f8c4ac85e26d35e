"""Background fits."""

from typing import Literal

from models.account.base import Answer
from service.schemas.base import ProblemDetails
from service.schemas.models import ModelAnswer


class JobAnswer(Answer):
    """A background fit."""

    id: str
    """The job's name under `/jobs`."""
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    """How far it has come."""
    progress: float
    """From 0 to 1."""
    stage: str
    """`queued`, `reading`, `checking`, `comparing`, `fitting`, `validating`, `saving` or `done`."""
    model: ModelAnswer | None
    """Once it has succeeded."""
    error: ProblemDetails | None
    """Once it has failed."""
