"""A selection of labelled training rows."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.blocks.outcomes import Outcomes
from models.blocks.sources import Pass, Source
from models.counting import weigh_codes
from models.features.extent import Extent, measure
from models.features.feature import GAP, Feature, Frame
from models.features.levels import Levels
from models.tables.cells import Label

_BLOCK_ROWS = 2_500  # Fetching scattered rows waits on memory, so even a few thousand are worth a second thread.


@dataclass(frozen=True)
class Fold:
    """The rows that are held out together."""

    rows: Ints
    """Their numbers in the source, rising."""
    counts: Floats | None = None
    """If rows have counts, the part of each that is held out."""

    @property
    def size(self) -> float:
        return len(self.rows) if self.counts is None else float(self.counts.sum())


class Sample(NamedTuple):
    """Rows in memory."""

    frame: Frame
    outcomes: Outcomes


class Splitter(Protocol):
    def tuning_split(self, outcomes: Outcomes) -> list[Fold]:
        """Folds of the rows in use, for choosing among settings; none if they are too few."""


@dataclass(frozen=True)
class Rows:
    """Rows of a source. Those left out have the label GAP, so selecting copies no features."""

    source: Source
    classes: list[Label]
    outcomes: Outcomes
    splitter: Splitter | None = None
    extents: dict[int, Extent] = field(default_factory=dict)
    """By feature, filled in as they are measured."""
    counted_levels: dict[int, Floats] = field(default_factory=dict)
    """The same for categories."""
    pulse: Callable[[], None] = lambda: None
    """Called on each pass over the rows, so that a long fit can show progress."""

    @property
    def labels(self) -> Ints:
        return self.outcomes.labels

    @property
    def weights(self) -> Floats | None:
        return self.outcomes.weights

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

    @property
    def used_counts(self) -> Floats | None:
        """`used_weights`, unless they are sampling weights."""
        return None if self.outcomes.sampled else self.used_weights

    @functools.cached_property
    def class_weights(self) -> Floats:
        """The rows of each class, with their copies."""
        return weigh_codes(self.select(self.labels), len(self.classes), self.used_weights)

    @property
    def null_loss(self) -> float:
        """The negative log-likelihood of giving every row the classes' shares."""
        return float(-self.class_weights @ np.log(self.class_weights / self.class_weights.sum()))

    def select(self, values: np.ndarray) -> np.ndarray:
        """Of one value for each row of the source, those of these rows."""
        return values if self.count == len(values) else values.take(self._numbers)

    @functools.cached_property
    def _numbers(self) -> Ints:
        return np.flatnonzero(self.used)

    def values(self, feature: int) -> Floats | Ints:
        return self.select(self.source.column(feature))

    def extent(self, feature: int) -> Extent:
        if feature not in self.extents:
            self.extents[feature] = measure(self.select(self.source.column(feature)), self.used_weights)
        return self.extents[feature]

    def level_counts(self, feature: int) -> Floats:
        if feature not in self.counted_levels:
            codes, levels = self.select(self.source.column(feature)), len(self.features[feature].levels or ())
            self.counted_levels[feature] = weigh_codes(codes, levels, self.used_weights)
        return self.counted_levels[feature]

    def tuning_folds(self) -> list[Fold]:
        return self.splitter.tuning_split(self.outcomes) if self.splitter else []

    def _with(self, outcomes: Outcomes) -> "Rows":
        return replace(self, outcomes=outcomes, extents={}, counted_levels={})

    def of(self, source: Source) -> "Rows":
        """The same rows from a source that has the same numbers, but may have other levels."""
        if source is self.source:
            return self
        return replace(self, source=source, counted_levels={})

    def where(self, kept: Bools) -> "Rows":
        """These rows, less those of the source for which `kept` is false."""
        return self._with(replace(self.outcomes, labels=np.where(kept, self.labels, GAP)))

    def only(self, fold: Fold) -> "Rows":
        labels, weights = np.full_like(self.labels, GAP), self.weights
        labels[fold.rows] = self.labels[fold.rows]
        if fold.counts is not None:
            weights = np.zeros(len(labels))
            weights[fold.rows] = fold.counts
        return self._with(replace(self.outcomes, labels=labels, weights=weights))

    def without(self, fold: Fold) -> "Rows":
        labels, weights, emptied = self.labels.copy(), self.weights, fold.rows
        if weights is not None and fold.counts is not None:
            weights = weights.copy()
            weights[fold.rows] -= fold.counts
            emptied = fold.rows[weights[fold.rows] == 0]
        labels[emptied] = GAP
        return self._with(replace(self.outcomes, labels=labels, weights=weights))

    def with_present_classes(self) -> tuple["Rows", Ints]:
        """These rows under only the classes that they hold, and those classes' former positions."""
        present = np.flatnonzero(self.class_weights)
        if len(present) == len(self.classes):
            return self, present
        left = Levels(self.classes, self.labels, []).within(self.used)
        return replace(self, classes=left.labels, outcomes=replace(self.outcomes, labels=left.codes)), present

    def sample(self, size: int) -> "Rows":
        """About `size` random rows, as many of each class as it can give, weighted to stand for all."""
        if self.count <= size:
            return self
        counts = self.class_weights if self.weights is None else np.bincount(self.select(self.labels))
        rates = np.minimum(1, size / len(counts) / np.maximum(counts, 1))
        # Draw at the highest of the classes' rates, then thin each class to its own.
        random, total = np.random.default_rng(0), len(self.labels)
        drawn = np.sort(random.choice(total, round(total * rates.max()), replace=False, shuffle=False))
        labels = self.labels[drawn]
        kept = drawn[(random.random(len(drawn)) * rates.max() < rates[labels]) & (labels > GAP)]
        weights = np.zeros(total)
        weights[kept] = (1 if self.weights is None else self.weights[kept]) / rates[self.labels[kept]]
        return self._with(replace(self.only(Fold(kept)).outcomes, weights=weights, sampled=True))

    def gather(self, size: int) -> Sample:
        """`sample`, brought into memory."""
        sample = self.sample(size)
        frames = self.source.run(Pass(_listed, operator.iadd, _BLOCK_ROWS), sample.outcomes)
        return Sample(stack(frames), sample.outcomes.take(sample._numbers))


def _listed(frame: Frame, outcomes: Outcomes) -> list[Frame]:
    return [frame]


def stack(frames: list[Frame]) -> Frame:
    """Blocks of rows as one, with an array for each part."""
    numbers = [np.asarray(frame.numbers).reshape(len(frame.numbers), frame.rows) for frame in frames]
    codes = [np.asarray(frame.codes).reshape(len(frame.codes), frame.rows) for frame in frames]
    rows, gaps = sum(frame.rows for frame in frames), any(frame.gaps for frame in frames)
    return Frame(np.concatenate(numbers, axis=1), np.concatenate(codes, axis=1), rows, gaps)
