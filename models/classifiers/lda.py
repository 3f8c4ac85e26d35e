"""Linear discriminant analysis, as MASS::lda."""

import functools

import numpy as np

from models.account.summary import Summary
from models.blocks.design import Design
from models.classifiers.base import Algorithm, Fitted
from models.classifiers.gaussian import GaussianParams, Gaussians, Remedies, fit_gaussians
from models.classifiers.linear import Linear

_NEGLIGIBLE = 1e-4  # MASS's `tol`: a discriminant this much weaker than the first is not reported.


def fit(design: Design, params: GaussianParams, final: bool, guide: Remedies | None = None) -> Fitted:
    """Class k scores log prior + m'S⁻¹z − m'S⁻¹m / 2, for its mean m and the pooled covariance S."""
    gaussians = fit_gaussians(design, params, final, guide, pooled=True)
    (root,) = gaussians.roots
    whitened = gaussians.means @ root.T
    intercepts = np.log(gaussians.priors) - np.square(whitened).sum(axis=1) / 2
    standard = np.column_stack([intercepts, whitened @ root])
    coefficients = gaussians.basis.restore(gaussians.basis.from_standard(standard))
    classifier = Linear(
        coefficients[:, 0].copy(),
        coefficients[:, 1:].copy(),
        gaussians.moments.mean,
        np.empty((0, 1 + design.terms)),
    )
    refit = functools.partial(fit, params=params, final=False, guide=gaussians.remedies)
    return Fitted(classifier, lambda positive: _summary(design, gaussians), gaussians.notes, refit=refit)


def _summary(design: Design, gaussians: Gaussians) -> Summary:
    """The discriminants are the principal axes of the whitened class means, weighted by their priors."""
    (root,) = gaussians.roots
    whitened = (gaussians.means - gaussians.priors @ gaussians.means) @ root.T
    _, strengths, axes = np.linalg.svd(whitened * np.sqrt(gaussians.priors)[:, None], full_matrices=False)
    count = min(design.classes - 1, int(np.count_nonzero(strengths > _NEGLIGIBLE * strengths.max(initial=0))))
    axes = axes[:count] * np.where(axes[:count] @ (whitened[-1] - whitened[0]) < 0, -1, 1)[:, None]
    scaling = gaussians.basis.slopes(axes @ root) / design.encoding.scale
    trace = strengths[:count] ** 2
    return gaussians.summary(
        design,
        scaling=scaling.T[gaussians.basis.kept].tolist(),
        proportion_of_trace=(trace / trace.sum()).tolist(),
    )


ALGORITHM = Algorithm(
    "lda",
    GaussianParams,
    Linear,
    fit,
    cost=lambda size: size.rows * size.cells * (size.cells + size.classes + 40) + size.terms**3,
    memory=lambda size: 8 * 12 * size.terms * (size.terms + size.classes),
)
