"""A template to a reply, with the headers that every page carries."""

import functools
import re
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from service.formats.replies import Reply
from service.pages import wording

if TYPE_CHECKING:
    from jinja2 import Environment

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
}
_BY_STATUS = {401: {"www-authenticate": "Bearer"}}

ROOT_FROM_A_REPORT = "../.."
"""Links are relative, so they hold under whatever path and scheme a proxy serves the pages."""


def page(template: str, root: str, status: int = 200, **values: Any) -> Reply:
    """`root` leads from this page to the service's root."""
    html = _environment().get_template(template).render(values, root=root)
    return Reply(html.encode(errors="replace"), status, "text/html", _HEADERS | _BY_STATUS.get(status, {}))


@functools.cache
def _environment() -> "Environment":
    from jinja2 import ChainableUndefined, Environment, PackageLoader

    environment = Environment(
        loader=PackageLoader("service.pages"),
        autoescape=True,
        undefined=ChainableUndefined,  # Which figures a summary has depends on the algorithm.
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(wording.FILTERS, breakable=_breakable)
    return environment


def _breakable(name: str) -> Markup:
    """A name that may wrap after its underscores and dots. Joining escapes each part."""
    return Markup("<wbr>").join(re.split(r"(?<=[_.])(?=[^\W\d])", name))
