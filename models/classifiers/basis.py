"""The terms that a fit uses, in coordinates in which its equations are well conditioned."""

from dataclasses import dataclass

import numpy as np
import scipy

from models.account.notes import Note
from models.arrays import Floats, Ints
from models.blocks.coded import CodedMatrix
from models.blocks.design import Design
from models.blocks.matrix import DenseMatrix, Matrix
from models.classifiers.moments import Moments
from models.errors import listing

_LISTED_TERMS = 50


@dataclass(frozen=True)
class Basis:
    """The coordinates z = rotation · (1, x[kept]), of which the first is the ones.

    Blocks are never centred or scaled, which would cost a copy and undo their codes. Whatever is defined on
    standardised terms converts its sums and its answer instead.
    """

    terms: int
    kept: Ints
    mean: Floats
    """Of each coordinate but the ones."""
    spread: Floats
    rotation: Floats | None = None
    """None for the terms themselves. A square one leaves coded terms as they are."""

    def __call__(self, x: Matrix) -> Matrix:
        x = x if len(self.kept) == self.terms else x.select(self.columns)
        if self.rotation is None:
            return x
        if isinstance(x, CodedMatrix) and len(self.rotation) == x.width:
            return x.with_numbers(x.matvec(self.rotation[x.number_columns]))
        return DenseMatrix(x.matvec(self.rotation))

    @property
    def size(self) -> int:
        """The coordinates but the ones."""
        return len(self.spread)

    @property
    def columns(self) -> Ints:
        """The columns of a block that are kept."""
        return np.concatenate([[0], 1 + self.kept])

    @property
    def is_plain(self) -> bool:
        """Whether the coordinates are the design's own."""
        return self.rotation is None and self.size == self.terms

    def of(self, design: Design) -> Design:
        """A design in these coordinates."""
        return design if self.is_plain else design.changed(self)

    def subset(self, positions: Ints) -> "Basis":
        """Some of the terms, without a rotation."""
        return Basis(self.terms, self.kept[positions], self.mean[positions], self.spread[positions])

    def restore(self, coefficients: Floats) -> Floats:
        """Coefficients on z (in the last axis) as the same on the design's terms."""
        if self.is_plain:
            return coefficients
        restored = np.zeros((*coefficients.shape[:-1], 1 + self.terms))
        restored[..., self.columns] = coefficients if self.rotation is None else coefficients @ self.rotation
        return restored

    def adopt(self, coefficients: Floats) -> Floats:
        """The reverse of `restore`, for a square rotation. Terms that are not kept are passed over."""
        kept = coefficients[..., self.columns]
        if self.rotation is None:
            return kept
        solved: Floats = scipy.linalg.lu_solve(
            scipy.linalg.lu_factor(self.rotation.T), kept.reshape(-1, 1 + self.size).T
        )
        return solved.T.reshape(kept.shape)

    def from_standard(self, coefficients: Floats) -> Floats:
        """Coefficients (in the last axis) on standardised coordinates, as the same on z."""
        slopes = coefficients[..., 1:] / self.spread
        return np.concatenate([(coefficients[..., 0] - slopes @ self.mean)[..., None], slopes], axis=-1)

    def standardise_sums(self, sums: Floats) -> None:
        """Turn sums of z (in the last axis) into those of the standardised coordinates, in place."""
        sums[..., 1:] -= sums[..., :1] * self.mean
        sums[..., 1:] /= self.spread

    def slopes(self, slopes: Floats) -> Floats:
        """Slopes (in the last axis) on standardised coordinates, as slopes on the design's terms."""
        no_intercept = np.zeros((*slopes.shape[:-1], 1))
        return self.restore(np.concatenate([no_intercept, slopes / self.spread], axis=-1))[..., 1:]

    def notes(self, design: Design) -> list[Note]:
        if len(self.kept) == self.terms:
            return []
        names = listing(np.delete(np.array(design.encoding.term_names, object), self.kept), _LISTED_TERMS)
        message = f"Terms that are constant, or that earlier ones determine, were left out: {names}."
        return [Note(code="aliased", message=message)]


def varying_terms(design: Design, moments: Moments) -> Basis:
    """Every term that is not constant."""
    spread = moments.spread(design)
    kept = spread.nonzero()[0]
    return Basis(design.terms, kept, moments.mean[kept], spread[kept])


def is_wide(design: Design) -> bool:
    """Whether there are no more rows than terms, the intercept among them."""
    return design.total <= design.terms + 1


def inverse_root(matrix: Floats) -> Floats | None:
    """A lower triangle R with R'R the inverse of a symmetric matrix; None if it is not positive definite."""
    if not len(matrix):
        return matrix
    # The transposes are free, and spare LAPACK two changes of layout.
    factor, failed = scipy.linalg.lapack.dpotrf(matrix.T, lower=False)
    return None if failed else scipy.linalg.lapack.dtrtri(factor, lower=False, overwrite_c=True)[0].T
