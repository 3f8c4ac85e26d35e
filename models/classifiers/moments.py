"""Counts, means and scatter of the terms within each class."""

import functools
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from models.arrays import Floats
from models.blocks.design import Block, Design
from models.parallel import spans

Detail: TypeAlias = Literal["diagonal", "pooled", "each"]

_CANCELLATION = 1e-5  # A sum of squares that loses more than this share to its mean is taken again.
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
        within = self.scatter if self.scatter.ndim == 2 else np.diagonal(self.scatter, axis1=1, axis2=2)
        variance: Floats = within.sum(axis=0) + self.counts @ (self.means - self.mean) ** 2
        return np.asarray(np.maximum(variance, 0) / self.counts.sum())

    def covariance(self) -> Floats:
        """Of the terms over all rows, with divisor n."""
        between = (self.means - self.mean).T * np.sqrt(self.counts)
        covariance: Floats = (self.scatter.sum(axis=0) + between @ between.T) / self.counts.sum()
        return covariance

    def spread(self, design: Design) -> Floats:
        """Each term's standard deviation (divisor n), and exactly zero for a constant one."""
        spread = np.sqrt(self.variance)
        return np.where(spread > _ROUNDING * magnitude(design, self.mean), spread, 0.0)


def magnitude(design: Design, mean: Floats) -> Floats:
    """The size of each term before it was centred, which sets the size of its rounding errors."""
    return np.abs(design.encoding.in_units(mean)) / design.encoding.scale


def class_moments(design: Design, detail: Detail) -> Moments:
    """One pass about the encoding's centre, and a second about the class means only if that lost digits."""
    counts = design.rows.class_weights
    means = None
    for _ in range(2):
        sums, squares = design.sum(functools.partial(_sums, design.classes, detail, means))
        shift = sums / np.maximum(counts, 1e-300)[:, None]
        if detail == "diagonal":
            lost = sums * shift
        else:
            lost = (sums.T @ shift)[None] if detail == "pooled" else sums[:, :, None] * shift[:, None, :]
        scatter = squares - lost
        means = shift if means is None else means + shift
        kept, whole = (a if detail == "diagonal" else np.diagonal(a, 0, 1, 2) for a in (scatter, squares))
        if (kept >= _CANCELLATION * whole).all():
            break
    assert means is not None
    return Moments(counts, means, scatter)


def _sums(classes: int, detail: Detail, means: Floats | None, block: Block) -> tuple[Floats, Floats]:
    x = block.x.dense()
    x = x if means is None else x - np.pad(means.T, ((1, 0), (0, 0)))[:, block.labels]
    members = block.labels == np.arange(classes)[:, None]
    if detail == "each":
        products = np.zeros((classes, len(x), len(x)))
        for own, rows in zip(products, map(np.flatnonzero, members), strict=True):
            for part in spans(len(rows), block.x.parts()[0].stop):
                taken = x.take(rows[part], axis=1, mode="clip")
                if block.weights is not None:
                    taken *= np.sqrt(block.weights[rows[part]])
                own += taken @ taken.T
        return products[:, 0, 1:], products[:, 1:, 1:]  # The row of ones gives the sums.
    x, shares = x[1:], block.weigh(members.astype(np.float64))
    sums = shares @ x.T
    if detail == "diagonal":
        return sums, np.sum([shares[:, part] @ np.square(x[:, part]).T for part in block.x.parts()], axis=0)
    if block.weights is not None:
        x = x * np.sqrt(block.weights)
    return sums, (x @ x.T)[None]
