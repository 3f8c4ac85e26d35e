"""Finding the terms that earlier ones determine, as R does, and whitening those that nearly are.

Correlations square the condition number, so they can only show that all is well. Anything else is decided on a
square root of them, taken from the rows.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np
import scipy

from models.arrays import Floats, Ints
from models.blocks.coded import coded_terms
from models.blocks.design import Block, Design
from models.classifiers.basis import Basis, inverse_root, is_wide, varying_terms
from models.classifiers.moments import Moments, magnitude
from models.parallel import spans

_WELL_CONDITIONED = 1e-6  # The least share of a term's variance left by the others that X'X can resolve.
_DEPENDENT = 1e-10  # A term is determined by earlier ones if they leave less of its spread than this,
_DATA_ROUNDING = 1e-14  # or no more than the rounding of the numbers involved, written with 15 digits,
_COUNT_ROUNDING = 1e-11  # or of the root of the counts that stand for coded terms.
_MOST_ROUNDING = 0.01  # More of its spread than this is never put down to rounding.
_LEAST_PIVOT = 1e-11  # Levels that are independent at all differ in a whole row, which leaves more than this.
_NO_CANCELLATION = 0.7  # A projection that leaves less of a unit vector is made again (Daniel and others, 1976).
_PANEL = 64  # Columns projected together, as one matrix product.


def independent_terms(design: Design, moments: Moments) -> Basis:
    """With no more rows than terms, later terms would go for no fault of their own, so then all stay."""
    basis = varying_terms(design, moments)
    if is_wide(design) or _is_well_conditioned(moments.correlation(basis.kept)):
        return basis
    noise = _DATA_ROUNDING * magnitude(design, moments.mean)[basis.kept] / basis.spread
    noise[coded_terms(design.encoding)[basis.kept]] = _COUNT_ROUNDING
    root = _root_of(design, moments, basis)
    positions = _independent_columns(root.matrix, noise)
    if len(positions) < basis.size:
        basis = basis.subset(positions)
        if _is_well_conditioned(moments.correlation(basis.kept)):
            return basis
        root = _root_of(design, moments, basis)
    return _whitened(basis, root)


def plainly_independent_terms(design: Design, moments: Moments) -> Basis | None:
    """All the terms, if none is even nearly determined by the others."""
    basis = varying_terms(design, moments)
    return basis if basis.is_plain and _is_well_conditioned(moments.correlation(basis.kept)) else None


def _is_well_conditioned(correlations: Floats) -> bool:
    root = inverse_root(correlations)
    return root is not None and bool((np.einsum("ij,ij->j", root, root) < 1 / _WELL_CONDITIONED).all())


@dataclass(frozen=True)
class _Root:
    matrix: Floats
    """M, with M'M the terms' correlations."""
    numbers: Ints
    """The positions of the terms that are not coded."""
    residuals: Floats
    """For each of those, the coefficients that give what the coded terms leave of it."""
    triangle: Floats
    """R of those residuals' QR decomposition."""


def _root_of(design: Design, moments: Moments, basis: Basis) -> _Root:
    """Counts of levels are exact, so Cholesky serves for coded terms. What they leave of the rest takes a QR.

    With the coded terms first, M = [[U, U'⁻¹ C], [0, R]], for their factor U and their correlations C with the rest.
    """
    is_coded = coded_terms(design.encoding)[basis.kept]
    levels, numbers = np.flatnonzero(is_coded), np.flatnonzero(~is_coded)
    residuals = np.zeros((len(numbers), 1 + basis.size))
    residuals[np.arange(len(numbers)), 1 + numbers] = 1
    top = np.zeros((0, basis.size))
    if len(levels):
        correlations = moments.correlation(basis.kept)
        factor, pivots, rank, _ = scipy.linalg.lapack.dpstrf(correlations[np.ix_(levels, levels)], tol=_LEAST_PIVOT)
        levels = levels[pivots - 1]
        top = np.zeros((rank, basis.size))
        top[:, levels] = np.triu(factor[:rank])
        upper, independent = factor[:rank, :rank], levels[:rank]
        top[:, numbers] = scipy.linalg.solve_triangular(upper, correlations[np.ix_(independent, numbers)], trans="T")
        residuals[:, 1 + independent] = -scipy.linalg.solve_triangular(upper, top[:, numbers]).T
    residuals = basis.from_standard(residuals)
    with_ones = np.vstack([np.eye(1, design.width), basis.restore(residuals)])
    triangle = design.sum(functools.partial(_triangle, with_ones), _merge_triangles)[1:, 1:] / np.sqrt(design.total)
    bottom = np.zeros((len(triangle), basis.size))
    bottom[:, numbers] = triangle
    return _Root(np.vstack([top, bottom]), numbers, residuals, triangle)


def _whitened(basis: Basis, root: _Root) -> Basis:
    """The numbers become uncorrelated with each other and with the coded terms, which stay as they are."""
    rotation, mean, spread = np.eye(1 + basis.size), basis.mean.copy(), basis.spread.copy()
    rotation[1 + root.numbers] = scipy.linalg.solve_triangular(root.triangle, root.residuals, trans="T")
    mean[root.numbers], spread[root.numbers] = 0, 1
    return replace(basis, mean=mean, spread=spread, rotation=rotation)


def _triangle(combinations: Floats, block: Block) -> Floats:
    rows = block.x.matvec(combinations)
    return _upper((rows if block.weights is None else rows * np.sqrt(block.weights)).T)


def _merge_triangles(first: Floats, second: Floats) -> Floats:
    return _upper(np.concatenate([first, second]))


def _upper(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _independent_columns(columns: Floats, noise: Floats) -> Ints:
    """Gram-Schmidt on unit columns, in order: those that the earlier ones do not determine."""
    count = columns.shape[1]
    axes, lower = np.zeros((count, len(columns))), np.zeros((count, count))  # The kept columns are lower · axes.
    kept: list[int] = []
    for panel in spans(count, _PANEL):
        first = len(kept)
        residuals = columns[:, panel].T.copy()
        alongs = np.zeros((len(residuals), count))
        alongs[:, :first] = _project_out(axes[:first], residuals)
        for position, residual, along in zip(range(panel.start, panel.stop), residuals, alongs, strict=True):
            rank = len(kept)
            along[first:rank] = _project_out(axes[first:rank], residual)
            if np.linalg.norm(residual) < _NO_CANCELLATION:
                along[:rank] += _project_out(axes[:rank], residual)
            length = float(np.linalg.norm(residual))
            rounding = 0.0
            if _DEPENDENT < length <= _DEPENDENT + _MOST_ROUNDING:
                combination = scipy.linalg.solve_triangular(lower[:rank, :rank].T, along[:rank])
                rounding = min(_MOST_ROUNDING, noise[position] + np.abs(combination) @ noise[kept])
            if length > _DEPENDENT + rounding:
                along[rank] = length
                axes[rank], lower[rank] = residual / length, along
                kept.append(position)
    return np.array(kept, np.intp)


def _project_out(axes: Floats, vectors: Floats) -> Floats:
    """Remove from vectors, in place, their parts along orthonormal axes. Gives the sizes of those parts."""
    parts = vectors @ axes.T
    vectors -= parts @ axes
    return parts
