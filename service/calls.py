"""One request in progress, and its reply."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from service.formats.json_text import dumps
from service.work.scratch import Scratch

if TYPE_CHECKING:
    from starlette.types import Receive

    from service.access import Role
    from service.services import Services
    from service.telemetry import Tally

Result = TypeVar("Result")

JSON = "application/json"
CSV = "text/csv"
ARROW = "application/vnd.apache.arrow.stream"
_IN_MEMORY_BYTES = 1_000_000


class DisconnectedError(Exception):
    """The client has gone."""


@dataclass(slots=True)
class Call:
    services: "Services"
    headers: dict[bytes, bytes]
    receive: "Receive"
    role: "Role"
    scratch: Scratch

    def header(self, name: bytes) -> str | None:
        return self.headers[name].decode("latin-1") if name in self.headers else None

    async def while_connected(self, work: Awaitable[Result]) -> Result:
        """Await `work`, once the body is read, and cancel it if the client goes away."""

        async def leaving() -> None:
            while (await self.receive())["type"] != "http.disconnect":
                pass

        task, watch = asyncio.ensure_future(work), asyncio.ensure_future(leaving())
        try:
            await asyncio.wait([task, watch], return_when=asyncio.FIRST_COMPLETED)
        finally:
            watch.cancel()
            if abandoned := task.cancel():
                await asyncio.wait([task])
        if abandoned:
            raise DisconnectedError
        return task.result()


@dataclass(slots=True)
class Reply:
    body: bytes | Path
    status: int = 200
    media_type: str = JSON
    headers: dict[str, str] | None = None
    tally: "Tally | None" = None

    @classmethod
    def of(cls, value: Any, status: int = 200, headers: dict[str, str] | None = None) -> "Reply":
        return cls(dumps(value), status, headers=headers)

    def taken_in(self) -> "Reply":
        """Move a small body out of its scratch file, as streaming it would take longer than sending it."""
        if isinstance(self.body, Path) and self.body.stat().st_size <= _IN_MEMORY_BYTES:
            self.body = self.body.read_bytes()
        return self

    def set_aside(self, folder: Path) -> "Reply":
        """Move a large body to a scratch file, from which the serving process streams it."""
        if isinstance(self.body, bytes) and len(self.body) > _IN_MEMORY_BYTES:
            (folder / "reply").write_bytes(self.body)
            self.body = folder / "reply"
        return self


def wanted_type(headers: dict[bytes, bytes]) -> str:
    """JSON, unless `Accept` prefers a table."""
    accept = headers.get(b"accept", b"").lower()
    if b"csv" not in accept and b"arrow" not in accept:
        return JSON
    from python_multipart.multipart import parse_options_header

    offers = [(0.0, JSON)]
    for kind, options in map(parse_options_header, accept.split(b",")[:20]):
        quality = options.get(b"q", b"1")
        if kind.decode("latin-1") in (JSON, CSV, ARROW) and quality.replace(b".", b"", 1).isdigit():
            offers.append((float(quality), kind.decode()))
    return max(offers, key=lambda offer: offer[0])[1]
