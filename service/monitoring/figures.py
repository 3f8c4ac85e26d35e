"""The series that Prometheus is given, as plain numbers that can be added up over workers."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString


class Family(NamedTuple):
    name: str
    description: str
    labels: tuple[str, ...]
    buckets: tuple[float, ...] = ()
    """A histogram's upper limits."""


REQUESTS = Family("oddsmith_requests", "Requests answered.", ("route", "status"))
LATENCY = Family(
    "oddsmith_request_seconds", "Time to answer.", ("route",), (0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
)
SHORT_CUTS = Family("oddsmith_short_cut_requests", "Scoring requests answered by the short cut.", ())
ROWS = Family("oddsmith_rows", "Rows scored.", ("model", "version"))
INVALID = Family("oddsmith_invalid_rows", "Rows with a faulty cell.", ("model", "version"))
PREDICTED = Family("oddsmith_predictions", "Rows by predicted class.", ("model", "version", "class"))
FITS = Family("oddsmith_fits", "Fits ended.", ("state",))
FIT_TIME = Family("oddsmith_fit_seconds", "Time to fit.", (), (0.1, 0.5, 2.5, 10, 60, 300, 1_800))
_SUMMED = (REQUESTS, LATENCY, SHORT_CUTS, ROWS, INVALID, PREDICTED, FITS, FIT_TIME)

FEATURE_PSI = Family("oddsmith_feature_psi", "A feature's PSI over the last day.", ("model", "version", "feature"))
SCORE_PSI = Family("oddsmith_score_psi", "The score's PSI over the last day.", ("model", "version"))
DRIFTED = Family("oddsmith_drifted_features", "Features that have drifted over the last day.", ("model", "version"))
_GAUGES = (FEATURE_PSI, SCORE_PSI, DRIFTED)


class Series(NamedTuple):
    family: str
    labels: tuple[str, ...]
    values: list[float]
    """A counter has one. A histogram has the count in each bucket and over the last, and then the sum.

    A gauge has the time until which it holds, and then its value.
    """


def exposition(series: Iterable[Series]) -> bytes:
    """Prometheus' text format. Series with the same family and labels are added up, or for a gauge the latest wins."""
    totals: dict[str, dict[tuple[str, ...], list[float]]] = defaultdict(dict)
    for family, labels, values in series:
        earlier = totals[family].get(labels, ())
        if any(family == gauge.name for gauge in _GAUGES):
            totals[family][labels] = max(list(earlier), values)
        else:
            totals[family][labels] = [sum(pair) for pair in itertools.zip_longest(earlier, values, fillvalue=0.0)]

    class Totals:
        def collect(self) -> Iterator[Metric]:
            return (_metric(family, totals[family.name]) for family in (*_SUMMED, *_GAUGES))

    return generate_latest(Totals())


def _metric(family: Family, totals: dict[tuple[str, ...], list[float]]) -> Metric:
    if family.buckets:
        histogram = HistogramMetricFamily(family.name, family.description, labels=family.labels)
        limits = [*map(floatToGoString, family.buckets), "+Inf"]
        for labels, (*counts, total) in totals.items():
            histogram.add_metric(labels, list(zip(limits, itertools.accumulate(counts), strict=True)), total)
        return histogram
    if family in _GAUGES:
        gauge = GaugeMetricFamily(family.name, family.description, labels=family.labels)
        for labels, (until, value) in totals.items():
            if time.time() < until:
                gauge.add_metric(labels, value)
        return gauge
    counter = CounterMetricFamily(family.name, family.description, labels=family.labels)
    for labels, (value,) in totals.items():
        counter.add_metric(labels, value)
    return counter
