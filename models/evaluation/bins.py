"""The bins that drift is measured on, and counting rows into them.

Counts are one array, with a line for each number feature, then for each category, and last for the score.
A line holds its bins, and then the cells that are gaps, unseen, and far outside the training range.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from models.arrays import Floats, Ints
from models.features.feature import MISSING_LEVEL, Feature, Frame, slots
from models.parallel import spans
from models.terms.encoding import Encoding

EDGES = 9
"""Between ten deciles."""
OWN_BINS = 20
"""The commonest levels or classes have a bin each. More bins would only add noise to a comparison."""
OTHER_LEVELS, GAPS, UNSEEN, OUTSIDE = range(OWN_BINS, OWN_BINS + 4)
LINE_WIDTH = OUTSIDE + 1

_BLOCK_CELLS = 25_000  # Larger temporary arrays leave the cache, and are asked of the system anew each time.


@dataclass(frozen=True)
class Baseline:
    """How the training rows were spread. It holds counts, and no rows."""

    SHAPES: ClassVar[dict[str, tuple[str, ...]]] = {
        "edges": ("numbers", "edges"),
        "levels": ("integer", "categories", "own bins"),
        "score_edges": ("edges",),
        "classes": ("integer", "own bins"),
        "counts": ("lines", "line width"),
        "sample_size": (),
    }

    edges: Floats
    """Numbers × 9, rising. A value on an edge belongs to the bin below. Tied deciles repeat an edge."""
    levels: Ints
    """Categories × 20: the level that each bin holds, or -1."""
    score_edges: Floats
    """With two classes, the edges of the positive one's probability."""
    classes: Ints
    """With more, the likeliest class that each bin holds, or -1."""
    counts: Floats
    """The training rows."""
    sample_size: Floats
    """How many independent rows those counts are as certain as."""


class Bins:
    """Counts rows into a baseline's bins."""

    def __init__(self, baseline: Baseline, encoding: Encoding, classes: int, positive: int | None) -> None:
        self.baseline, self._positive, features = baseline, positive, encoding.features
        self.refuses_gaps = np.logical_not([*encoding.imputed, True])
        """For each feature in the model's order, and last for the score."""
        categories = [feature for feature in features if feature.levels is not None]
        self.lines = [
            slot if feature.levels is None else len(baseline.edges) + slot
            for feature, slot in zip(features, slots(features), strict=True)
        ]
        """Each feature's line in the counts."""
        self._level_bins = list(map(_bins_of_levels, categories, baseline.levels))
        self._class_bins = _bins_of_codes(classes, baseline.classes)

    def empty(self) -> Ints:
        return np.zeros(self.baseline.counts.shape, np.int64)

    def count_features(self, frame: Frame) -> Ints:
        """The counts of some rows, with an empty line for the score. NaN and the code -1 are gaps."""
        counts, numbers = self.empty(), len(self.baseline.edges)
        counts[:numbers] = _count_numbers(frame.numbers, self.baseline.edges, frame.rows)
        for line, (codes, bins) in enumerate(zip(frame.codes, self._level_bins, strict=True), numbers):
            counts[line] = np.bincount(bins.take(codes), minlength=LINE_WIDTH)
        return counts

    def count_scores(self, probabilities: Floats) -> Ints:
        """The score's line, from classes × rows."""
        if self._positive is None:
            return np.bincount(self._class_bins.take(probabilities.argmax(axis=0)), minlength=LINE_WIDTH)
        scores = probabilities[self._positive]
        line: Ints = _count_numbers([scores], self.baseline.score_edges[None], len(scores))[0]
        return line


def _count_numbers(numbers: Floats | list[Floats], edges: Floats, rows: int) -> Ints:
    """Comparing each value with each edge and counting the bits is quicker than searching or sorting."""
    limits = np.column_stack([edges, np.full(len(edges), np.inf)])[:, :, None]  # A gap is under none of them.
    up_to = np.zeros(limits.shape[:2], np.int64)
    for some_features in spans(len(edges), max(_BLOCK_CELLS // max(rows, 1), 1)):
        values = np.ascontiguousarray(numbers[some_features])
        for some_rows in spans(rows, _BLOCK_CELLS):
            is_at_or_under = values[:, None, some_rows] <= limits[some_features]
            up_to[some_features] += np.bitwise_count(np.packbits(is_at_or_under, axis=2)).sum(axis=2, dtype=np.int32)
    return lines_of_counts(up_to, rows)


def lines_of_counts(up_to: Ints, rows: int) -> Ints:
    """From features × 10: how many values lie at or under each edge, and last how many are no gap."""
    counts = np.zeros((len(up_to), LINE_WIDTH), np.int64)
    counts[:, : EDGES + 1] = up_to
    counts[:, 1 : EDGES + 1] -= up_to[:, :-1]
    counts[:, GAPS] = rows - up_to[:, -1]
    return counts


def _bins_of_codes(codes: int, own: Ints) -> Ints:
    bins = np.full(codes, OTHER_LEVELS)
    bins[own[own >= 0]] = np.flatnonzero(own >= 0)
    return bins


def _bins_of_levels(feature: Feature, own: Ints) -> Ints:
    """Each level's bin. Two more serve the codes for an unseen level (one past the last, or -2) and a gap (-1)."""
    levels = feature.levels or []
    bins = _bins_of_codes(len(levels), own)
    if levels[-1] == MISSING_LEVEL:
        bins[-1] = GAPS
    return np.append(bins, [UNSEEN, GAPS])
