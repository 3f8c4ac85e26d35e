"""Stored rows, arranged so that each query finds every row up to its k-th distance."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints
from models.classifiers.knn.search import make_search
from models.parallel import spans

TIE = (1 + 1e-9) ** 2  # Distances this close, relative, are equal; here they are squared.
_MOST_CANDIDATES = 2**21  # Held at once, over all queries.
_WIDENING = 3
_SEARCHED_SHARE = 1 / 32  # A search for more of the points than this costs as much as measuring them all.
_FAR = 1e3  # In diagonals of the points' box. Farther out, distances differ too little to be compared as they are.
_HASHED_TERMS = 64
_PART_CELLS = 2**16  # Of differences held at once, to stay in the processor's cache.


class Voters(NamedTuple):
    """An entry for each point that votes on a query. A query's entries are together."""

    queries: Ints
    points: Ints
    squares: Floats
    """The squared distances."""


class Index:
    """Equal rows are searched as one point, so that tables full of ties cost no more than others."""

    def __init__(self, rows: Floats, labels: Ints, classes: int, k: int) -> None:
        self._k, self._classes = k, classes
        self._order, self._starts = _equal_rows(rows)
        self._sizes = np.diff(self._starts)
        self._distinct = len(self._sizes) == len(rows)
        self._points = rows if self._distinct else rows[self._order[self._starts[:-1]]]
        self._low, self._high = self._points.min(axis=0), self._points.max(axis=0)
        margin = _FAR * np.hypot.reduce(self._high - self._low)
        self._near_low, self._near_high = self._low - margin, self._high + margin
        self._search = make_search(self._points, k)
        # A ballot is one point's rows of one class.
        point_of_row = np.repeat(np.arange(len(self._sizes)), self._sizes)
        ballots, self._ballot_rows = np.unique(point_of_row * classes + labels[self._order], return_counts=True)
        self._ballot_labels = ballots % classes
        self._ballot_starts = np.searchsorted(ballots, np.arange(len(self._sizes) + 1) * classes)

    @property
    def nbytes(self) -> int:
        """Beyond the rows that it was given."""
        arrays = sum(array.nbytes for array in vars(self).values() if isinstance(array, np.ndarray))
        return arrays - (self._points.nbytes if self._distinct else 0) + self._search.nbytes

    def votes(self, queries: Floats) -> Floats:
        """Classes × queries: the rows of each class among the nearest."""
        votes = np.zeros(self._classes * len(queries))
        for voters in self._nearest(queries):
            asked, ballots = voters.queries, voters.points
            if not self._distinct:
                first = self._ballot_starts[ballots]
                counts = self._ballot_starts[ballots + 1] - first
                asked, ballots = np.repeat(asked, counts), _ranges(first, counts)
            cells = self._ballot_labels[ballots] * len(queries) + asked
            votes += np.bincount(cells, self._ballot_rows[ballots], len(votes))
        return votes.reshape(self._classes, -1)

    def neighbours(self, queries: Floats, most: int) -> list[list[tuple[int, float]]]:
        """For each query, up to `most` of its nearest stored rows with their distances, nearest first."""
        found: list[list[tuple[int, float]]] = [[] for _ in queries]
        for voters in self._nearest(queries):
            counts = np.minimum(self._sizes[voters.points], most)
            rows = self._order[_ranges(self._starts[voters.points], counts)]
            asked, distances = np.repeat(voters.queries, counts), np.repeat(np.sqrt(voters.squares), counts)
            order = np.lexsort((rows, distances, asked))
            for own in np.split(order, np.flatnonzero(np.diff(asked[order])) + 1):
                found[asked[own[0]]] = list(zip(rows[own[:most]].tolist(), distances[own[:most]].tolist(), strict=True))
        return found

    def _nearest(self, queries: Floats) -> Iterator[Voters]:
        """The search widens for a query until no point left out could be as near as its k-th.

        What a few widenings do not settle is measured against every point, which bounds the work.
        """
        is_far = ((queries < self._near_low) | (queries > self._near_high)).any(axis=1)
        pending, count = (~is_far).nonzero()[0], self._k + 1
        most = max(count * _WIDENING, len(self._points) * _SEARCHED_SHARE / self._search.width)
        while len(pending) and count <= most:
            unsettled = []
            for span in spans(len(pending), _MOST_CANDIDATES // (count * self._search.width)):
                asked = pending[span]
                points, squares, floor = self._search.candidates(queries[asked], count)
                radius = self._kth(points, squares) * TIE
                is_open = (radius >= floor) & (floor < np.inf)
                unsettled.append(asked[is_open])
                radius[is_open] = -1
                which, places = (squares <= radius[:, None]).nonzero()
                if len(which):
                    yield Voters(asked[which], points[which, places], squares[which, places])
            pending, count = np.concatenate(unsettled), count * _WIDENING
        for query in [*pending, *is_far.nonzero()[0]]:
            yield self._measure_all(query, queries[query], bool(is_far[query]))

    def _measure_all(self, number: int, query: Floats, is_far: bool) -> Voters:
        """A far query is compared by what its squared distances exceed that to b, the nearest place in the box.

        That is |x − b|² + 2 (x − b) · (b − q). No part of it is negative, so no digits cancel.
        """
        anchor = np.clip(query, self._low, self._high) if is_far else query
        outside = anchor - query
        excess = np.empty(len(self._points))
        for part in spans(len(self._points), max(1, _PART_CELLS // len(query))):
            differences = self._points[part] - anchor
            excess[part] = np.einsum("np,np->n", differences, differences)
            if is_far:
                excess[part] += differences @ (2 * outside)
        nearest = np.argpartition(excess, min(self._k, len(excess)) - 1)[None, : self._k]
        points = np.flatnonzero(excess <= self._kth(nearest, excess[nearest]) * TIE)
        return Voters(np.full(len(points), number), points, excess[points] + outside @ outside)

    def _kth(self, points: Ints, squares: Floats) -> Floats:
        """For queries × candidates, each query's squared distance to its k-th row."""
        if self._distinct:
            return np.partition(squares, self._k - 1, axis=1)[:, self._k - 1]
        rows = np.arange(len(points))
        order = np.argsort(squares, axis=1)[:, : self._k]
        reached = np.cumsum(self._sizes[points[rows[:, None], order]], axis=1) >= self._k
        return np.asarray(squares[rows, order[rows, reached.argmax(axis=1)]])


def _equal_rows(rows: Floats) -> tuple[Ints, Ints]:
    """An order of the rows that brings equal ones together, and where each run starts, with the end."""
    hashes = np.zeros(len(rows))
    for column, weight in zip(rows.T, np.random.default_rng(0).random(_HASHED_TERMS), strict=False):
        hashes += column * weight
    order = np.argsort(hashes, kind="stable")
    suspects = np.flatnonzero(np.diff(hashes[order]) == 0)
    starts_run = np.ones(len(rows) + 1, bool)
    starts_run[suspects + 1] = (rows[order[suspects]] != rows[order[suspects + 1]]).any(axis=1)
    return np.arange(len(rows)) if starts_run.all() else order, np.flatnonzero(starts_run)


def _ranges(starts: Ints, counts: Ints) -> Ints:
    """So many numbers from each start, joined."""
    ends = np.cumsum(counts)
    return np.asarray(np.repeat(starts - ends + counts, counts) + np.arange(ends[-1]))
