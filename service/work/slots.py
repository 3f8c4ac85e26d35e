"""Turns at fitting, shared by all of a server's workers through locked files, which a crash releases."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from service.errors import UnavailableError
from service.settings import Settings
from service.work.host import OutgrownError
from service.work.placement import SPARE_CPU_SECONDS
from service.work.scratch import try_lock

Result = TypeVar("Result")

_RETRY_SECONDS = 0.005
_SPARE = "fit-spare"


class Slots:
    """`parallel_fits` turns for any fit, and a spare one for short fits, so that they never wait for a long one."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder = folder
        general = [f"fit-{number}" for number in range(settings.parallel_fits)]
        self.turns = {False: general, True: [*general, _SPARE]}
        """The turns that a fit may take, by whether it may be short."""
        self.queue = [f"queued-{number}" for number in range(settings.max_queued_fits)]
        self.lines = {True: asyncio.Lock(), False: asyncio.Lock()}

    def enter(self, small: bool) -> "Place":
        """A turn if one is free, or else a place in the queue. A `small` request may be a short fit."""
        place = Place(self, small)
        if (not self.lines[small].locked() and place.take(self.turns[small])) or place.take(self.queue):
            return place
        detail = f"{len(self.queue)} fits are already waiting (ODDSMITH_MAX_QUEUED_FITS). Try again shortly."
        raise UnavailableError("queue_full", detail)

    def lock(self, name: str) -> int | None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return try_lock(self._folder / name)


class Place:
    """One fit's turn, or its place in the queue."""

    def __init__(self, slots: Slots, small: bool) -> None:
        self._slots, self._small = slots, small
        self._name = ""
        self._lock: int | None = None

    async def run(self, attempt: Callable[[float | None], Awaitable[Result]]) -> Result:
        """Wait for a turn and call `attempt(cpu_seconds)`; again in a general turn, if it outgrows the spare one."""
        try:
            await self._wait_for_turn()
            if self._name == _SPARE:
                try:
                    return await attempt(SPARE_CPU_SECONDS)
                except OutgrownError:
                    self.leave()
                    self.take(self._slots.queue)  # It was accepted, so it waits even if the queue is now full.
                    self._small = False
                    await self._wait_for_turn()
            return await attempt(None)
        finally:
            self.leave()

    def take(self, names: list[str]) -> bool:
        """Swap what is held for the first of `names` that is free, if any is."""
        for name in names:
            if (lock := self._slots.lock(name)) is not None:
                self.leave()
                self._name, self._lock = name, lock
                return True
        return False

    def leave(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._name, self._lock = "", None

    async def _wait_for_turn(self) -> None:
        turns = self._slots.turns[self._small]
        if self._name not in turns:
            async with self._slots.lines[self._small]:
                while not self.take(turns):
                    await asyncio.sleep(_RETRY_SECONDS)
