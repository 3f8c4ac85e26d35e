"""A template to a reply, with the headers that every page carries."""

import functools
from typing import TYPE_CHECKING, Any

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


def page(template: str, status: int = 200, **values: Any) -> Reply:
    html = _environment().get_template(template).render(values)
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
    environment.filters.update(wording.FILTERS)
    return environment
