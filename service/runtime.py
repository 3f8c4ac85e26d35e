"""The parts of one serving process, and their start and end."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator
from pathlib import Path

from service.errors import explained
from service.monitoring.logs import event
from service.monitoring.telemetry import Telemetry
from service.registry.catalog import Catalog
from service.registry.publishing import Publisher
from service.registry.registry import Registry
from service.registry.store import open_store
from service.settings import Settings
from service.work.job_board import JobBoard
from service.work.jobs import Jobs
from service.work.pool import Pool
from service.work.scratch import SHARED_FOLDER, claimed_folder
from service.work.shutdown import die_with_supervisor, on_stop_signal
from service.work.slots import Slots

_SWEEP_SECONDS = 3_600


class Services:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        store = open_store(settings.registry)
        self.telemetry = Telemetry()
        self.registry = Registry(store)
        self.catalog = Catalog(self.registry, settings.model_cache)
        self.publisher = Publisher(self.registry, self.catalog)
        self.pool = Pool(settings, self.catalog)
        self.board = JobBoard(store)
        slots = Slots(Path(os.environ.get(SHARED_FOLDER, folder)), settings)
        self.jobs = Jobs(settings, slots, self.pool, self.publisher, self.board, self.telemetry)

    async def sweep(self) -> None:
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
        chores = [asyncio.create_task(services.sweep())]
        if not services.registry.store.local:
            chores.append(asyncio.create_task(services.catalog.follow()))
        try:
            yield services
        finally:
            await services.jobs.drain()
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores)
            await services.pool.close()
