"""A serving process's view of the registry: fresh histories, and a bounded cache of loaded models."""

import asyncio
import contextlib
import logging
import time
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from models.errors import OddsmithError
from models.model import Model
from service.errors import DamagedError
from service.monitoring.logs import event
from service.registry.history import History, Version
from service.registry.model_files import load_model
from service.registry.refs import Ref, parse_ref
from service.registry.registry import Registry

_POLL_SECONDS = 0.4
_POLL_THREADS = 16


class Loaded(NamedTuple):
    version: Version
    model: Model


class Catalog:
    """On a disk every request looks for a new entry. A remote store is polled, so that none waits for it."""

    def __init__(self, registry: Registry, most_bytes: int) -> None:
        self._registry, self._store, self._most_bytes = registry, registry.store, most_bytes
        self._histories: dict[str, History] = {}
        self._loaded: OrderedDict[str, Loaded] = OrderedDict()
        self._loading: dict[str, asyncio.Future[Loaded]] = {}
        self._followed: dict[str, int | None] = {}
        """The live version that polling last loaded for each name; should it be evicted, it stays so."""
        self._unreachable: set[str] = set()
        self.held_bytes = 0

    def ready(self, text: str) -> Loaded | None:
        """The model that a ref means now, if nothing has to be read."""
        ref = parse_ref(text)
        history = self._histories.get(ref.key)
        if history is None or (self._store.local and self._store.exists(history.next_entry)):
            return None
        version = history.versions.get((history.live or 0) if ref.version is None else ref.version)
        loaded = self._loaded.get(version.saved.file) if version else None
        if loaded:
            self._loaded.move_to_end(loaded.version.saved.file)
        return loaded

    async def get(self, text: str) -> Loaded:
        return self.ready(text) or (await self.fresh(parse_ref(text)))[1]

    async def fresh(self, ref: Ref) -> tuple[History, Loaded]:
        """The model that a ref means, after asking the store."""
        history = await self.history(ref)
        while True:
            try:
                return history, await self.load(history.find(ref.version))
            except DamagedError:  # A file is missing, too, if its version was deleted a moment ago.
                seen, history = history, await self.history(ref)
                if history.entries == seen.entries:
                    raise

    async def history(self, ref: Ref) -> History:
        history = await asyncio.to_thread(self._registry.existing, ref)
        self.publish(history)
        return history

    def publish(self, history: History) -> None:
        """Serve by this history from now on, unless a later one is known."""
        known = self._histories.get(history.key)
        if known is None or history.entries > known.entries:
            self._histories[history.key] = history
            self._followed.setdefault(history.key, history.live)
            for file in history.erased & self._loaded.keys():
                self._evict(file)

    async def load(self, version: Version) -> Loaded:
        file = version.saved.file
        if file in self._loaded:
            return self._loaded[file]
        if file not in self._loading:
            self._loading[file] = asyncio.ensure_future(self._load(version))
        return await asyncio.shield(self._loading[file])

    async def follow(self) -> None:
        """Keep the loaded models' histories fresh. A new live version is loaded before it is served."""
        threads = ThreadPoolExecutor(_POLL_THREADS, "oddsmith-poll")
        polls: dict[str, asyncio.Task[None]] = {}
        try:
            while True:
                await asyncio.sleep(_POLL_SECONDS)
                polls = {key: poll for key, poll in polls.items() if not poll.done()}
                wanted = {loaded.version.name.lower() for loaded in self._loaded.values()}
                for key in wanted - polls.keys():
                    polls[key] = asyncio.create_task(self._poll(key, threads))
        finally:
            for poll in polls.values():
                poll.cancel()
            threads.shutdown(wait=False, cancel_futures=True)

    async def _poll(self, key: str, threads: ThreadPoolExecutor) -> None:
        try:
            history = await asyncio.get_running_loop().run_in_executor(threads, self._registry.history, key)
            if history.live != self._followed.get(key) and history.live in history.versions:
                with contextlib.suppress(DamagedError):  # Requests will say so.
                    await self.load(history.find(None))
        except OddsmithError as error:
            if key not in self._unreachable:
                event(logging.WARNING, "registry_unreachable", model=key, code=error.code)
            self._unreachable.add(key)
            await asyncio.sleep(_POLL_SECONDS)
        else:
            self._unreachable.discard(key)
            self._followed[key] = history.live
            self.publish(history)

    async def _load(self, version: Version) -> Loaded:
        started = time.perf_counter()
        try:
            loaded = Loaded(version, await asyncio.to_thread(self._open, version))
        finally:
            del self._loading[version.saved.file]
        self._loaded[version.saved.file] = loaded
        self.held_bytes += _weight(version)
        while self.held_bytes > self._most_bytes and len(self._loaded) > 1:
            self._evict(next(iter(self._loaded)))
        milliseconds = round(1_000 * (time.perf_counter() - started), 1)
        event(logging.DEBUG, "model_loaded", model=version.name, version=version.number, ms=milliseconds)
        return loaded

    def _open(self, version: Version) -> Model:
        model = load_model(self._store, version)
        model.classifier.warm()
        return model

    def _evict(self, file: str) -> None:
        self.held_bytes -= _weight(self._loaded.pop(file).version)


def _weight(version: Version) -> int:
    """Loaded, arrays gain their search index, and lists of figures become objects."""
    return 2 * version.saved.size + 3 * min(version.saved.size, 200_000)
