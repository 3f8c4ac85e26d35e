"""The one place that decides where work runs. Fits have turns of their own, in `slots`.

Work starts on the event loop, and announces its cost before each long step. If that is over a few milliseconds, it
starts again in a child. Children take turns; when all are taken, a spare one still serves work that proves short.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar

from models.arrays import Floats
from models.errors import over_limit
from models.parallel import THREADS
from models.reading import Reading
from service.errors import UnavailableError
from service.formats.payload import Payload
from service.monitoring.tally import Tally
from service.registry.catalog import Catalog, Loaded
from service.registry.traffic import Traffic, refusal_tally, tally_of
from service.settings import Settings
from service.work.host import OutgrownError
from service.work.pool import Pool
from service.work.scratch import Scratch

Result = TypeVar("Result")

SPARE_CPU_SECONDS = 3.0
"""What work may use in a spare turn: enough for a report or a small fit, with the imports that it needs."""
_LOOP_COST = 3e7  # Multiplications: about ten milliseconds.
_SHORT_BYTES = 20_000_000  # Merely reading a larger body would use much of the spare turn.


class NotLoadedError(Exception):
    """The model must be read first, which the event loop cannot wait for within an operation."""


class LoopHost:
    """The `Host` on the event loop, for requests that have all arrived: they share one look at each model."""

    __slots__ = ("_catalog", "_traffic", "models", "settings")

    def __init__(self, settings: Settings, catalog: Catalog, traffic: Traffic) -> None:
        self.settings, self._catalog, self._traffic = settings, catalog, traffic
        self.models: dict[str, Loaded] = {}

    def model(self, ref: str) -> Loaded:
        loaded = self.models.get(ref)
        if loaded is None:
            loaded = self._catalog.ready(ref)
            if loaded is None:
                raise NotLoadedError(ref)
            self.models[ref] = loaded
        return loaded

    def afford(self, cost: float) -> None:
        if cost > _LOOP_COST:
            raise OutgrownError

    def count(
        self, loaded: Loaded, reading: Reading, probabilities: Floats, threshold: float | None, watch: bool
    ) -> None:
        if watch:
            self._traffic.note(loaded, reading, probabilities, threshold)
        else:
            self._traffic.add(tally_of(loaded, reading, probabilities, threshold, drift=False))

    def count_refused(self, loaded: Loaded, rows: int) -> None:
        self._traffic.add(refusal_tally(loaded, rows))


class Placement:
    def __init__(self, settings: Settings, catalog: Catalog, pool: Pool, traffic: Traffic) -> None:
        self._settings, self._catalog, self._pool, self._traffic = settings, catalog, pool, traffic
        self._free = {"general": max(2, THREADS), "spare": 1}
        self._waiting: dict[asyncio.Future[str], tuple[str, ...]] = {}
        """Who waits for a turn, first come first, and the kinds that each would take."""

    def loop_host(self) -> LoopHost:
        return LoopHost(self._settings, self._catalog, self._traffic)

    async def on_loop(self, operation: Callable[..., Result], payload: Payload, *arguments: Any) -> Result:
        """`operation(host, payload, *arguments, None)` here, or OutgrownError if it belongs in a child."""
        if payload.body is None:
            raise OutgrownError
        host = self.loop_host()
        while True:
            try:
                return operation(host, payload, *arguments, None)
            except NotLoadedError as absent:
                (ref,) = absent.args
            host.models[ref] = await self._catalog.get(ref)

    async def in_child(self, operation: Callable[..., Result], arguments: tuple[Any, ...], scratch: Scratch) -> Result:
        """`operation(parent, *arguments, folder)` in a child, once a turn is free."""
        is_large = any(isinstance(each, Payload) and each.size > _SHORT_BYTES for each in arguments)
        if not is_large:
            with contextlib.suppress(OutgrownError):
                async with self._turn("general", "spare") as kind:
                    cpu_seconds = SPARE_CPU_SECONDS if kind == "spare" else None
                    return await self._timed(operation, (*arguments, scratch.folder()), cpu_seconds)
        async with self._turn("general"):
            return await self._timed(operation, (*arguments, scratch.folder()), None)

    async def _timed(
        self, operation: Callable[..., Result], arguments: tuple[Any, ...], cpu_seconds: float | None
    ) -> Result:
        limit = self._settings.max_work_seconds
        try:
            async with asyncio.timeout(limit):
                return await self._pool.run_now(operation, arguments, {"counted": self._counted}, cpu_seconds)
        except TimeoutError:
            remedy = "Send fewer rows in each request."
            raise over_limit("The work took too long", f"{limit:g} seconds", "max_work_seconds", remedy) from None

    async def _counted(self, tally: Tally) -> None:
        self._traffic.add(tally)

    @contextlib.asynccontextmanager
    async def _turn(self, *kinds: str) -> AsyncIterator[str]:
        given: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._waiting[given] = kinds
        self._give_turns()
        try:
            if not given.done():
                await asyncio.wait([given], timeout=self._settings.max_wait_seconds)
            if not given.done():
                waited = f"{self._settings.max_wait_seconds:g} seconds (ODDSMITH_MAX_WAIT_SECONDS)"
                raise UnavailableError("busy", f"The server was busy with long work for {waited}. Try again shortly.")
            yield given.result()
        finally:
            self._waiting.pop(given, None)
            if given.done():
                self._free[given.result()] += 1
                self._give_turns()

    def _give_turns(self) -> None:
        for given, kinds in list(self._waiting.items()):
            if kind := next((kind for kind in kinds if self._free[kind]), None):
                self._free[kind] -= 1
                del self._waiting[given]
                given.set_result(kind)
