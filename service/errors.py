"""The errors that only a service has, and the one translation of every error to HTTP."""

import errno
import logging
import traceback
from http import HTTPStatus

from models.arrays import Json
from models.errors import InvalidInputError, LimitError, OddsmithError
from service.monitoring.logs import event


class UnreadableError(OddsmithError):
    """The body is not what it claims to be."""


class UnauthorizedError(OddsmithError):
    """No valid key was sent."""


class ForbiddenError(OddsmithError):
    """The caller may not do this."""


class NotFoundError(OddsmithError):
    """There is no such model, version, job or route."""


class MethodError(OddsmithError):
    """The route exists, but not for this method."""


class RequestTimeoutError(OddsmithError):
    """The client stopped sending before its request was whole."""


class HeadTooLargeError(OddsmithError):
    """The request's URL and headers are over their limit."""


class ConflictError(OddsmithError):
    """The request clashes with what is stored."""


class UnavailableError(OddsmithError):
    """The service cannot do this now; trying again may work."""


class StorageFullError(OddsmithError):
    """There is no room to write."""


class DamagedError(OddsmithError):
    """A stored file is not what was written."""


_STATUSES: dict[type[OddsmithError], int] = {
    UnreadableError: 400,
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    MethodError: 405,
    RequestTimeoutError: 408,
    ConflictError: 409,
    LimitError: 413,
    InvalidInputError: 422,
    HeadTooLargeError: 431,
    UnavailableError: 503,
    StorageFullError: 507,
}


def explained(error: BaseException) -> OddsmithError:
    """`error` as one of ours. One that nobody foresaw is logged without its text, which may quote data."""
    if isinstance(error, OddsmithError):
        return error
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or number == errno.ENOMEM or _is_thread_refused(error):
        detail = "The work ran out of memory. Send fewer rows or features, or give the server more memory."
        return LimitError("out_of_memory", detail)
    if number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return StorageFullError("storage_full", "The server's disk is full. Free some space and try again.")
    trace = traceback.format_tb(error.__traceback__)
    event(logging.ERROR, "unexpected_error", type=type(error).__name__, trace=trace)
    if number in (errno.EACCES, errno.EROFS):
        detail = "The server may not read or write one of its files. Check who owns the registry, and its mount."
        return OddsmithError("storage_denied", detail)
    return OddsmithError("internal_error", "The server failed unexpectedly. Its log says where.")


def _is_thread_refused(error: BaseException) -> bool:
    """Under a cap on memory, a new thread's stack may be the first thing that does not fit."""
    return isinstance(error, RuntimeError) and str(error) == "can't start new thread"


def problem(error: OddsmithError) -> Json:
    """The RFC 9457 body for an error."""
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
    body = {"status": status, "title": HTTPStatus(status).phrase, "code": error.code, "detail": error.detail}
    return body | {"problems": error.problems} if error.problems else body


def from_problem(body: Json) -> OddsmithError:
    """The error that `problem` described."""
    kind = next((kind for kind, code in _STATUSES.items() if code == body["status"]), OddsmithError)
    return kind(body["code"], body["detail"], body.get("problems", ()))
