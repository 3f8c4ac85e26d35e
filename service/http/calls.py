"""One request in progress."""

import asyncio
import re
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import TypeVar

from starlette.types import Receive

from service.http.access import Role
from service.http.negotiation import best_type
from service.runtime import Services
from service.work.scratch import Scratch

Result = TypeVar("Result")

_REQUEST_ID = re.compile(rb"[ -~]{1,200}")  # Printable ASCII, so that it cannot end its header.


class DisconnectedError(Exception):
    """The client has gone."""


@dataclass(slots=True)
class Call:
    services: Services
    headers: dict[bytes, bytes]
    receive: Receive
    role: Role
    scratch: Scratch

    def header(self, name: bytes) -> str | None:
        return self.headers[name].decode("latin-1") if name in self.headers else None

    def wants(self, *offered: str) -> str:
        """The media type to answer in. The first is the default."""
        return best_type(self.headers.get(b"accept", b""), offered)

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


def request_id(headers: dict[bytes, bytes]) -> bytes | None:
    """The client's `X-Request-ID`, if it is fit to be sent back."""
    sent = headers.get(b"x-request-id")
    return sent if sent and _REQUEST_ID.fullmatch(sent) else None
