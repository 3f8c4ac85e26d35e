"""Keeping up with the changes that other replicas make in a remote store, at a cost that the names do not add to."""

import asyncio
import itertools
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from models.errors import OddsmithError
from service.errors import UnavailableError, explained
from service.monitoring.logs import event
from service.registry import changes
from service.registry.history import History
from service.registry.registry import Registry

Result = TypeVar("Result")

POLL_SECONDS = 0.4
IDLE_SECONDS = 30
"""After so long without scoring, polling stops. Each name is then checked when it is next asked for."""
_POLLS_BETWEEN_CHECKS = 5
"""A writer may die before it announces its change. So now and then one name's own log is read too."""
_THREADS = 8


class Follower:
    """Each poll is one request, for the next notice in the feed of changes."""

    def __init__(self, registry: Registry, take_up: Callable[[History], Awaitable[None]]) -> None:
        self._registry, self._take_up = registry, take_up
        self._followed: dict[str, None] = {}
        """The names, with the one that has gone longest without a check first."""
        self._due: set[str] = set()
        self._reading: dict[str, asyncio.Task[None]] = {}
        self._position: int | None = None
        """The last notice read."""
        self._polled_at = 0.0
        self._is_used = self._is_unreachable = False
        self._threads = ThreadPoolExecutor(_THREADS, "oddsmith-poll")  # Its own, so that no other work delays a poll.

    def add(self, key: str) -> None:
        """Follow a name whose log has just been read."""
        if key not in self._followed:
            self._followed[key] = None
            self._due.add(key)  # Its notice may have passed since that reading.
            self._is_used = True

    def vouches_for(self, key: str) -> bool:
        """Whether changes to this name are being looked for. Asking keeps that going."""
        self._is_used = True
        return key in self._followed

    async def run(self) -> None:
        used_at = time.monotonic()
        try:
            for turn in itertools.count(1):
                await asyncio.sleep(POLL_SECONDS)
                if self._is_used:
                    used_at, self._is_used = time.monotonic(), False
                if time.monotonic() > used_at + IDLE_SECONDS:
                    self._followed.clear()
                    self._position = None
                elif self._followed:
                    await self._poll(check_one=turn % _POLLS_BETWEEN_CHECKS == 0)
        finally:
            for task in self._reading.values():
                task.cancel()
            self._threads.shutdown(wait=False, cancel_futures=True)

    async def _poll(self, check_one: bool) -> None:
        try:
            await self._read_notices()
        except OddsmithError as error:
            if not self._is_unreachable:
                event(logging.WARNING, "registry_unreachable", code=error.code)
            self._is_unreachable = True
            return
        self._is_unreachable, self._polled_at = False, time.time()
        if check_one:
            key = next(iter(self._followed))
            self._followed[key] = self._followed.pop(key)
            self._due.add(key)
        for key in self._due - self._reading.keys():
            self._due.remove(key)
            self._reading[key] = asyncio.create_task(self._read_log(key))

    async def _read_notices(self) -> None:
        store = self._registry.store
        may_have_missed_some = time.time() > self._polled_at + changes.KEPT_SECONDS / 2
        if self._position is None or may_have_missed_some:
            self._position = await self._in_thread(changes.latest, store)
            self._due.update(self._followed)
            return
        while (key := await self._in_thread(changes.read, store, self._position + 1)) is not None:
            self._position += 1
            if key in self._followed:
                self._due.add(key)

    async def _read_log(self, key: str) -> None:
        try:
            await self._take_up(await self._in_thread(self._registry.history, key))
        except UnavailableError:
            self._due.add(key)
        except Exception as error:
            event(logging.WARNING, "log_unreadable", model=key, code=explained(error).code)
        finally:
            del self._reading[key]

    async def _in_thread(self, call: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, call, *arguments)
