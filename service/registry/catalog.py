"""A serving process's view of the registry: fresh histories, and a bounded cache of loaded models."""

import asyncio
import contextlib
import logging
import time
from typing import NamedTuple

from cachetools import LRUCache

from models.model import Model
from service.errors import DamagedError, UnavailableError
from service.monitoring.logs import event
from service.registry.entries import Version
from service.registry.following import Follower
from service.registry.history import History
from service.registry.model_files import load_model
from service.registry.refs import Ref, parse_ref
from service.registry.registry import Registry

_CHECK_SECONDS = 0.5
"""How long a request waits to hear from a remote store whether a loaded model is still the one to use."""
_OBJECT_GROWTH = 8
"""A figure takes 9 bytes in a file, and about this many times more as a Python object in a typed account."""
_MOST_LISTED_BYTES = 1_000_000
"""What is over this in a file is arrays, which load at their own size."""


class Loaded(NamedTuple):
    version: Version
    model: Model


class Catalog:
    """On a disk every request looks for a new entry. A remote store is followed, so that none waits for it."""

    def __init__(self, registry: Registry, most_bytes: int) -> None:
        self._registry, self._store = registry, registry.store
        self._histories: dict[str, History] = {}
        # A model larger than the cache is held alone.
        self._loaded: LRUCache[str, Loaded] = LRUCache(most_bytes, lambda loaded: min(_weight(loaded), most_bytes))
        self._loading: dict[str, asyncio.Future[Loaded]] = {}
        self._follower = Follower(registry, self._take_up)

    def ready(self, text: str) -> Loaded | None:
        """The model that a ref means now, if nothing has to be read."""
        ref = parse_ref(text)
        history = self._histories.get(ref.key)
        if history is None or not self._is_current(history):
            return None
        return self._held(history, ref)

    async def get(self, text: str) -> Loaded:
        if loaded := self.ready(text):
            return loaded
        ref = parse_ref(text)
        history = self._histories.get(ref.key)
        if history and not self._store.local and (loaded := self._held(history, ref)):
            try:  # The name has not been followed while the server was idle.
                await asyncio.wait_for(self.history(ref), _CHECK_SECONDS)
            except (TimeoutError, UnavailableError):
                self._follower.add(ref.key)
                return loaded
        return self.ready(text) or (await self.fresh(ref))[1]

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

    async def known(self, name: str, number: int) -> Version:
        """A version that has been served, unless it has been deleted since. A remote store is not asked."""
        ref = parse_ref(name)
        history = self._histories[ref.key]
        if self._store.local and not self._is_current(history):
            history = await self.history(ref)
        return history.find(number)

    def publish(self, history: History) -> None:
        """Serve by this history from now on, unless a later one is known."""
        self._follower.add(history.key)
        known = self._histories.get(history.key)
        if known is None or history.entries > known.entries:
            self._histories[history.key] = history
            for file in history.erased.intersection(self._loaded):
                del self._loaded[file]

    async def load(self, version: Version) -> Loaded:
        file = version.saved.file
        if loaded := self._loaded.get(file):
            return loaded
        if file not in self._loading:
            self._loading[file] = asyncio.ensure_future(self._load(version))
        return await asyncio.shield(self._loading[file])

    async def follow(self) -> None:
        """Keep up with a remote store, for as long as this process serves."""
        await self._follower.run()

    def _is_current(self, history: History) -> bool:
        if self._store.local:
            return not self._store.exists(history.next_entry)
        return self._follower.vouches_for(history.key)

    def _held(self, history: History, ref: Ref) -> Loaded | None:
        version = history.get(ref.version)
        try:
            return self._loaded[version.saved.file] if version else None
        except KeyError:
            return None

    async def _take_up(self, history: History) -> None:
        """Follow a change that another replica made. A new live version is loaded before it takes over."""
        known = self._histories.get(history.key)
        old, new = known and known.get(None), history.get(None)
        if old and new and old.saved.file in self._loaded and old.number != new.number:
            with contextlib.suppress(DamagedError):  # Requests will say so.
                await self.load(new)
        self.publish(history)

    async def _load(self, version: Version) -> Loaded:
        started = time.perf_counter()
        try:
            loaded = Loaded(version, await asyncio.to_thread(self._open, version))
        finally:
            del self._loading[version.saved.file]
        self._loaded[version.saved.file] = loaded
        milliseconds = round(1_000 * (time.perf_counter() - started), 1)
        event(logging.DEBUG, "model_loaded", model=version.name, version=version.number, ms=milliseconds)
        return loaded

    def _open(self, version: Version) -> Model:
        model = load_model(self._store, version)
        model.classifier.warm()
        return model


def _weight(loaded: Loaded) -> int:
    """The classifier with its search index, and the rest of the file, whose lists of figures become objects."""
    size = loaded.version.saved.size
    return loaded.model.classifier.nbytes + size + _OBJECT_GROWTH * min(size, _MOST_LISTED_BYTES)
