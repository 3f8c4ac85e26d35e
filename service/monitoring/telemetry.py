"""Prometheus figures. With several workers each writes to a shared folder, and any of them reports the sum."""

import os
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

from models.tables.cells import Label, spelling

OTHER = "(other)"
_MOST_MODELS = 100
_MOST_CLASSES = 20
_LATENCIES = (0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_FIT_TIMES = (0.1, 0.5, 2.5, 10, 60, 300, 1_800)


@dataclass(slots=True)
class Tally:
    """What one call scored."""

    model: str
    version: int
    classes: list[Label]
    predicted: list[int]
    invalid: int


class Telemetry:
    """Label values are routes, statuses, and a bounded number of the models and classes that exist."""

    def __init__(self) -> None:
        own = self._registry = CollectorRegistry()
        self._requests = Counter("oddsmith_requests", "Requests answered.", ["route", "status"], registry=own)
        self._latency = Histogram(
            "oddsmith_request_seconds", "Time to answer.", ["route"], buckets=_LATENCIES, registry=own
        )
        self._rows = Counter("oddsmith_rows", "Rows scored.", ["model"], registry=own)
        self._invalid = Counter("oddsmith_invalid_rows", "Rows with a faulty cell.", ["model"], registry=own)
        self._predicted = Counter("oddsmith_predictions", "Rows by predicted class.", ["model", "class"], registry=own)
        self._fits = Counter("oddsmith_fits", "Fits ended.", ["state"], registry=own)
        self._fit_time = Histogram("oddsmith_fit_seconds", "Time to fit.", buckets=_FIT_TIMES, registry=own)
        self._by_route: dict[tuple[str, int], tuple[Any, Any]] = {}
        self._by_version: dict[tuple[str, int], tuple[Any, list[Any]]] = {}
        self._classes: dict[str, set[str]] = {}

    def request(self, route: str, status: int, seconds: float) -> None:
        series = self._by_route.get((route, status))
        if series is None:
            series = self._requests.labels(route, status), self._latency.labels(route)
            self._by_route[route, status] = series
        series[0].inc()
        series[1].observe(seconds)

    def scored(self, tally: Tally) -> None:
        rows, predicted = self._by_version.get((tally.model, tally.version)) or self._series(tally)
        rows.inc(sum(tally.predicted))
        for counter, count in zip(predicted, tally.predicted, strict=True):
            if count:
                counter.inc(count)
        if tally.invalid:
            self._invalid.labels(self._model_label(tally.model)).inc(tally.invalid)

    def fit(self, state: str, seconds: float) -> None:
        self._fits.labels(state).inc()
        self._fit_time.observe(seconds)

    def render(self) -> bytes:
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        everyone = CollectorRegistry()
        multiprocess.MultiProcessCollector(everyone)  # type: ignore[no-untyped-call]
        return generate_latest(everyone)

    def _model_label(self, model: str) -> str:
        return model if model in self._classes or len(self._classes) < _MOST_MODELS else OTHER

    def _series(self, tally: Tally) -> tuple[Any, list[Any]]:
        model = self._model_label(tally.model)
        known = self._classes.setdefault(model, set())
        names = [spelling(label)[:64] for label in tally.classes]
        if model != OTHER:
            known.update([name for name in names if name not in known][: _MOST_CLASSES - len(known)])
        self._invalid.labels(model)
        if len(self._by_version) >= 10 * _MOST_MODELS:
            self._by_version.clear()
        counters = [self._predicted.labels(model, name if name in known else OTHER) for name in names]
        return self._by_version.setdefault((tally.model, tally.version), (self._rows.labels(model), counters))
