"""A serving process's part in watching for drift: it writes its own counts to the store, and reads everyone's."""

import asyncio
import logging
import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import numpy as np

from models.arrays import Ints
from models.errors import quote
from models.evaluation.bins import Bins
from models.insight.shifts import Verdict, compare, judge
from service.errors import ConflictError, NotFoundError, explained
from service.monitoring import figures
from service.monitoring.figures import Series
from service.monitoring.logs import event, timestamp
from service.monitoring.tally import Scorer
from service.monitoring.telemetry import LONGEST_LABEL, Telemetry
from service.registry.catalog import Catalog, Loaded
from service.registry.store import Store
from service.registry.traffic_files import LATE_HOURS, VERDICT_HOURS, TrafficFiles, this_hour
from service.schemas.drift import DriftAnswer

_WRITE_SECONDS = 5
"""How often counts are written: the most that a crash loses, and that another worker's answer lags."""
_JUDGE_SECONDS = 20
"""How often a version in use is judged anew, for Prometheus and the list of models."""
_MOST_GAUGED_VERSIONS = 100
_MOST_GAUGED_FEATURES = 100
"""Prometheus gets this many of a model's features, those with the largest PSI."""


def bins_of(loaded: Loaded) -> Bins:
    version, model = loaded
    if model.bins is None:
        ref = quote(f"{version.name}@{version.number}")
        detail = f"{ref} was stored without the counts of its training rows, so drift cannot be measured."
        raise ConflictError("no_baseline", f"{detail} Train it again.")
    return model.bins


def drift_answer(loaded: Loaded, counts: Ints, since: str | None = None) -> DriftAnswer:
    drift = compare(loaded.model, bins_of(loaded), counts)
    return DriftAnswer(model=loaded.version.name, version=loaded.version.number, since=since, **dict(drift))


@dataclass
class _Watched:
    """A version that this process has scored with."""

    counts: dict[int, Ints] = field(default_factory=dict)
    """This process's, by hour."""
    unwritten: set[int] = field(default_factory=set)
    last_hour: int = 0
    """When it last scored."""
    files: TrafficFiles | None = None
    judged_at: float = -np.inf
    is_judged: bool = True
    """Whether all that is written has been judged."""


class DriftWatch:
    def __init__(self, catalog: Catalog, store: Store, telemetry: Telemetry) -> None:
        self._catalog, self._store, self._gauges = catalog, store, telemetry.gauges
        self._worker = uuid.uuid4().hex[:12]
        self._watched: dict[Scorer, _Watched] = {}
        self._writing = asyncio.Lock()

    def add(self, scorer: Scorer, counts: Ints) -> None:
        watched = self._watched.get(scorer) or self._watched.setdefault(scorer, _Watched())
        hour = watched.last_hour = this_hour()
        watched.counts[hour] = watched.counts.get(hour, 0) + counts  # A new array: a thread may be writing the old.
        watched.unwritten.add(hour)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_WRITE_SECONDS)
            await self.write()
            await self._for_each(self._judge)

    async def answer(self, loaded: Loaded, hours: int) -> DriftAnswer:
        first_hour, empty = this_hour() - hours, bins_of(loaded).empty()
        counts = await asyncio.to_thread(TrafficFiles.of(self._store, loaded.version).add_up, first_hour, empty)
        return await asyncio.to_thread(drift_answer, loaded, counts, timestamp(3_600 * first_hour))

    async def write(self) -> None:
        """Counts that cannot be written now are kept for the next time, for a few hours."""
        async with self._writing:
            await self._for_each(self._write)

    async def _write(self, scorer: Scorer, watched: _Watched) -> None:
        for hour in [hour for hour in watched.counts if hour < this_hour() - LATE_HOURS]:
            del watched.counts[hour]
            watched.unwritten.discard(hour)
        for hour in sorted(watched.unwritten):
            version = await self._catalog.known(scorer.model, scorer.version)
            watched.files = watched.files or TrafficFiles.of(self._store, version)
            counts = watched.counts[hour]
            await asyncio.to_thread(watched.files.write, self._worker, hour, counts)
            watched.is_judged = False
            if watched.counts[hour] is counts:
                watched.unwritten.discard(hour)

    async def _judge(self, scorer: Scorer, watched: _Watched) -> None:
        version = await self._catalog.known(scorer.model, scorer.version)
        if watched.last_hour < this_hour() - VERDICT_HOURS:
            self._forget(scorer)
        elif watched.files and not watched.is_judged and time.monotonic() > watched.judged_at + _JUDGE_SECONDS:
            watched.judged_at, watched.is_judged = time.monotonic(), True
            loaded = await self._catalog.load(version)
            verdict = await asyncio.to_thread(_judge_and_record, loaded, watched.files)
            if scorer in self._gauges or len(self._gauges) < _MOST_GAUGED_VERSIONS:
                self._gauges[scorer] = _gauges(loaded, verdict)

    async def _for_each(self, step: Callable[[Scorer, _Watched], Awaitable[None]]) -> None:
        for scorer, watched in list(self._watched.items()):
            try:
                await step(scorer, watched)
            except NotFoundError:  # The version has been deleted.
                self._forget(scorer)
            except Exception as error:
                event(logging.WARNING, "drift_not_recorded", model=scorer.model, code=explained(error).code)

    def _forget(self, scorer: Scorer) -> None:
        self._watched.pop(scorer, None)
        self._gauges.pop(scorer, None)


def _judge_and_record(loaded: Loaded, files: TrafficFiles) -> Verdict:
    bins = bins_of(loaded)
    verdict = judge(bins, files.add_up(this_hour() - VERDICT_HOURS, bins.empty()))
    files.write_verdict(verdict.worst_first(loaded.model.encoding.names))
    return verdict


def _gauges(loaded: Loaded, verdict: Verdict) -> list[Series]:
    labels = loaded.version.name, str(loaded.version.number)
    names, psi = loaded.model.encoding.names, verdict.psi.tolist()
    until = time.time() + 3_600 * VERDICT_HOURS
    largest = np.argsort(-verdict.psi[:-1])[:_MOST_GAUGED_FEATURES]
    by_label = {names[index][:LONGEST_LABEL]: psi[index] for index in reversed(largest)}
    gauges = [
        *(Series(figures.FEATURE_PSI.name, (*labels, name), [until, value]) for name, value in by_label.items()),
        Series(figures.DRIFTED.name, labels, [until, float(verdict.drifted[:-1].sum())]),
    ]
    if not np.isnan(psi[-1]):
        gauges.append(Series(figures.SCORE_PSI.name, labels, [until, psi[-1]]))
    return gauges
