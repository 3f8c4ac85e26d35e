"""The rows that this process scores, counted a batch at a time for Prometheus and for drift."""

import asyncio
import contextlib
import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from models.arrays import Floats
from models.evaluation.confusion import decide
from models.insight.shifts import count_rows, results
from models.reading import Reading
from service.errors import explained
from service.monitoring.logs import event
from service.monitoring.tally import Scorer, Tally
from service.monitoring.telemetry import SHARE_SECONDS, Telemetry
from service.registry.catalog import Catalog, Loaded
from service.registry.drift_watch import DriftWatch
from service.registry.store import Store
from service.schemas.drift import DriftAnswer

# Rows wait to be counted until there are this many batches or cells. That bounds their memory and the pause.
_WAITING_BATCHES = 512
_WAITING_CELLS = 100_000
_CLOSING_SECONDS = 3


def tally_of(loaded: Loaded, reading: Reading, probabilities: Floats, threshold: float | None, *, drift: bool) -> Tally:
    """What one batch adds to the figures."""
    return _tally(loaded, [reading], [probabilities], threshold, drift)


def refusal_tally(loaded: Loaded, invalid_rows: int) -> Tally:
    """What a request adds that was refused for its faulty rows."""
    classes = loaded.model.classes
    return Tally(_scorer(loaded), classes, np.zeros(len(classes), np.int64), invalid_rows)


def _scorer(loaded: Loaded) -> Scorer:
    return Scorer(loaded.version.name, loaded.version.number)


def _tally(
    loaded: Loaded, readings: Sequence[Reading], scores: Sequence[Floats], threshold: float | None, drift: bool
) -> Tally:
    model = loaded.model
    probabilities = np.concatenate(list(map(results, readings, scores)), axis=1)
    predicted = np.bincount(decide(probabilities, model.positive, threshold), minlength=len(model.classes))
    invalid = sum([reading.faulty_rows for reading in readings])
    counts = count_rows(model, model.bins, readings, probabilities) if drift and model.bins else None
    return Tally(_scorer(loaded), model.classes, predicted, invalid, counts)


class Traffic:
    """Nothing that goes wrong in counting reaches the request that was scored."""

    def __init__(self, catalog: Catalog, store: Store, telemetry: Telemetry, *, drift: bool) -> None:
        self._telemetry, self._is_watching = telemetry, drift
        self._watch = DriftWatch(catalog, store, telemetry)
        self._waiting: list[tuple[Loaded, Reading, Floats, float | None]] = []
        self._waiting_cells = 0
        self._timer: asyncio.TimerHandle | None = None

    def note(self, loaded: Loaded, reading: Reading, probabilities: Floats, threshold: float | None) -> None:
        """Have a batch counted soon. Its arrays must not be changed afterwards."""
        self._waiting.append((loaded, reading, probabilities, threshold))
        self._waiting_cells += reading.frame.rows * loaded.model.row_cells
        if self._waiting_cells >= _WAITING_CELLS or len(self._waiting) >= _WAITING_BATCHES:
            self.count_waiting()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(SHARE_SECONDS / 2, self._on_timer)

    def add(self, tally: Tally) -> None:
        self._telemetry.scored(tally)
        if tally.counts is not None:
            self._watch.add(tally.scorer, tally.counts)

    async def drift(self, loaded: Loaded, hours: int = 24) -> DriftAnswer:
        """How the rows that a version has scored lately, on any worker, differ from its training rows."""
        await self.flush()
        return await self._watch.answer(loaded, hours)

    async def run(self) -> None:
        if self._is_watching:
            await self._watch.run()

    async def flush(self) -> None:
        """Write all counts to the store now."""
        self.count_waiting()
        await self._watch.write()

    async def close(self) -> None:
        """A last flush, which a silent store must not hold up."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.flush(), _CLOSING_SECONDS)

    def _on_timer(self) -> None:
        self._timer = None
        self.count_waiting()

    def count_waiting(self) -> None:
        waiting, self._waiting, self._waiting_cells = self._waiting, [], 0
        alike: dict[tuple[int, float | None], list[tuple[Loaded, Reading, Floats, float | None]]] = defaultdict(list)
        for batch in waiting:
            alike[id(batch[0]), batch[3]].append(batch)
        for batches in alike.values():
            versions, readings, scores, thresholds = zip(*batches, strict=True)
            try:
                self.add(_tally(versions[0], readings, scores, thresholds[0], self._is_watching))
            except Exception as error:
                event(logging.WARNING, "rows_not_counted", model=versions[0].version.name, code=explained(error).code)
