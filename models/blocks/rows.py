"""A selection of labelled training rows."""

import functools
from dataclasses import dataclass, field, replace

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.blocks.sources import Source
from models.features.extent import Extent
from models.features.feature import GAP, Feature, Frame
from models.features.types import Levels
from models.tables.cells import Label
from models.validation.folds import Plan


@dataclass(frozen=True)
class Rows:
    """Rows of a source. Those left out have the label GAP, so selecting copies no features."""

    source: Source
    classes: list[Label]
    labels: Ints
    weights: Floats | None = None
    plan: Plan = field(default_factory=Plan)
    extents: dict[int, Extent] = field(default_factory=dict)
    """By feature, filled in as they are measured."""

    @property
    def features(self) -> list[Feature]:
        return self.source.features

    @functools.cached_property
    def used(self) -> Bools:
        return self.labels > GAP

    @functools.cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.used))

    @functools.cached_property
    def used_weights(self) -> Floats | None:
        return None if self.weights is None else self.select(self.weights)

    @functools.cached_property
    def class_weights(self) -> Floats:
        """The rows of each class, with their copies."""
        return np.bincount(self.select(self.labels), self.used_weights, len(self.classes)).astype(np.float64)

    def select(self, values: np.ndarray) -> np.ndarray:
        """Of one value for each row of the source, those of these rows."""
        return values if self.count == len(values) else values.take(self._numbers)

    @functools.cached_property
    def _numbers(self) -> Ints:
        return np.flatnonzero(self.used)

    def only(self, rows: Ints) -> "Rows":
        labels = np.full_like(self.labels, GAP)
        labels[rows] = self.labels[rows]
        return replace(self, labels=labels, extents={})

    def without(self, rows: Ints) -> "Rows":
        labels = self.labels.copy()
        labels[rows] = GAP
        return replace(self, labels=labels, extents={})

    def with_present_classes(self) -> tuple["Rows", Ints]:
        """These rows under only the classes that they hold, and those classes' former positions."""
        present = np.flatnonzero(self.class_weights)
        if len(present) == len(self.classes):
            return self, present
        left = Levels(self.classes, self.labels, []).within(self.used)
        return replace(self, classes=left.labels, labels=left.codes), present

    def sample(self, size: int) -> "Rows":
        """About `size` random rows, as many of each class as it can give, weighted to stand for all."""
        if self.count <= size:
            return self
        counts = (self if self.weights is None else replace(self, weights=None)).class_weights
        rates = np.minimum(1, size / len(counts) / np.maximum(counts, 1))
        random, total = np.random.default_rng(0), len(self.labels)
        near = np.sort(random.choice(total, round(total * rates.max()), replace=False, shuffle=False))
        rows = near[(random.random(len(near)) * rates.max() < rates[self.labels[near]]) & self.used[near]]
        weights = np.zeros(len(self.labels))
        weights[rows] = (1 if self.weights is None else self.weights[rows]) / rates[self.labels[rows]]
        return replace(self.only(rows), weights=weights)


def stack(frames: list[Frame]) -> Frame:
    """Blocks of rows as one."""
    numbers = np.hstack([np.reshape(frame.numbers, (len(frame.numbers), frame.rows)) for frame in frames])
    codes = np.hstack([np.reshape(frame.codes, (len(frame.codes), frame.rows)) for frame in frames])
    return Frame(numbers, codes, sum(frame.rows for frame in frames), any(frame.gaps for frame in frames))
