"""Quadratic discriminant analysis, as MASS::qda."""

import functools
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from models.account.summary import Summary
from models.arrays import Floats
from models.blocks.design import Design
from models.classifiers.base import Additive, Algorithm, Fitted
from models.classifiers.gaussian import GaussianParams, Gaussians, Remedies, fit_gaussians
from models.classifiers.rowwise import row_products, softmax


@dataclass(frozen=True)
class Quadratic(Additive):
    """Each class scores constant − |root (x − its mean)|² / 2."""

    SHAPES: ClassVar = {
        "constants": ("classes",),
        "means": ("classes", "terms"),
        "roots": ("classes", "rank", "terms"),
        "mean": ("terms",),
    }

    constants: Floats
    means: Floats
    roots: Floats
    mean: Floats

    def probabilities(self, x: Floats) -> Floats:
        # Classes × rows × 1 × terms, so that every row has a product of its own, whatever its batch.
        offsets = np.subtract(x.T[:, None], self.means[:, None, None], order="C")
        whitened = (offsets @ self.roots.mT[:, None])[:, :, 0]
        return softmax(self.constants[:, None] - 0.5 * np.vecdot(whitened, whitened))

    @property
    def row_cost(self) -> int:
        return self.roots.size // 2 + 4 * self.means.size

    def attribute(self, x: Floats, label: int) -> tuple[float, Floats]:
        """A quadratic changes by the step times its gradient halfway, which shares cross terms evenly."""
        root, offset = self.roots[label], self.mean - self.means[label]
        step = x - self.mean[:, None]
        gradient = -row_products(root.T, row_products(root, offset[:, None] + step / 2))
        return float(self.constants[label] - np.square(root @ offset).sum() / 2), step * gradient


def fit(design: Design, params: GaussianParams, final: bool, guide: Remedies | None = None) -> Fitted:
    gaussians = fit_gaussians(design, params, final, guide, pooled=False)
    constants = np.log(gaussians.priors) + [np.log(np.diag(root)).sum() for root in gaussians.roots]
    roots = np.ascontiguousarray(gaussians.basis.slopes(np.array(gaussians.roots)))
    classifier = Quadratic(constants, gaussians.moments.means, roots, gaussians.moments.mean)
    refit = functools.partial(fit, params=params, final=False, guide=gaussians.remedies)
    return Fitted(classifier, lambda positive: _summary(design, gaussians), gaussians.notes, refit=refit)


def _summary(design: Design, gaussians: Gaussians) -> Summary:
    moments = gaussians.moments
    variances = np.diagonal(moments.scatter, axis1=1, axis2=2) / np.maximum(moments.counts - 1, 1)[:, None]
    deviations = np.sqrt(np.maximum(variances, 0)) * design.encoding.scale
    return gaussians.summary(
        design,
        standard_deviations=deviations[:, gaussians.basis.kept].tolist(),
    )


ALGORITHM = Algorithm(
    "qda",
    GaussianParams,
    Quadratic,
    fit,
    cost=lambda size: (size.rows + size.terms) * size.terms**2 * size.classes,
    memory=lambda size: 8 * 12 * size.classes * size.terms**2,
)
