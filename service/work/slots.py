"""Turns at fitting, shared by all of a server's workers through locked files, which a crash releases."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from service.errors import UnavailableError
from service.settings import Settings
from service.work.scratch import try_lock

_RETRY_SECONDS = 0.005


class Slots:
    """`parallel_fits` turns for any fit, and one more for small ones, so that they never wait for a large."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder = folder
        self._any = [f"fit-{number}" for number in range(settings.parallel_fits)]
        self._queue = [f"queued-{number}" for number in range(settings.max_queued_fits)]
        self._lines = {True: asyncio.Lock(), False: asyncio.Lock()}

    def enter(self, small: bool) -> "Place":
        """A turn if one is free, or else a place in the queue."""
        names = ["fit-small"] * small + self._any
        if not self._lines[small].locked() and (turn := self.first_free(names)):
            return Place(self, turn, None, self._lines[small])
        if waiting := self.first_free(self._queue):
            return Place(self, waiting, names, self._lines[small])
        detail = f"{len(self._queue)} fits are already waiting (ODDSMITH_MAX_QUEUED_FITS). Try again shortly."
        raise UnavailableError("queue_full", detail)

    def first_free(self, names: list[str]) -> int | None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return next(filter(None, (try_lock(self._folder / name) for name in names)), None)


class Place:
    def __init__(self, slots: Slots, lock: int, waiting_for: list[str] | None, line: asyncio.Lock) -> None:
        self._slots, self._waiting_for, self._line = slots, waiting_for, line
        self._lock: int | None = lock

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        try:
            if self._waiting_for:
                async with self._line:
                    while not (turn := self._slots.first_free(self._waiting_for)):
                        await asyncio.sleep(_RETRY_SECONDS)
                self.leave()
                self._lock = turn
            yield
        finally:
            self.leave()

    def leave(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None
