"""Which terms a fit can use, and coordinates in which its equations are well conditioned."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from models.account.notes import Note
from models.arrays import Floats, Ints
from models.blocks.design import Block, Design
from models.blocks.matrix import DenseMatrix, Matrix
from models.classifiers.moments import Moments, magnitude
from models.errors import listing

_WELL_CONDITIONED = 1e-6  # The least share of a term's variance left by the others that X'X can resolve.
_DEPENDENT = 1e-10  # A term is determined by earlier ones if they leave less of its spread than this,
_DATA_ROUNDING = 1e-14  # or no more than the rounding of the numbers involved, written with 15 digits.


@dataclass(frozen=True)
class Basis:
    """The coordinates z = rotation' ((x[kept] − mean) / spread), under a first row of ones."""

    terms: int
    kept: Ints
    mean: Floats
    spread: Floats
    rotation: Floats | None = None

    def __call__(self, x: Matrix) -> Matrix:
        z = x.dense().take(np.append(0, 1 + self.kept), axis=0)
        z[1:] -= self.mean[:, None]
        z[1:] /= self.spread[:, None]
        return DenseMatrix(z if self.rotation is None else np.concatenate([z[:1], self.rotation.T @ z[1:]]))

    @property
    def size(self) -> int:
        return len(self.kept) if self.rotation is None else self.rotation.shape[1]

    def standard(self) -> "Basis":
        """The standardised terms themselves, on which penalties and shrinkage are defined."""
        return replace(self, rotation=None)

    def subset(self, positions: Ints) -> "Basis":
        return Basis(self.terms, self.kept[positions], self.mean[positions], self.spread[positions])

    def slopes(self, slopes: Floats) -> Floats:
        """Slopes on z (in the last axis) as slopes on the design's terms."""
        restored = np.zeros((*slopes.shape[:-1], self.terms))
        restored[..., self.kept] = (slopes if self.rotation is None else slopes @ self.rotation.T) / self.spread
        return restored

    def restore(self, coefficients: Floats) -> Floats:
        """An intercept and slopes on z (in the last axis) as the same on the design's terms."""
        slopes = self.slopes(coefficients[..., 1:])
        intercept = coefficients[..., 0] - slopes[..., self.kept] @ self.mean
        return np.concatenate([intercept[..., None], slopes], axis=-1)

    def notes(self, design: Design) -> list[Note]:
        names = np.delete(np.array(design.encoding.term_names, object), self.kept)
        message = f"Terms that are constant, or that earlier ones determine, were left out: {listing(names, 50)}."
        return [Note(code="aliased", message=message)] if len(names) else []


def varying_terms(design: Design, moments: Moments) -> Basis:
    """Every term that is not constant."""
    spread = moments.spread(design)
    kept = np.flatnonzero(spread)
    return Basis(design.terms, kept, moments.mean[kept], spread[kept])


def independent_terms(design: Design, moments: Moments) -> Basis:
    """As R does, leave out each term that earlier ones determine; whiten the rest if they nearly do.

    With no more rows than terms that would drop the later terms for no fault of theirs, so all stay.
    """
    basis = varying_terms(design, moments)
    if is_wide(design) or is_well_conditioned(correlation(moments, basis)):
        return basis
    # X'X squares the condition number, so decide on the triangle of a QR decomposition instead.
    triangle = design.changed(basis).sum(_triangle, _merge_triangles)[1:, 1:] / np.sqrt(design.total)
    noise = _DATA_ROUNDING * magnitude(design, moments.mean)[basis.kept] / basis.spread
    positions, inverse = _orthogonalise(triangle, noise)
    basis = basis.subset(positions)
    return basis if is_well_conditioned(correlation(moments, basis)) else replace(basis, rotation=inverse)


def is_wide(design: Design) -> bool:
    """Whether there are no more rows than terms, the intercept among them."""
    return design.total <= design.terms + 1


def correlation(moments: Moments, basis: Basis) -> Floats:
    return np.asarray(moments.covariance()[np.ix_(basis.kept, basis.kept)] / np.outer(basis.spread, basis.spread))


def inverse_root(matrix: Floats) -> Floats | None:
    """A lower triangle R with R'R the inverse of a symmetric matrix; None if it is not positive definite."""
    if not len(matrix):
        return matrix
    factor, failed = scipy.linalg.lapack.dpotrf(matrix, lower=True)
    return None if failed else np.ascontiguousarray(scipy.linalg.lapack.dtrtri(factor, lower=True)[0])


def is_well_conditioned(correlations: Floats) -> bool:
    root = inverse_root(correlations)
    return root is not None and bool((np.square(root).sum(axis=0) < 1 / _WELL_CONDITIONED).all())


def _triangle(block: Block) -> Floats:
    rows = block.x.dense() if block.weights is None else block.x.dense() * np.sqrt(block.weights)
    return _upper(rows.T)


def _merge_triangles(first: Floats, second: Floats) -> Floats:
    return _upper(np.concatenate([first, second]))


def _upper(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _orthogonalise(columns: Floats, noise: Floats) -> tuple[Ints, Floats]:
    """Gram-Schmidt in order on unit columns: those kept, and the matrix that makes them orthonormal."""
    count = columns.shape[1]
    axes, inverse = np.zeros((count, len(columns))), np.zeros((count, count))
    kept: list[int] = []
    for position, column in enumerate(columns.T):
        rank = len(kept)
        residual, along = column, np.zeros(rank)
        for _ in range(2):  # The second round removes what rounding left of the first.
            part = axes[:rank] @ residual
            residual, along = residual - part @ axes[:rank], along + part
        length = float(np.linalg.norm(residual))
        combination = inverse[:rank, :rank] @ along
        if length > _DEPENDENT + min(0.01, noise[position] + np.abs(combination) @ noise[kept]):
            axes[rank] = residual / length
            inverse[:rank, rank], inverse[rank, rank] = -combination / length, 1 / length
            kept.append(position)
    return np.array(kept, np.intp), inverse[: len(kept), : len(kept)]
