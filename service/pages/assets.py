"""The files under /static."""

import functools
from pathlib import Path

from models.errors import quote
from service.errors import NotFoundError
from service.example import loans_csv
from service.formats.replies import CSV, Reply

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def asset(name: str) -> Reply:
    if name not in _assets():
        raise NotFoundError("route_not_found", f"There is no static file {quote(name)}.")
    body, media_type = _assets()[name]
    return Reply(body, 200, media_type, {"cache-control": "no-cache"})


@functools.cache
def _assets() -> dict[str, tuple[bytes, str]]:
    paths = [path for path in Path(__file__).with_name("static").iterdir() if path.suffix in _TYPES]
    files = {path.name: (path.read_bytes(), _TYPES[path.suffix]) for path in paths}
    return files | {"loans.csv": (loans_csv().encode(), CSV)}
