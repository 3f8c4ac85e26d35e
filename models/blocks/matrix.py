"""A block's terms behind a few products, so that a category can stay one column of codes.

A matrix X is width × rows, and its first column is the ones. Arrays of several vectors have one in each row.
"""

import itertools
from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np
import scipy

from models.arrays import Floats, Ints
from models.features.feature import Frame
from models.parallel import spans

_CACHE_CELLS = 2**17  # Scratch of this size stays in a core's own cache.
_FEW_VECTORS = 3  # So many are quicker one by one, as BLAS first copies the cells for a product of matrices.
_LEAST_PART_ROWS = 1_024  # On fewer, calls cost more than the cache saves.


class Matrix(ABC):
    """The likelihood needs only the three abstract products. The rest follow from them, if slowly."""

    width: int
    rows: int

    @abstractmethod
    def matvec(self, coefficients: Floats) -> Floats:
        """Each row's x · β, for k × width coefficients: k × rows."""

    @abstractmethod
    def rmatvec(self, values: Floats) -> Floats:
        """Σ v x over the rows, for k × rows values: k × width."""

    @abstractmethod
    def sandwich(self, weights: Floats) -> Floats:
        """Σ w x x' over the rows: width × width."""

    def dense(self) -> Floats:
        """Every cell, not to be written to."""
        return self.matvec(np.eye(self.width))

    def outer_sandwich(self, factors: Floats) -> Floats:
        """Σ (f ⊗ x)(f ⊗ x)' over the rows, for k × rows factors. Block (a, b) is the sandwich of f_a f_b."""
        return -self.block_sandwich(-np.square(factors), factors)

    def block_sandwich(self, own: Floats, factors: Floats) -> Floats:
        """For k × rows arrays, block (a, a) is the sandwich of own_a, and block (a, b) that of −f_a f_b."""
        count = len(factors)
        blocks = np.empty((count, self.width, count, self.width))
        for a, b in itertools.combinations_with_replacement(range(count), 2):
            blocks[a, :, b] = blocks[b, :, a] = self.sandwich(own[a] if a == b else -factors[a] * factors[b])
        return blocks.reshape(count * self.width, -1)

    def gram(self, weights: Floats | None) -> Floats:
        """The sandwich, for rows that may have no weights."""
        return self.sandwich(np.ones(self.rows) if weights is None else weights)

    def squares(self, weights: Floats) -> Floats:
        """The diagonal of the sandwich, for k × rows weights: k × width."""
        return _products(weights, np.square(self.dense()))

    def quadratic_form(self, matrix: Floats) -> Floats:
        """Each row's x' A x, for a symmetric A."""
        x = self.dense()
        return np.concatenate([np.einsum("in,in->n", matrix @ x[:, part], x[:, part]) for part in self.parts()])

    def outer_quadratic_forms(self, matrix: Floats, factors: Floats) -> tuple[Floats, Floats]:
        """With Q_ab = x' A_ab x for the blocks of a symmetric A: each row's Q_aa, and its Σ_b Q_ab f_b."""
        count = len(factors)
        blocks = matrix.reshape(count, self.width, count, self.width)
        own = np.array([self.quadratic_form(blocks[a, :, a]) for a in range(count)])
        along = own * factors
        for a, b in itertools.combinations(range(count), 2):
            form = self.quadratic_form((blocks[a, :, b] + blocks[b, :, a]) / 2)
            along[a] += form * factors[b]
            along[b] += form * factors[a]
        return own, along

    def group_sums(self, values: Floats, groups: Ints, count: int) -> Floats:
        """Σ v ⊗ x over the rows of each group, for k × rows values: count × (k · width)."""
        x = self.dense()
        return np.hstack([membership(groups, count, row) @ x.T for row in values])

    def take(self, rows: Ints) -> "Matrix":
        return DenseMatrix(self.dense().take(rows, axis=1, mode="clip"))

    def select(self, columns: Ints) -> "Matrix":
        """Some of the columns, in rising order."""
        return DenseMatrix(self.dense().take(columns, axis=0))

    def part_rows(self, copies: int = 1) -> int:
        """Few enough rows for so many scratch copies of their cells to stay in the cache."""
        return max(_LEAST_PART_ROWS, _CACHE_CELLS // (copies * self.width))

    def parts(self, copies: int = 1) -> list[slice]:
        return spans(self.rows, self.part_rows(copies))


class Builder(Protocol):
    """Makes the matrix of each block of rows. It can be pickled, so that it may run on another machine."""

    @property
    def width(self) -> int: ...

    @property
    def row_cells(self) -> int:
        """The memory that a row takes, in numbers of eight bytes."""

    def __call__(self, frame: Frame, /) -> Matrix: ...


class DenseMatrix(Matrix):
    def __init__(self, cells: Floats) -> None:
        self._cells = cells
        self.width, self.rows = cells.shape

    def matvec(self, coefficients: Floats) -> Floats:
        if 1 < len(coefficients) <= _FEW_VECTORS:
            return (coefficients[:, None] @ self._cells)[:, 0]
        return coefficients @ self._cells

    def rmatvec(self, values: Floats) -> Floats:
        return _products(values, self._cells)

    def sandwich(self, weights: Floats) -> Floats:
        if weights.min() < 0:
            return _products(self._cells * weights, self._cells)
        return self.outer_sandwich(np.sqrt(weights)[None])

    def gram(self, weights: Floats | None) -> Floats:
        return _products(self._cells, self._cells) if weights is None else self.sandwich(weights)

    def dense(self) -> Floats:
        return self._cells

    def outer_sandwich(self, factors: Floats) -> Floats:
        size = len(factors) * self.width
        total = np.zeros((size, size))
        for part in self.parts(len(factors)):
            scaled = (factors[:, None, part] * self._cells[:, part]).reshape(size, -1)
            total += _products(scaled, scaled)  # numpy sees that this is symmetric, and does half the work.
        return total

    def block_sandwich(self, own: Floats, factors: Floats) -> Floats:
        total = -self.outer_sandwich(factors)
        blocks = total.reshape(len(own), self.width, len(own), self.width)
        for a, weights in enumerate(own):
            blocks[a, :, a] = self.sandwich(weights)
        return total

    def outer_quadratic_forms(self, matrix: Floats, factors: Floats) -> tuple[Floats, Floats]:
        count = len(factors)
        blocks = matrix.reshape(count, self.width, count, self.width)
        own = np.array([self.quadratic_form(blocks[a, :, a]) for a in range(count)])
        along = np.empty_like(own)
        for part in self.parts(count):
            x = self._cells[:, part]
            products = matrix @ (factors[:, None, part] * x).reshape(len(matrix), -1)
            along[:, part] = np.einsum("ain,in->an", products.reshape(count, self.width, -1), x)
        return own, along


def _products(first: Floats, second: Floats) -> Floats:
    """first · second'. With `@`, numpy would keep the GIL for so small a result, and threads would take turns."""
    products: Floats = np.dot(first, second.T)
    return products


def membership(groups: Ints, count: int, values: Floats) -> "scipy.sparse.csc_array":
    """Count × rows, with each row's value in its group. Multiplying by it sums within groups."""
    return scipy.sparse.csc_array((values, groups, np.arange(len(groups) + 1)), shape=(count, len(groups)))
