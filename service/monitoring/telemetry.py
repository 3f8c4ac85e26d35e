"""Counting requests, rows and fits for Prometheus. All counting is on the event loop, so it needs no locks."""

import asyncio
from bisect import bisect_left
from collections import Counter
from pathlib import Path

from models.tables.cells import spelling
from service.monitoring import figures
from service.monitoring.figures import Family, Series
from service.monitoring.snapshots import Snapshots
from service.monitoring.tally import Scorer, Tally

OTHER = "(other)"
SHARE_SECONDS = 0.2
"""How often a worker tells the others its figures."""

# Bounds on label values, as each makes series that Prometheus must keep.
_MOST_MODELS = 100
_MOST_VERSIONS = 1_000
_MOST_CLASSES = 20
LONGEST_LABEL = 64

_LATENCIES = figures.LATENCY.buckets


class Telemetry:
    """`shared` is the folder of a server with several workers. Any of them then reports the sum."""

    def __init__(self, shared: Path | None = None) -> None:
        self._snapshots = None if shared is None else Snapshots(shared)
        self._latencies: dict[tuple[str, int], list[float]] = {}
        self._fit_times = _histogram(figures.FIT_TIME)
        self._short_cuts = 0
        self._counters: Counter[tuple[str, tuple[str, ...]]] = Counter()
        self.gauges: dict[Scorer, list[Series]] = {}
        self._models: set[str] = set()
        self._versions: set[Scorer] = set()

    def request(self, route: str, status: int, seconds: float, count: int = 1) -> None:
        """Count so many requests that each took so long."""
        histogram = self._latencies.get((route, status))
        if histogram is None:
            histogram = self._latencies[route, status] = _histogram(figures.LATENCY)
        histogram[bisect_left(_LATENCIES, seconds)] += count
        histogram[-1] += seconds * count

    def short_cut(self, count: int) -> None:
        self._short_cuts += count

    def scored(self, tally: Tally) -> None:
        labels, predicted = self._labels(tally.scorer), tally.predicted.tolist()
        self._add(figures.ROWS, labels, sum(predicted))
        self._add(figures.INVALID, labels, tally.invalid)
        named = 0 if OTHER in labels else _MOST_CLASSES
        for label, count in zip(tally.classes[:named], predicted, strict=False):
            self._add(figures.PREDICTED, (*labels, spelling(label)[:LONGEST_LABEL]), count)
        if predicted[named:]:
            self._add(figures.PREDICTED, (*labels, OTHER), sum(predicted[named:]))

    def fit(self, state: str, seconds: float) -> None:
        self._add(figures.FITS, (state,), 1)
        self._fit_times[bisect_left(figures.FIT_TIME.buckets, seconds)] += 1
        self._fit_times[-1] += seconds

    async def share(self) -> None:
        """Keep the other workers told, for as long as this one serves."""
        while self._snapshots:
            await asyncio.to_thread(self._snapshots.publish, self._series())
            await asyncio.sleep(SHARE_SECONDS)

    async def render(self) -> bytes:
        """All workers' sums in Prometheus' format."""
        if self._snapshots is None:
            series = self._series()
        else:
            await asyncio.sleep(2 * SHARE_SECONDS)  # So that they hold every request answered before this one.
            series = await asyncio.to_thread(self._snapshots.gather)
        return await asyncio.to_thread(figures.exposition, series)

    def _add(self, family: Family, labels: tuple[str, ...], count: int) -> None:
        self._counters[family.name, labels] += count

    def _labels(self, scorer: Scorer) -> tuple[str, str]:
        if len(self._models) < _MOST_MODELS:
            self._models.add(scorer.model)
        if scorer.model not in self._models:
            return OTHER, OTHER
        if len(self._versions) < _MOST_VERSIONS:
            self._versions.add(scorer)
        return scorer.model, str(scorer.version) if scorer in self._versions else OTHER

    def _series(self) -> list[Series]:
        series = [Series(family, labels, [count]) for (family, labels), count in self._counters.items()]
        for (route, status), histogram in self._latencies.items():
            series.append(Series(figures.REQUESTS.name, (route, str(status)), [sum(histogram[:-1])]))
            series.append(Series(figures.LATENCY.name, (route,), histogram.copy()))
        series.append(Series(figures.SHORT_CUTS.name, (), [self._short_cuts]))
        series.append(Series(figures.FIT_TIME.name, (), self._fit_times.copy()))
        return series + [gauge for gauges in self.gauges.values() for gauge in gauges]


def _histogram(family: Family) -> list[float]:
    """A count for each bucket and for what is over the last, and then the sum."""
    return [0.0] * (len(family.buckets) + 2)
