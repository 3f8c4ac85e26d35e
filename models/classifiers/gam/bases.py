"""From an effect's coefficients to its value in each bin, and from sums over its bins back to its coefficients.

Coefficients come in components, such as a curve's line and its bends. Those of one component have one prior
variance, which is learnt. Arrays have a row for each score: one for two classes, and otherwise one for each class.
"""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np

from models.arrays import Floats, Ints


class Kind(Enum):
    """Components of one kind have their variances drawn towards each other."""

    LINE = auto()
    RANK = auto()
    BENDS = auto()
    STEPS = auto()
    FLAG = auto()
    GAP = auto()
    LEVELS = auto()
    PAIR = auto()


class Component(NamedTuple):
    kind: Kind
    width: int


class Covariance(Protocol):
    """Of one effect's coefficients, with the intercept free and the other effects held still."""

    @property
    def diagonal(self) -> Floats: ...

    def times(self, vectors: Floats) -> Floats: ...

    def log_determinant(self) -> float:
        """Summed over the scores."""


class Basis(ABC):
    bins: int
    components: list[Component]

    @property
    def width(self) -> int:
        return sum(component.width for component in self.components)

    @abstractmethod
    def expand(self, coefficients: Floats) -> Floats:
        """B β: the value in each bin."""

    @abstractmethod
    def reduce(self, sums: Floats) -> Floats:
        """B' s, for a sum in each bin."""

    @abstractmethod
    def covariance(self, weights: Floats, precisions: Floats) -> Covariance:
        """(B' W B + diag(precisions))⁻¹, for each bin's sum of working weights, with B centred under them."""


class MainBasis(Basis):
    @abstractmethod
    def variances(self, covariance: Covariance, shares: Floats) -> Floats:
        """Of the value in each bin, less the mean value of rows with these shares."""


class DenseBasis(MainBasis):
    """Components given as bins × width matrices, centred on the training rows."""

    def __init__(self, components: list[tuple[Kind, Floats]]) -> None:
        self._matrix = np.hstack([matrix for _, matrix in components])
        self.bins = len(self._matrix)
        self.components = [Component(kind, matrix.shape[1]) for kind, matrix in components]

    def expand(self, coefficients: Floats) -> Floats:
        return coefficients @ self._matrix.T

    def reduce(self, sums: Floats) -> Floats:
        return sums @ self._matrix

    def covariance(self, weights: Floats, precisions: Floats) -> Covariance:
        information = (self._matrix.T * weights[:, None]) @ self._matrix
        return _Dense(information, self.reduce(weights), weights.sum(axis=1), precisions)

    def variances(self, covariance: Covariance, shares: Floats) -> Floats:
        assert isinstance(covariance, _Dense)
        return np.asarray(((self._matrix @ covariance.matrices) * self._matrix).sum(axis=2))


class LevelBasis(MainBasis):
    """A coefficient for each bin. Its covariance takes time and memory in proportion to the levels."""

    def __init__(self, bins: int) -> None:
        self.bins = bins
        self.components = [Component(Kind.LEVELS, bins)]

    def expand(self, coefficients: Floats) -> Floats:
        return coefficients

    def reduce(self, sums: Floats) -> Floats:
        return sums

    def covariance(self, weights: Floats, precisions: Floats) -> Covariance:
        return _DiagonalAndOne(weights, precisions)

    def variances(self, covariance: Covariance, shares: Floats) -> Floats:
        with_mean = covariance.times(shares[None])
        return np.asarray(covariance.diagonal - 2 * with_mean + (with_mean @ shares)[:, None])


class ProductBasis(Basis):
    """Some of the products of two axes' functions. Its bins are their grid, in which the first varies fastest."""

    def __init__(self, first: Floats, second: Floats, scales: Floats, kept: Ints) -> None:
        """`first` and `second` are bins × functions. `kept` picks from the products, and `scales` multiplies those."""
        self._first, self._second, self._scales, self._kept = first, second, scales, kept
        self.bins = len(first) * len(second)
        self.components = [Component(Kind.PAIR, len(kept))]

    def expand(self, coefficients: Floats) -> Floats:
        products = np.zeros((len(coefficients), self._second.shape[1], self._first.shape[1]))
        products.reshape(len(coefficients), -1)[:, self._kept] = coefficients * self._scales
        return (self._second @ products @ self._first.T).reshape(len(coefficients), -1)

    def reduce(self, sums: Floats) -> Floats:
        products = self._second.T @ self._grids(sums) @ self._first
        return products.reshape(len(sums), -1).take(self._kept, axis=1) * self._scales

    def covariance(self, weights: Floats, precisions: Floats) -> Covariance:
        # Σ w (b_j a_i)(b_l a_k) over the grid is (b_j b_l)' W (a_i a_k), which never forms the products.
        sums = _row_squares(self._second).T @ self._grids(weights) @ _row_squares(self._first)
        of_second, of_first = np.divmod(self._kept, self._first.shape[1])
        rows = of_second[:, None] * self._second.shape[1] + of_second
        columns = of_first[:, None] * self._first.shape[1] + of_first
        information = sums[:, rows, columns] * np.outer(self._scales, self._scales)
        return _Dense(information, self.reduce(weights), weights.sum(axis=1), precisions)

    def _grids(self, sums: Floats) -> Floats:
        return sums.reshape(len(sums), len(self._second), len(self._first))


def _row_squares(matrix: Floats) -> Floats:
    """Each row's outer product with itself, as a row."""
    return (matrix[:, :, None] * matrix[:, None]).reshape(len(matrix), -1)


class _Dense:
    def __init__(self, information: Floats, sums: Floats, totals: Floats, precisions: Floats) -> None:
        centred = information - sums[:, :, None] * (sums / totals[:, None])[:, None]
        self.matrices = np.asarray(np.linalg.inv(centred + np.diag(precisions)), np.float64)
        self.diagonal: Floats = self.matrices.diagonal(axis1=1, axis2=2)

    def times(self, vectors: Floats) -> Floats:
        return (self.matrices @ vectors[:, :, None])[:, :, 0]

    def log_determinant(self) -> float:
        return float(np.linalg.slogdet(self.matrices).logabsdet.sum())


class _DiagonalAndOne:
    """The inverse of diag(w + λ) − w w' / Σw, by the Sherman–Morrison formula."""

    def __init__(self, weights: Floats, precisions: Floats) -> None:
        self._own = 1 / (weights + precisions)
        trust = self._own * weights
        unexplained = trust @ precisions
        self._shared = trust / np.sqrt(unexplained)[:, None]
        self._widening = weights.sum(axis=1) / unexplained
        self.diagonal: Floats = self._own + self._shared**2

    def times(self, vectors: Floats) -> Floats:
        return np.asarray(self._own * vectors + self._shared * np.vecdot(self._shared, vectors)[:, None])

    def log_determinant(self) -> float:
        return float(np.log(self._own).sum() + np.log(self._widening).sum())
