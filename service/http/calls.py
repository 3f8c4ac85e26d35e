"""One request in progress, and its reply."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from service.http.negotiation import best_type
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
