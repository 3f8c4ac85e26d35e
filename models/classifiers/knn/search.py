"""Finding candidates for the nearest points. Float64 differences decide among them, so ties stay exact."""

from typing import Protocol

import numpy as np
import scipy

from models.arrays import Floats, Ints
from models.parallel import spans

_TREE_UP_TO_TERMS = 8
_NODE_BYTES = 72  # Of scipy's ckdtreenode.
_SCAN_UP_TO_CELLS = 4_096
_SCREEN_CELLS = 2**17  # Of float32 products held at once, to stay in the processor's cache.


class Search(Protocol):
    width: int
    """The points that each unit of `count` brings."""
    nbytes: int
    """Its memory, beyond the points."""

    def candidates(self, queries: Floats, count: int) -> tuple[Ints, Floats, Floats]:
        """For each query, some points, their squared distances, and a floor under all other points'."""


def make_search(points: Floats, k: int) -> Search:
    if points.size <= _SCAN_UP_TO_CELLS and len(points) <= 64:
        return Scan(points)
    return Tree(points) if points.shape[1] <= _TREE_UP_TO_TERMS else Screen(points, k)


def squared_distances(points: Floats, indices: Ints, queries: Floats) -> Floats:
    differences = points.take(indices, axis=0, mode="clip")
    differences -= queries[:, None, :]
    distances: Floats = np.einsum("qcp,qcp->qc", differences, differences)
    return distances


class Scan:
    """Every point; for a handful of them."""

    def __init__(self, points: Floats) -> None:
        self._points, self.width, self.nbytes = points, len(points), 0

    def candidates(self, queries: Floats, count: int) -> tuple[Ints, Floats, Floats]:
        indices = np.broadcast_to(np.arange(self.width), (len(queries), self.width))
        return indices, squared_distances(self._points, indices, queries), np.full(len(queries), np.inf)


class Tree:
    """A k-d tree; for few dimensions."""

    width = 1

    def __init__(self, points: Floats) -> None:
        self._tree = scipy.spatial.cKDTree(points, leafsize=24, balanced_tree=False)
        self.nbytes = self._tree.indices.nbytes + _NODE_BYTES * self._tree.size

    def candidates(self, queries: Floats, count: int) -> tuple[Ints, Floats, Floats]:
        count = min(count, self._tree.n)
        distances, indices = self._tree.query(queries, count)
        squares = np.square(distances).reshape(len(queries), count)
        floor = squares[:, -1] if count < self._tree.n else np.full(len(queries), np.inf)
        return indices.reshape(squares.shape), squares, floor


class Screen:
    """One float32 matrix product bounds every distance from below; the nearest groups are then measured.

    (1 − ε)(|x|² + |q|²) − 2 x·q is at most |x − q|², where ε covers the rounding of the inputs and of a sum
    of their products in any order (Higham, Accuracy and Stability of Numerical Algorithms, section 3.1).
    """

    def __init__(self, points: Floats, k: int) -> None:
        count, terms = points.shape
        self._points = points
        self.width = int(np.clip(np.sqrt(count / k / terms) // 4 * 4 * 2, 1, 32))
        self._groups = -(-count // self.width)
        self._unit = float(np.abs(points).max()) or 1.0
        self._trust = 1 - (terms + 8) * 2.0**-22
        scaled = points / self._unit
        self._matrix = np.zeros((self._groups * self.width, terms + 1), np.float32)
        self._matrix[:count, :terms] = -2 * scaled
        self._matrix[:count, terms] = self._trust * np.einsum("np,np->n", scaled, scaled)
        self._matrix[count:, terms] = 1e37
        self.nbytes = self._matrix.nbytes

    def candidates(self, queries: Floats, count: int) -> tuple[Ints, Floats, Floats]:
        scaled = queries / self._unit
        if count >= self._groups:
            groups = np.broadcast_to(np.arange(self._groups), (len(queries), self._groups))
            floor = np.full(len(queries), np.inf)
        else:
            bounds = self._group_bounds(scaled)
            order = np.argpartition(bounds, count, axis=1)
            groups = order[:, :count]
            floor = bounds[np.arange(len(queries)), order[:, count]].astype(np.float64)
            floor += self._trust * np.einsum("qp,qp->q", scaled, scaled) - 1e-35  # Less any underflow.
            floor *= self._unit**2
        indices = (groups[:, :, None] * self.width + np.arange(self.width)).reshape(len(queries), -1)
        distances = np.concatenate(
            [
                squared_distances(self._points, indices[rows], queries[rows])
                for rows in spans(len(queries), _SCREEN_CELLS // (indices.shape[1] * queries.shape[1]))
            ]
        )
        distances[indices >= len(self._points)] = np.inf
        return np.minimum(indices, len(self._points) - 1), distances, floor

    def _group_bounds(self, scaled: Floats) -> np.ndarray:
        """Queries × groups: the least bound in each group of consecutive points, less the query's part."""
        count = len(scaled)
        right = np.ones((scaled.shape[1] + 1, count), np.float32)
        right[:-1] = scaled.T
        if count < 16:  # Too few to fill vector registers, so run along the points instead.
            products = (self._matrix @ right).T.reshape(count, self._groups, self.width)
            return np.asarray(np.ascontiguousarray(products.transpose(2, 0, 1)).min(axis=0))
        least = np.empty((self._groups, count), np.float32)
        for groups in spans(self._groups, _SCREEN_CELLS // (count * self.width)):
            products = self._matrix[groups.start * self.width : groups.stop * self.width] @ right
            np.minimum.reduce(products.reshape(-1, self.width, count), axis=1, out=least[groups])
        return np.ascontiguousarray(least.T)
