"""The inverse of an information matrix A, kept as a root R with R'R = A⁻¹.

Vectors are (classes − 1) × coordinates, as the coefficients are.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy

from models.arrays import Floats, Ints
from models.classifiers.basis import inverse_root


def solve_by_root(root: Floats, vector: Floats) -> Floats:
    """R'R · vector."""
    return (root @ vector.ravel() @ root).reshape(vector.shape)


class Inverse(ABC):
    @abstractmethod
    def root(self) -> Floats:
        """R."""

    @abstractmethod
    def solve(self, vector: Floats) -> Floats:
        """A⁻¹ · vector."""

    @abstractmethod
    def log_determinant(self) -> float:
        """Of R, which is −log|A| / 2."""

    @abstractmethod
    def entries(self) -> Floats:
        """A⁻¹, except that the entry for two coordinates that no row has together may be left zero."""


@dataclass(frozen=True)
class Whole(Inverse):
    lower: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Whole | None":
        """None if the matrix is not positive definite."""
        lower = inverse_root(matrix)
        return None if lower is None else cls(lower)

    def root(self) -> Floats:
        return self.lower

    def solve(self, vector: Floats) -> Floats:
        return solve_by_root(self.lower, vector)

    def log_determinant(self) -> float:
        return float(np.log(self.lower.diagonal()).sum())

    def entries(self) -> Floats:
        upper = scipy.linalg.lapack.dlauum(self.lower.T, lower=False)[0]  # A third of the work of a product.
        square: Floats = upper + upper.T
        np.fill_diagonal(square, upper.diagonal())
        return square


@dataclass(frozen=True)
class ByLevel(Inverse):
    """For a design with a large category, at a cost that grows with its levels and not with their cube.

    No row has two of the levels. So with them first, A = [[D, B], [B', C]], where D has one small block for each
    level. With W = D⁻¹B and the Schur complement S = C − B'W,

        A⁻¹ = [[D⁻¹ + W S⁻¹ W', −W S⁻¹], [−S⁻¹ W', S⁻¹]].
    """

    at_levels: Ints
    """Levels × (classes − 1): their places in A."""
    at_rest: Ints
    """The places of all other coefficients."""
    level_roots: Floats
    """For each level, the root of its block of D⁻¹."""
    slopes: Floats
    """W, as levels × (classes − 1) × the rest."""
    rest: Whole
    """S⁻¹."""

    @classmethod
    def of(cls, matrix: Floats, at_levels: Ints) -> "ByLevel | None":
        """None if the matrix is not positive definite."""
        at_rest = np.delete(np.arange(len(matrix)), at_levels.ravel())
        try:
            level_roots = np.tril(np.linalg.inv(np.linalg.cholesky(matrix[_pairs(at_levels)])))
        except np.linalg.LinAlgError:
            return None
        of_rest = matrix.take(at_rest, axis=0)
        whitened = level_roots @ of_rest.T[at_levels]
        flat = whitened.reshape(at_levels.size, -1)
        rest = Whole.of(of_rest.take(at_rest, axis=1) - flat.T @ flat)
        return None if rest is None else cls(at_levels, at_rest, level_roots, level_roots.mT @ whitened, rest)

    def root(self) -> Floats:
        root = self._zeros()
        root[_pairs(self.at_levels)] = self.level_roots
        root[np.ix_(self.at_rest, self.at_levels.ravel())] = -self.rest.lower @ self._flat_slopes.T
        root[np.ix_(self.at_rest, self.at_rest)] = self.rest.lower
        return root

    def solve(self, vector: Floats) -> Floats:
        of_levels, of_rest = vector.take(self.at_levels), vector.take(self.at_rest)
        rest = self.rest.solve(of_rest - of_levels.ravel() @ self._flat_slopes)
        alone = self.level_roots.mT @ (self.level_roots @ of_levels[:, :, None])
        solution = np.empty(vector.size)
        solution[self.at_rest] = rest
        solution[self.at_levels.ravel()] = alone.ravel() - self._flat_slopes @ rest
        return solution.reshape(vector.shape)

    def log_determinant(self) -> float:
        return float(np.log(self.level_roots.diagonal(axis1=1, axis2=2)).sum()) + self.rest.log_determinant()

    def entries(self) -> Floats:
        of_rest = self.rest.entries()
        across = -self._flat_slopes @ of_rest
        entries = self._zeros()
        through_rest = across.reshape(self.slopes.shape) @ self.slopes.mT
        entries[_pairs(self.at_levels)] = self.level_roots.mT @ self.level_roots - through_rest
        entries[np.ix_(self.at_levels.ravel(), self.at_rest)] = across
        entries[np.ix_(self.at_rest, self.at_levels.ravel())] = across.T
        entries[np.ix_(self.at_rest, self.at_rest)] = of_rest
        return entries

    @property
    def _flat_slopes(self) -> Floats:
        return self.slopes.reshape(self.at_levels.size, -1)

    def _zeros(self) -> Floats:
        size = self.at_levels.size + len(self.at_rest)
        return np.zeros((size, size))


def _pairs(at_levels: Ints) -> tuple[Ints, Ints]:
    """The index of each level's block."""
    return at_levels[:, :, None], at_levels[:, None, :]
