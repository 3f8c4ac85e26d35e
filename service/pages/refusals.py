"""What a browser is shown when it may not, or cannot, have a report."""

import re

from starlette.types import Scope

from models.errors import OddsmithError
from service.errors import problem
from service.formats.replies import Reply
from service.pages.rendering import ROOT_FROM_A_REPORT, page

_REPORT = re.compile(r"/models/[^/]+/report")
_NEEDS_THE_ADMIN_KEY = ("unauthorized", "scoring_key_only")


def page_for_error(error: OddsmithError, scope: Scope, headers: dict[bytes, bytes]) -> Reply | None:
    """The error as a page, if a browser was on its way to a report."""
    if scope["method"] != "GET" or b"text/html" not in headers.get(b"accept", b""):
        return None
    if not _REPORT.fullmatch(scope["path"]):
        return None
    body = problem(error)
    template = "sign_in.html" if error.code in _NEEDS_THE_ADMIN_KEY else "error.html"
    return page(template, ROOT_FROM_A_REPORT, body["status"], error=body)
