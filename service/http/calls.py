"""One request in progress, and its reply."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from service.formats.replies import ARROW, CSV, JSON
from service.work.scratch import Scratch

if TYPE_CHECKING:
    from starlette.types import Receive

    from service.http.access import Role
    from service.runtime import Services

Result = TypeVar("Result")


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
