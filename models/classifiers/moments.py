"""Counts, means and scatter of the terms within each class."""

import functools
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from models.arrays import Floats, Ints
from models.blocks.coded import CodedMatrix, coded_terms
from models.blocks.design import Block, Design
from models.blocks.matrix import DenseMatrix, Matrix
from models.parallel import spans

Detail: TypeAlias = Literal["diagonal", "pooled", "each"]

_CANCELLATION = 1e-5  # A sum of squares that loses more than this share to its mean is taken again.
_COUNT_ROUNDING = 1e-11  # An indicator that keeps less of it than this never varies.
_ROUNDING = 1e-15  # A spread this small beside a term's own size is rounding, not data.


@dataclass(frozen=True)
class Moments:
    counts: Floats
    means: Floats
    """Classes × terms."""
    scatter: Floats
    """Sums of squares about the class means: classes × terms (`diagonal`), 1 × terms × terms (`pooled`),
    or classes × terms × terms (`each`)."""

    @functools.cached_property
    def mean(self) -> Floats:
        return np.asarray(self.counts @ self.means / self.counts.sum())

    @functools.cached_property
    def variance(self) -> Floats:
        """Of each term over all rows, with divisor n."""
        variance: Floats = _diagonals(self.scatter).sum(axis=0) + self.counts @ (self.means - self.mean) ** 2
        return np.asarray(np.maximum(variance, 0) / self.counts.sum())

    def of(self, terms: Ints) -> "Moments":
        """Of some terms, for a scatter that is not `diagonal`."""
        if len(terms) == len(self.mean):
            return self
        return Moments(self.counts, self.means[:, terms], self.scatter.take(terms, axis=1).take(terms, axis=2))

    def correlation(self, terms: Ints) -> Floats:
        """Of some terms that vary, over all rows."""
        own = self.of(terms)
        between = (own.means - own.mean).T * np.sqrt(own.counts)
        products: Floats = between @ between.T
        for scatter in own.scatter:
            products += scatter
        lengths = np.sqrt(products.diagonal())
        products /= lengths
        products /= lengths[:, None]
        return products

    def spread(self, design: Design) -> Floats:
        """Each term's standard deviation (divisor n), and exactly zero for a constant one."""
        spread = np.sqrt(self.variance)
        return np.where(spread > _ROUNDING * magnitude(design, self.mean), spread, 0.0)


def magnitude(design: Design, mean: Floats) -> Floats:
    """The size of each term before or after it was centred, which sets the size of its rounding errors."""
    return np.maximum(np.abs(design.encoding.in_units(mean)) / design.encoding.scale, np.abs(mean))


def class_moments(design: Design, detail: Detail, kept: Ints | None = None) -> Moments:
    """One pass about the encoding's centre, and a second about the class means only if that lost digits.

    For a design in other coordinates, `kept` gives the terms that they stand for.
    """
    moments, squares = _moments_about(design, detail, None)
    is_coded = coded_terms(design.encoding)[slice(None) if kept is None else kept]
    if ((_diagonals(moments.scatter) < _CANCELLATION * squares) & ~is_coded).any():
        moments, squares = _moments_about(design, detail, np.where(is_coded, 0, moments.means))
    if is_coded.any():  # Their sums are counts, so what is left of a constant one is only the weights' rounding.
        labels, terms = (is_coded & (_diagonals(moments.scatter) <= _COUNT_ROUNDING * squares)).nonzero()
        moments.scatter[labels, terms] = moments.scatter[labels, ..., terms] = 0
    return moments


def _moments_about(design: Design, detail: Detail, centres: Floats | None) -> tuple[Moments, Floats]:
    """With the sums of squares about each class's centre, of which the scatter is what the means leave."""
    counts = design.rows.class_weights
    sums, products = design.sum(functools.partial(_sums, design.classes, detail, centres))
    squares = _diagonals(products).copy()
    shift = sums / np.maximum(counts, 1e-300)[:, None]
    if detail == "diagonal":
        products -= sums * shift
    elif detail == "pooled":
        products -= sums.T @ shift
    else:
        products -= sums[:, :, None] * shift[:, None, :]
    return Moments(counts, shift if centres is None else centres + shift, products), squares


def _diagonals(scatter: Floats) -> Floats:
    return scatter if scatter.ndim == 2 else np.diagonal(scatter, axis1=1, axis2=2)


def _sums(classes: int, detail: Detail, centres: Floats | None, block: Block) -> tuple[Floats, Floats]:
    x = block.x if centres is None else _centred(block.x, np.pad(centres.T, ((1, 0), (0, 0))), block.labels)
    members = block.labels == np.arange(classes)[:, None]
    if detail == "each":
        products = np.zeros((classes, x.width, x.width))
        for own, rows in zip(products, map(np.flatnonzero, members), strict=True):
            for part in spans(len(rows), x.part_rows()):
                own += x.take(rows[part]).gram(None if block.weights is None else block.weights[rows[part]])
        return products[:, 0, 1:].copy(), products[:, 1:, 1:]  # The column of ones gives the sums.
    shares = block.weigh(members.astype(np.float64))
    products = x.squares(shares)[:, 1:] if detail == "diagonal" else x.gram(block.weights)[None, 1:, 1:]
    return x.rmatvec(shares)[:, 1:], products


def _centred(x: Matrix, centres: Floats, labels: Ints) -> Matrix:
    """Less each row's class's centre, for width × classes centres. Coded terms stay as they are."""
    if isinstance(x, CodedMatrix):
        return x.with_numbers(x.numbers.dense() - centres[x.number_columns][:, labels])
    return DenseMatrix(x.dense() - centres[:, labels])
