"""The shape of errors, and of the health check."""

from models.account.base import Answer
from models.errors import Problem


class ProblemDetails(Answer):
    """An error, as RFC 9457 describes."""

    status: int
    """The HTTP status."""
    title: str
    """The status in words."""
    code: str
    """A stable name for the kind of error."""
    detail: str
    """The culprit and the remedy."""
    problems: list[Problem] | None = None
    """The first 20 faulty cells."""


class Health(Answer):
    """The server is ready to score."""

    status: str
    """Always `ok`."""
