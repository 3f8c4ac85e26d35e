"""The parts of one serving process, and their start and end."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path

from service.errors import explained
from service.jobs.board import JobBoard
from service.jobs.running import Jobs
from service.monitoring.logs import event
from service.monitoring.telemetry import Telemetry
from service.registry.catalog import Catalog
from service.registry.publishing import Publisher
from service.registry.registry import Registry
from service.registry.store import open_store
from service.registry.traffic import Traffic
from service.settings import Settings
from service.work.placement import Placement
from service.work.pool import Pool
from service.work.scratch import SHARED_FOLDER, claimed_folder
from service.work.shutdown import die_with_supervisor, on_stop_signal
from service.work.slots import Slots

_SWEEP_SECONDS = 3_600


class Services:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        store = open_store(settings.registry)
        shared = Path(os.environ[SHARED_FOLDER]) if SHARED_FOLDER in os.environ else None
        self.telemetry = Telemetry(shared)
        self.registry = Registry(store)
        self.catalog = Catalog(self.registry, settings.model_cache)
        self.publisher = Publisher(self.registry, self.catalog)
        self.pool = Pool(settings, self.catalog)
        self.traffic = Traffic(self.catalog, store, self.telemetry, drift=settings.drift)
        self.placement = Placement(settings, self.catalog, self.pool, self.traffic)
        self.board = JobBoard(store)
        slots = Slots(shared or folder, settings)
        self.jobs = Jobs(settings, slots, self.pool, self.publisher, self.board, self.telemetry)

    def chores(self) -> list[Coroutine[None, None, None]]:
        """What runs in the background for as long as the process serves."""
        chores = [self._sweep(), self.traffic.run(), self.telemetry.share()]
        return chores if self.registry.store.local else [*chores, self.catalog.follow()]

    async def _sweep(self) -> None:
        while True:
            for sweep in (self.registry.sweep, self.board.sweep):
                try:
                    await asyncio.to_thread(sweep)
                except Exception as error:
                    event(logging.WARNING, "sweep_failed", code=explained(error).code)
            await asyncio.sleep(_SWEEP_SECONDS)


@contextlib.asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Services]:
    with claimed_folder() as folder:
        services = Services(settings, folder)
        on_stop_signal(services.jobs.stop_soon)
        if SHARED_FOLDER in os.environ:
            die_with_supervisor()
        chores = [asyncio.create_task(chore) for chore in services.chores()]
        try:
            yield services
        finally:
            await services.jobs.drain()
            await services.traffic.close()
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores)
            await services.pool.close()
