"""Stored rows, arranged so that each query finds every row up to its k-th distance."""

from collections.abc import Iterator

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.classifiers.knn.search import make_search
from models.parallel import spans

TIE = (1 + 1e-9) ** 2  # Distances this close, relative, are equal; here they are squared.
_MOST_CANDIDATES = 2**21


class Index:
    """Equal rows are searched as one point, so that tables full of ties cost no more than others."""

    def __init__(self, rows: Floats, labels: Ints, classes: int, k: int) -> None:
        self._k = k
        keys = np.zeros(len(rows))
        for column, weight in zip(rows.T[:64], np.random.default_rng(0).random(64), strict=False):
            keys += column * weight
        self._order = np.argsort(keys, kind="stable")
        suspect = np.flatnonzero(np.diff(keys[self._order]) == 0)
        fresh = np.ones(len(rows), bool)
        fresh[suspect + 1] = (rows[self._order[suspect]] != rows[self._order[suspect + 1]]).any(axis=1)
        if fresh.all():
            self._order = np.arange(len(rows))
        self._starts = np.append(np.flatnonzero(fresh), len(rows))
        self._sizes = np.diff(self._starts)
        self._distinct = len(self._sizes) == len(rows)
        cells = (np.cumsum(fresh) - 1) * classes + labels[self._order]
        self._votes = np.bincount(cells, minlength=len(self._sizes) * classes).astype(np.int32).reshape(-1, classes)
        self._search = make_search(rows if self._distinct else rows[self._order[fresh]], k)

    def votes(self, queries: Floats) -> Floats:
        """Queries × classes: the rows of each class among the nearest."""
        votes = np.empty((len(queries), self._votes.shape[1]))
        for rows, points, _, near in self._nearest(queries):
            counts = near.sum(axis=1)
            votes[rows] = np.add.reduceat(self._votes[points[near]], np.cumsum(counts) - counts)
        return votes

    def neighbours(self, queries: Floats, most: int) -> list[list[tuple[int, float]]]:
        """For each query, up to `most` of its nearest stored rows with their distances, nearest first."""
        found: list[list[tuple[int, float]]] = [[] for _ in queries]
        for rows, points, squares, near in self._nearest(queries):
            for row, candidates, distances, chosen in zip(rows, points, np.sqrt(squares), near, strict=True):
                pairs = [
                    (float(distance), stored)
                    for point, distance in zip(candidates[chosen], distances[chosen], strict=True)
                    for stored in self._order[self._starts[point] : self._starts[point + 1]][:most].tolist()
                ]
                found[row] = [(stored, distance) for distance, stored in sorted(pairs)[:most]]
        return found

    def _nearest(self, queries: Floats) -> Iterator[tuple[Ints, Ints, Floats, Bools]]:
        """Some queries' numbers, candidates, squared distances, and which of the candidates vote.

        The search widens for a query until no point left out could be as near as its k-th.
        """
        pending, count = np.arange(len(queries)), self._k + 1
        while len(pending):
            unsettled = []
            for span in spans(len(pending), _MOST_CANDIDATES // (count * self._search.width)):
                rows = pending[span]
                points, squares, floor = self._search.candidates(queries[rows], count)
                radius = self._kth(points, squares) * TIE
                settled = (radius < floor) | (floor == np.inf)
                if not settled.all():
                    unsettled.append(rows[~settled])
                    rows, points, squares, radius = (a[settled] for a in (rows, points, squares, radius))
                if len(rows):
                    yield rows, points, squares, squares <= radius[:, None]
            pending, count = np.concatenate(unsettled) if unsettled else pending[:0], count * 3

    def _kth(self, points: Ints, squares: Floats) -> Floats:
        if self._distinct:
            return np.partition(squares, self._k - 1, axis=1)[:, self._k - 1]
        rows = np.arange(len(points))
        order = np.argsort(squares, axis=1)[:, : self._k]
        reached = np.cumsum(self._sizes[points[rows[:, None], order]], axis=1) >= self._k
        return np.asarray(squares[rows, order[rows, reached.argmax(axis=1)]])
