"""Making saved models into versions."""

import asyncio
import hashlib
import logging
import time
from dataclasses import dataclass

from models.account.account import Description
from service.errors import UnavailableError
from service.monitoring.logs import event
from service.registry.catalog import Catalog
from service.registry.entries import Saved, Version
from service.registry.going_live import hold_notes
from service.registry.history import History
from service.registry.listing import model_answer
from service.registry.refs import Ref
from service.registry.registry import Registry
from service.schemas.models import ModelAnswer

_COMMIT_SECONDS = 15
"""A fit may have taken an hour, so its commit outlasts a short outage of the store."""
_PAUSE_SECONDS = 0.5


@dataclass(frozen=True)
class Draft:
    """A model whose file is saved, but which is not yet a version."""

    name: str
    promote: bool | None
    saved: Saved
    description: Description


class Publisher:
    """Each change is served by this process before it is acknowledged."""

    def __init__(self, registry: Registry, catalog: Catalog) -> None:
        self._registry, self._catalog = registry, catalog

    async def commit(self, draft: Draft, request_key: str | None = None) -> ModelAnswer:
        history, version = await self._add(draft, request_key and hashlib.sha256(request_key.encode()).hexdigest())
        self._changed("added", history, version.number)
        return model_answer(history, version, draft.description)

    async def promote(self, ref: Ref, number: int) -> ModelAnswer:
        """The version is loaded first: a damaged one never goes live."""
        _, (version, model) = await self._catalog.fresh(ref._replace(version=number))
        history = await asyncio.to_thread(self._registry.promote, ref, number)
        self._changed("promoted", history, number)
        return model_answer(history, version, model.description)

    async def delete(self, ref: Ref, everything: bool) -> None:
        self._changed("deleted", await asyncio.to_thread(self._registry.delete, ref, everything), ref.version)

    async def as_it_stands(self, answer: ModelAnswer) -> ModelAnswer | None:
        """An answer that was given earlier, brought up to date; None if its version has been deleted."""
        history = await asyncio.to_thread(self._registry.history, answer.name.lower())
        version = history.get(answer.version)
        if version is None:
            return None
        is_live = version.number == history.live
        notes = [note for note in answer.notes if note.code != "not_promoted"] + hold_notes(version, is_live)
        return answer.model_copy(update={"live": is_live, "notes": notes})

    async def _add(self, draft: Draft, request_key: str | None) -> tuple[History, Version]:
        """Adding a file again is safe: it finds the version that an earlier try made."""
        deadline = time.monotonic() + _COMMIT_SECONDS
        while True:
            try:
                return await asyncio.to_thread(self._registry.add, draft.name, draft.saved, draft.promote, request_key)
            except UnavailableError as error:
                if error.code != "store_unavailable" or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_PAUSE_SECONDS)

    def _changed(self, how: str, history: History, number: int | None) -> None:
        self._catalog.publish(history)
        event(logging.INFO, how, model=history.key, version=number, live=history.live)
