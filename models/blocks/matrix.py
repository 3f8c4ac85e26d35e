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
        count = len(factors)
        blocks = np.empty((count, self.width, count, self.width))
        for a, b in itertools.combinations_with_replacement(range(count), 2):
            blocks[a, :, b] = blocks[b, :, a] = self.sandwich(factors[a] * factors[b])
        return blocks.reshape(count * self.width, -1)

    def squares(self, weights: Floats) -> Floats:
        """The diagonal of the sandwich, for k × rows weights: k × width."""
        x = self.dense()
        sums: Floats = np.sum([weights[:, part] @ np.square(x[:, part]).T for part in self.parts()], axis=0)
        return sums

    def quadratic_form(self, matrix: Floats) -> Floats:
        """Each row's x' A x, for a symmetric A."""
        x = self.dense()
        return np.concatenate([np.einsum("in,in->n", matrix @ x[:, part], x[:, part]) for part in self.parts()])

    def group_sums(self, values: Floats, groups: Ints, count: int) -> Floats:
        """Σ v ⊗ x over the rows of each group, for k × rows values: count × (k · width)."""
        x = self.dense()
        return np.hstack([membership(groups, count, row) @ x.T for row in values])

    def take(self, rows: Ints) -> "Matrix":
        return DenseMatrix(self.dense().take(rows, axis=1))

    def select(self, columns: Ints) -> "Matrix":
        """Some of the columns, in rising order."""
        return DenseMatrix(self.dense().take(columns, axis=0))

    def parts(self, copies: int = 1) -> list[slice]:
        """Runs of rows short enough for so many scratch copies of their cells to stay in the cache."""
        return spans(self.rows, max(_LEAST_PART_ROWS, _CACHE_CELLS // (copies * self.width)))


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
        return coefficients @ self._cells

    def rmatvec(self, values: Floats) -> Floats:
        return values @ self._cells.T

    def sandwich(self, weights: Floats) -> Floats:
        if weights.min() < 0:
            return (self._cells * weights) @ self._cells.T
        return self.outer_sandwich(np.sqrt(weights)[None])

    def dense(self) -> Floats:
        return self._cells

    def outer_sandwich(self, factors: Floats) -> Floats:
        size = len(factors) * self.width
        total = np.zeros((size, size))
        for part in self.parts(len(factors)):
            scaled = (factors[:, None, part] * self._cells[:, part]).reshape(size, -1)
            total += scaled @ scaled.T  # numpy sees that this is symmetric, and does half the work.
        return total


def membership(groups: Ints, count: int, values: Floats) -> "scipy.sparse.csc_array":
    """Count × rows, with each row's value in its group. Multiplying by it sums within groups."""
    return scipy.sparse.csc_array((values, groups, np.arange(len(groups) + 1)), shape=(count, len(groups)))
