"""Rows that are copies of one another, as oversampling or a bad join leaves them.

A model that has seen a row can recognise its copy, so copies must share a fold. But rows also agree by chance, as
they do in any table of a few categories, and new rows will agree with them just as often: those are dealt singly.

So each set of equal rows gets the number of rows that would match it if the columns were independent. Sets are taken
for copies, rarest first, as far as chance could account for a tenth of them (Benjamini and Hochberg 1995).
"""

import functools
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints
from models.blocks.rows import Rows
from models.validation.fingerprints import Fingerprints, fingerprints

NO_COPY = -1
_FALSE_DISCOVERIES = 0.1
_COMMON = 0.1  # A set with more of the rows than this is a common case, such as all zeros, and would fill a fold.
_MANY_VALUES = 20  # A number with no more distinct values than this is taken to have no others.


@dataclass(frozen=True)
class Likeness:
    """Which rows are alike. Nothing is worked out until a split needs it."""

    rows: Rows

    @property
    def order(self) -> Ints:
        """The source's rows in use, in an order that depends only on what they hold."""
        return self._sorted[0]

    @functools.cached_property
    def copies(self) -> Ints | None:
        """For each of the source's rows, the number of its set of copies, or NO_COPY. None if there are none."""
        order, is_first = self._sorted
        counts = self.rows.outcomes.counts
        if counts is None and is_first.all():
            return None
        starts = np.flatnonzero(is_first)
        sizes = np.diff(starts, append=len(order)) if counts is None else np.add.reduceat(counts[order], starts)
        suspects = np.flatnonzero((sizes > 1) & (sizes <= _COMMON * sizes.sum()))
        if not len(suspects):
            return None
        matches = _matches_by_chance(self.rows, order[starts[suspects]], sizes[suspects], len(starts))
        found = suspects[_discoveries(matches, len(starts))]
        if not len(found):
            return None
        numbers = np.full(len(starts), NO_COPY)
        numbers[found] = found
        copies = np.full(len(self.rows.labels), NO_COPY)
        copies[order] = numbers[np.cumsum(is_first) - 1]
        return copies

    @functools.cached_property
    def _sorted(self) -> tuple[Ints, np.ndarray]:
        """The order, and whether each row in it differs from the one before."""
        rows = self.rows
        prints = fingerprints(rows)
        order = _canonical_order(rows, prints)
        prints = prints[order]
        if rows.count < len(rows.labels):
            order = np.flatnonzero(rows.used)[order]
        return order, np.append(True, prints[1:] != prints[:-1])


def _canonical_order(rows: Rows, prints: Fingerprints) -> Ints:
    """By fingerprint, then class, then sampling weight. Classes go by size, so that their names seldom matter."""
    by_size = np.argsort(np.argsort(rows.class_weights, kind="stable")).astype(np.uint64)
    keys = prints + by_size[rows.select(rows.labels)]
    if rows.outcomes.sampled and rows.used_weights is not None:
        return np.lexsort((rows.used_weights, keys))
    return np.argsort(keys)


def _matches_by_chance(rows: Rows, members: Ints, sizes: Floats | Ints, distinct_rows: int) -> Floats:
    """For each set, given one member and its size, how many rows would have all its values by chance."""
    counts = rows.used_counts
    total = rows.count if counts is None else float(counts.sum())
    matches = np.full(len(members), float(total))
    for index, feature in sorted(enumerate(rows.features), key=lambda entry: entry[1].name):
        column = rows.source.column(index)
        values, frequencies = _frequencies(rows.select(column), counts)
        others = frequencies[np.searchsorted(values, column[members])] - sizes
        possible = len(values) if feature.levels else _possible_values(values)
        shares = np.minimum(1, np.maximum(others / total, 1 / possible))
        if feature.levels:
            shares[others == 0] = 1  # Rows that are the whole of a level may just be that level, under several names.
        matches *= shares
        matches[others < 0] = np.inf  # Their fingerprints agreed only by rounding.
        if not np.any((matches > _FALSE_DISCOVERIES / distinct_rows) & (matches < np.inf)):
            break  # Each set is settled, whatever the other columns hold.
    return matches


def _frequencies(values: Floats | Ints, counts: Floats | None) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, with any gap last, and the rows that have each."""
    if counts is None:
        return np.unique(values, return_counts=True)
    distinct, positions = np.unique(values, return_inverse=True)
    return distinct, np.bincount(positions, counts)


def _possible_values(distinct: Floats | Ints) -> float:
    """How many values a number could take: those seen, and those that its precision allows between them."""
    if len(distinct) <= _MANY_VALUES:
        return len(distinct)
    steps = np.diff(distinct[np.isfinite(distinct)])
    with np.errstate(over="ignore"):
        return float(len(distinct) * np.median(steps) / steps.min())


def _discoveries(chances: Floats, tests: int) -> Ints:
    """Which of these chances are too small to be chance, among so many tests."""
    ordered = np.sort(chances)
    within = ordered[ordered <= _FALSE_DISCOVERIES * np.arange(1, len(chances) + 1) / tests]
    return np.flatnonzero(chances <= within.max(initial=-1))
