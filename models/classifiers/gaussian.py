"""What LDA and QDA share: normal classes, whose covariances are shrunk only if they must be."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from models.account.notes import Note
from models.account.summary import Summary
from models.arrays import Floats
from models.blocks.design import Design
from models.classifiers.basis import Basis, independent_terms, inverse_root
from models.classifiers.moments import Moments, class_moments
from models.classifiers.priors import PriorParams, class_priors
from models.errors import FitError, listing
from models.spec import Share

_SINGULAR = 1e-12  # A term is fixed within a class if the others leave less than this of its variance there,
_CONSTANT = 1e-24  # or if that variance is this small beside its variance over all rows.
_LEAST_SHRINKAGE = 0.01


class GaussianParams(PriorParams):
    """Parameters of LDA and QDA."""

    shrinkage: Share | Literal["auto"] = "auto"
    """From 0 to 1, towards the identity on standardised terms. `auto`: none unless a covariance is singular."""


@dataclass(frozen=True)
class Gaussians:
    """Normal classes in the coordinates of `basis`."""

    basis: Basis
    priors: Floats
    means: Floats
    roots: list[Floats]
    """For the pooled covariance or each class's, R with R'R its inverse."""
    shrinkage: list[float]
    moments: Moments
    """In the design's own coordinates."""
    notes: list[Note]

    def summary(self, design: Design, **more: Any) -> Summary:
        return Summary(
            priors=self.priors.tolist(),
            terms=[design.encoding.term_names[term] for term in self.basis.kept],
            means=design.encoding.in_units(self.moments.means)[:, self.basis.kept].tolist(),
            **more,
        )


def fit_gaussians(design: Design, params: GaussianParams, final: bool, *, pooled: bool) -> Gaussians:
    """Estimate with MASS's divisors, n − K or n_k − 1."""
    priors = class_priors(design, params, final)
    detail: Literal["pooled", "each"] = "pooled" if pooled else "each"
    moments = class_moments(design, detail)
    basis = independent_terms(design, moments)
    notes = basis.notes(design)
    freedom = np.array([design.total - design.classes]) if pooled else moments.counts - 1
    divisors = np.maximum(freedom, 1)[:, None, None]

    means = (moments.means[:, basis.kept] - basis.mean) / basis.spread
    spread = basis.spread * np.sqrt(design.total / (design.total - 1))
    covariances = moments.scatter[:, basis.kept][:, :, basis.kept] / divisors
    covariances /= np.outer(basis.spread, basis.spread)
    identity = np.diag((spread / basis.spread) ** 2)

    if params.shrinkage in ("auto", 0):
        exact = None if basis.rotation is None else class_moments(design.changed(basis), detail)
        unshrunk = covariances if exact is None else exact.scatter / divisors
        roots = [_root(c) if f >= len(c) else None for c, f in zip(unshrunk, freedom, strict=True)]
        singular = [index for index, root in enumerate(roots) if root is None]
        if not singular:
            whole = [root for root in roots if root is not None]
            means = means if exact is None else exact.means
            return Gaussians(basis, priors, means, whole, [0.0] * len(whole), moments, notes)
        cause = _cause(design, basis, covariances, singular, pooled)
        if params.shrinkage == 0:
            raise FitError("singular_covariance", f"{cause} Set 'shrinkage' to 'auto' or above 0.")
        amounts = [_amount(covariances[i], freedom[i]) if i in singular else 0.0 for i in range(len(roots))]
        used = ", ".join(f"{amounts[index]:.3g}" for index in singular[:12])
        notes.append(Note(code="shrinkage", message=f"{cause} Shrinkage of {used} was applied there."))
    else:
        amounts = [float(params.shrinkage)] * len(covariances)

    shrunk = []
    for covariance, amount in zip(covariances, amounts, strict=True):
        least = max(amount, 0 if basis.rotation is None else 1e-10)  # Nearly dependent terms need a trace.
        root = inverse_root((1 - least) * covariance + least * identity)
        if root is None:
            raise FitError("singular_covariance", "A covariance is still singular. Raise 'shrinkage'.")
        shrunk.append(root)
    return Gaussians(basis.standard(), priors, means, shrunk, amounts, moments, notes)


def _root(covariance: Floats) -> Floats | None:
    root = inverse_root(covariance) if (np.diag(covariance) > _CONSTANT).all() else None
    if root is None or (np.square(root).sum(axis=0) * np.diag(covariance) > 1 / _SINGULAR).any():
        return None
    return root


def _amount(covariance: Floats, freedom: float) -> float:
    """The shrinkage with the least expected squared error: Σ var(s_ij) / Σ (s_ij − δ_ij)².

    That is Ledoit and Wolf's rule, with var(s_ij) = (s_ij² + s_ii s_jj) / freedom as for normal data.
    """
    if freedom < 1:
        return 1.0
    noise = (np.square(covariance).sum() + np.trace(covariance) ** 2) / freedom
    distance = np.square(covariance - np.eye(len(covariance))).sum()
    return float(np.clip(noise / distance, _LEAST_SHRINKAGE, 1))


def _cause(design: Design, basis: Basis, covariances: Floats, singular: list[int], pooled: bool) -> str:
    flat = (np.diagonal(covariances[singular], axis1=1, axis2=2) <= _CONSTANT).any(axis=0)
    where = "the classes" if pooled else f"class {listing(design.rows.classes[k] for k in singular)}"
    names = [design.encoding.term_names[term] for term in basis.kept[flat]]
    why = f"{listing(names)} never varies there" if names else "it has too few rows, or dependent terms"
    return f"The covariance within {where} is singular: {why}."
