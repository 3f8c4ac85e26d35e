"""What LDA and QDA share: normal classes, whose covariances are helped only where the rows cannot show them."""

import itertools
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy

from models.account.notes import Note
from models.account.summary import Summary
from models.arrays import Bools, Floats
from models.blocks.design import Design
from models.classifiers.basis import Basis, inverse_root, varying_terms
from models.classifiers.dependence import independent_terms
from models.classifiers.moments import Detail, Moments, class_moments
from models.classifiers.priors import PriorParams, class_priors
from models.classifiers.spreads import FLAT, borrow_variances, borrowing_note, names_of, rare_flags
from models.errors import FitError, listing
from models.spec import Share
from models.tables.cells import Label

_ROWS_A_TERM = 2  # With fewer, a covariance's smallest directions are mostly chance, and its inverse magnifies them.
_SINGULAR = 1e-12  # A term is fixed within a class if the others leave less than this of its variance there.
_NO_VARIANCE = 1e-10  # The same for a direction, beside its variance in all the classes.
_LEAST_SHRINKAGE = 0.01
_TRACE = 1e-10  # Enough shrinkage to factor the covariance of nearly dependent terms.
_LISTED_AMOUNTS = 12


class GaussianParams(PriorParams):
    """Parameters of LDA and QDA."""

    shrinkage: Share | Literal["auto"] = "auto"
    """From 0 to 1, towards the identity on standardised terms. `auto`: none unless a covariance has under two rows
    a term, or is singular."""


@dataclass(frozen=True)
class Remedies:
    """What a fit on all rows decided, for its folds to follow."""

    shrunk: frozenset[Label]
    """The classes whose covariance was shrunk."""
    rare_flags: frozenset[str]


@dataclass(frozen=True)
class Gaussians:
    """Normal classes in the standardised coordinates of `basis`."""

    basis: Basis
    priors: Floats
    means: Floats
    roots: list[Floats]
    """For the pooled covariance or each class's, R with R'R its inverse."""
    shrinkage: list[float]
    moments: Moments
    """In the design's own coordinates."""
    remedies: Remedies
    notes: list[Note]

    def summary(self, design: Design, **more: Any) -> Summary:
        return Summary(
            priors=self.priors.tolist(),
            terms=[design.encoding.term_names[term] for term in self.basis.kept],
            means=design.encoding.in_units(self.moments.means)[:, self.basis.kept].tolist(),
            shrinkage=self.shrinkage,
            **more,
        )


def fit_gaussians(
    design: Design, params: GaussianParams, final: bool, guide: Remedies | None, *, pooled: bool
) -> Gaussians:
    """Estimate with MASS's divisors, n − K or n_k − 1."""
    priors = class_priors(design, params, final)
    detail: Detail = "pooled" if pooled else "each"
    moments = class_moments(design.for_one_pass(), detail)
    freedom = np.array([design.total - design.classes]) if pooled else moments.counts - 1
    basis, is_shrunk = _plan(design, moments, params, guide, pooled)
    notes = basis.notes(design)

    trace = 0.0
    if basis.rotation is not None and is_shrunk.any():  # Shrinkage is defined on the terms themselves.
        basis = Basis(design.terms, basis.kept, moments.mean[basis.kept], moments.spread(design)[basis.kept])
        trace = _TRACE
    own = moments.of(basis.kept) if basis.rotation is None else class_moments(basis.of(design), detail, basis.kept)
    means = (own.means - basis.mean) / basis.spread
    covariances = own.scatter / np.maximum(freedom, 1)[:, None, None]
    covariances /= basis.spread * basis.spread[:, None]

    can_borrow = not pooled and params.shrinkage != 0
    is_rare, borrowed = np.zeros(design.terms, bool), []
    if can_borrow:
        is_rare = rare_flags(design, moments, guide.rare_flags if guide else None)
        borrowed = _borrow_terms(design, basis, covariances, is_rare[basis.kept])
    exact = {int(index): _root(covariances[index], trace) for index in (~is_shrunk).nonzero()[0]}
    singular = [index for index, root in exact.items() if root is None]
    mended = _borrow_directions(covariances, freedom, singular, trace) if can_borrow else {}
    if borrowed or mended:
        notes.append(borrowing_note(borrowed))

    roots, amounts = [], []
    for index, covariance in enumerate(covariances):
        root, amount = mended.get(index, exact.get(index)), 0.0
        if root is None:
            amount = _amount(covariance, freedom[index]) if params.shrinkage in ("auto", 0) else float(params.shrinkage)
            root = _shrunk_root(covariance, amount, design.total)
        roots.append(root)
        amounts.append(amount)

    if (helped := np.flatnonzero(amounts).tolist()) and params.shrinkage in ("auto", 0):
        cause = _cause(design, basis, covariances, helped, is_shrunk)
        if params.shrinkage == 0:
            raise FitError("singular_covariance", f"{cause} Set 'shrinkage' to 'auto' or above 0.")
        used = ", ".join(f"{amounts[index]:.3g}" for index in helped[:_LISTED_AMOUNTS])
        notes.append(Note(code="shrinkage", message=f"{cause} Shrinkage of {used} was applied there."))
    shrunk_classes = itertools.compress(design.rows.classes, np.broadcast_to(is_shrunk, design.classes))
    remedies = Remedies(frozenset(shrunk_classes), frozenset(names_of(design, is_rare)))
    return Gaussians(basis, priors, means, roots, amounts, moments, remedies, notes)


def _plan(
    design: Design, moments: Moments, params: GaussianParams, guide: Remedies | None, pooled: bool
) -> tuple[Basis, Bools]:
    """The terms, and whether each covariance is shrunk. If all are, dependent terms stay, as under any penalty."""
    rows = np.array([design.total]) if pooled else moments.counts
    if params.shrinkage not in ("auto", 0):
        return varying_terms(design, moments), np.ones(len(rows), bool)
    basis = independent_terms(design, moments)
    if params.shrinkage == 0:
        return basis, np.zeros(len(rows), bool)
    if guide is None:
        is_shrunk = rows < _ROWS_A_TERM * basis.size
    else:
        is_shrunk = np.array([label in guide.shrunk for label in design.rows.classes[: len(rows)]])
    return varying_terms(design, moments) if is_shrunk.all() else basis, is_shrunk


def _borrow_terms(design: Design, basis: Basis, covariances: Floats, is_rare: Bools) -> list[str]:
    """Give, in place, each term that a class cannot show the other classes' variance alone. Gives the names."""
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    borrowing = borrow_variances(variances, np.ones(basis.size), design.rows.class_weights, is_rare)
    labels, terms = (borrowing.is_borrowed & (borrowing.variances > 0)).nonzero()
    if not len(terms):
        return []
    covariances[labels, terms, :] = covariances[labels, :, terms] = 0
    covariances[labels, terms, terms] = borrowing.variances[labels, terms]
    return [design.encoding.term_names[term] for term in basis.kept[np.unique(terms)]]


def _borrow_directions(
    covariances: Floats, freedom: Floats, singular: list[int], trace: float
) -> dict[int, Floats | None]:
    """The roots of singular classes, once they have the others' variance in each direction in which they have none.

    So it is when a class lacks a category's first level, which has no term of its own.
    """
    if not singular or _root(scatter := np.tensordot(freedom, covariances, 1), trace) is None:
        return {}
    roots = {}
    for index in singular:
        pooled = scatter / max(1, freedom.sum() - freedom[index]) + trace * np.eye(len(scatter))
        variances, directions = scipy.linalg.eigh(covariances[index], pooled)
        missing = pooled @ directions[:, variances < _NO_VARIANCE]
        roots[index] = _root(covariances[index] + missing @ missing.T, trace)
    return roots


def _root(covariance: Floats, trace: float) -> Floats | None:
    """R with R'R the inverse; None if the covariance is singular."""
    variances = covariance.diagonal()
    if (variances <= FLAT).any():
        return None
    root = inverse_root(covariance + trace * np.eye(len(covariance)) if trace else covariance)
    if root is None or (np.einsum("ij,ij->j", root, root) * variances > 1 / _SINGULAR).any():
        return None
    return root


def _shrunk_root(covariance: Floats, amount: float, rows: float) -> Floats:
    """The target is the identity on terms standardised with the divisor n − 1."""
    target = np.eye(len(covariance)) * rows / (rows - 1)
    root = inverse_root((1 - amount) * covariance + max(amount, _TRACE) * target)
    if root is None:
        raise FitError("singular_covariance", "A covariance is still singular. Raise 'shrinkage'.")
    return root


def _amount(covariance: Floats, freedom: float) -> float:
    """The shrinkage with the least expected squared error: Σ var(s_ij) / Σ (s_ij − δ_ij)².

    That is Ledoit and Wolf's rule, with var(s_ij) = (s_ij² + s_ii s_jj) / freedom as for normal data.
    """
    distance = np.square(covariance - np.eye(len(covariance))).sum()
    if freedom < 1 or not distance:
        return 1.0
    noise = (np.square(covariance).sum() + np.trace(covariance) ** 2) / freedom
    return float(np.clip(noise / distance, _LEAST_SHRINKAGE, 1))


def _cause(design: Design, basis: Basis, covariances: Floats, lacking: list[int], is_shrunk: Bools) -> str:
    pooled = len(covariances) == 1
    where = "the classes" if pooled else f"class {listing(design.rows.classes[index] for index in lacking)}"
    if is_shrunk[lacking].all():
        return f"The covariance within {where} rests on under {_ROWS_A_TERM} rows a term."
    is_flat = (np.diagonal(covariances[lacking], axis1=1, axis2=2) <= FLAT).any(axis=0)
    names = [design.encoding.term_names[term] for term in basis.kept[is_flat]]
    why = f"{listing(names)} never varies there" if names else "it has too few rows, or dependent terms"
    return f"The covariance within {where} is singular: {why}."
