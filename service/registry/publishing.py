"""Making saved models into versions, and showing versions as the API does."""

import asyncio
import hashlib
import logging
from dataclasses import dataclass

from models.account.notes import Note
from models.arrays import Json
from models.tables.cells import Label
from service.monitoring.logs import event
from service.registry.catalog import Catalog
from service.registry.history import History, Saved, Version
from service.registry.refs import Ref
from service.registry.registry import Registry, goes_live


@dataclass(frozen=True)
class Draft:
    """A model whose file is saved, but which is not yet a version."""

    name: str
    promote: bool | None
    saved: Saved
    description: Json


class Publisher:
    """Each change is served by this process before it is acknowledged."""

    def __init__(self, registry: Registry, catalog: Catalog) -> None:
        self._registry, self._catalog = registry, catalog

    async def refuse_conflict(
        self, name: str, classes: list[Label], positive: Label | None, promote: bool | None
    ) -> None:
        """Say before a fit what the commit would say after it."""
        goes_live(await asyncio.to_thread(self._registry.history, name.lower()), classes, positive, promote)

    async def commit(self, draft: Draft, request_key: str | None = None) -> Json:
        key = request_key and hashlib.sha256(request_key.encode()).hexdigest()
        history, version = await asyncio.to_thread(self._registry.add, draft.name, draft.saved, draft.promote, key)
        self._changed("added", history, version.number)
        return describe(history, version, draft.description)

    async def promote(self, ref: Ref, number: int) -> Json:
        """The version is loaded first: a damaged one never goes live."""
        _, (version, model) = await self._catalog.fresh(ref._replace(version=number))
        history = await asyncio.to_thread(self._registry.promote, ref, number)
        self._changed("promoted", history, number)
        return describe(history, version, model.describe())

    async def delete(self, ref: Ref, everything: bool) -> None:
        self._changed("deleted", await asyncio.to_thread(self._registry.delete, ref, everything), ref.version)

    def _changed(self, how: str, history: History, number: int | None) -> None:
        self._catalog.publish(history)
        event(logging.INFO, how, model=history.key, version=number, live=history.live)


def identify(history: History, version: Version) -> Json:
    live = version.number == history.live
    return {"name": version.name, "version": version.number, "live": live, "created": version.created}


def describe(history: History, version: Version, description: Json) -> Json:
    """The whole model object."""
    model = identify(history, version) | description
    if version.held_back and not model["live"]:
        message = (
            "A rollback held when this version was stored, so it did not go live."
            f' To promote it, PUT {{"version": {version.number}}} to /models/{version.name}/live.'
        )
        model["notes"] = [*model["notes"], Note(code="not_promoted", message=message).plain()]
    return model


def headline(history: History, version: Version) -> Json:
    """A version's line in a list."""
    saved = version.saved
    return identify(history, version) | {
        "algorithm": saved.algorithm,
        "rows": saved.rows,
        "metrics": saved.metrics,
    }


def list_models(registry: Registry) -> list[Json]:
    """Each name's live version; or its last, should damage have left it without one."""
    return [
        headline(history, history.versions.get(history.live or 0) or history.versions[max(history.versions)])
        | {"versions": len(history.versions)}
        for history in registry.histories()
    ]
