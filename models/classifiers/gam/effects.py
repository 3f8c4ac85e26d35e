"""From fitted values in bins to what is stored: a table for each effect, at its knots and levels."""

from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats, Ints
from models.classifiers.gam.axes import Axis
from models.classifiers.gam.bins import term_bins
from models.classifiers.gam.classifier import Gam
from models.classifiers.gam.pairs import Pair
from models.classifiers.gam.working import overlap
from models.terms.curves import Curve
from models.terms.encoding import Encoding
from models.terms.groups import Group


@dataclass(frozen=True)
class FittedEffect:
    """One main effect or pair, in the terms of its group."""

    group: Group
    values: Floats
    """Scores × terms."""
    errors: Floats
    shares: Floats
    mean: Floats
    """What was taken from its values and left to the intercepts."""
    edf: float


def main_effect(axis: Axis, table: Floats, variances: Floats, shares: Floats, edf: float) -> FittedEffect:
    """The arrays are by bin."""
    terms, mean = term_bins(axis), table @ shares
    errors = np.sqrt(np.maximum(variances[:, terms], 0) / overlap(len(table)))
    values = table[:, terms] - mean[:, None]
    return FittedEffect(Group.of(axis), values, errors, _by_term(shares, axis, terms), mean, edf)


def pair_effect(pair: Pair, table: Floats, shares: Floats, edf: float) -> FittedEffect:
    """Rows that have no term in a pair's table would miss a change to it, so such a table is not centred."""
    first, second = pair.first, pair.second
    mean = table @ shares if first.covers_all_rows and second.covers_all_rows else np.zeros(len(table))
    values = table[:, pair.term_bins] - mean[:, None]
    by_second = _by_term(shares.reshape(len(second.shares), -1), second.axis, second.term_bins)
    by_both = _by_term(by_second.T, first.axis, first.term_bins).T
    return FittedEffect(Group.of(first.axis, second.axis), values, np.zeros_like(values), by_both.ravel(), mean, edf)


def _by_term(shares: Floats, axis: Axis, terms: Ints) -> Floats:
    """Shares by bin, in the first dimension, as shares by term. A curve's bin goes to the nearest knot."""
    if not isinstance(axis, Curve):
        return shares[terms]
    first_bins = np.append(0, (terms[:-1] + terms[1:]) // 2 + 1)
    return np.add.reduceat(shares, first_bins)


def encoding_of(asked: Encoding, effects: list[FittedEffect]) -> Encoding:
    """Curves are flat beyond their ends, so no number is too large to score."""
    groups = [effect.group for effect in effects]
    terms = sum(group.width for group in groups)
    bounds = [float(np.finfo(np.float64).max)] * len(asked.features)
    return replace(asked, groups=groups, bounds=bounds, centre=np.zeros(terms), scale=np.ones(terms))


def classifier_of(intercepts: Floats, effects: list[FittedEffect]) -> Gam:
    no_terms = np.empty((len(intercepts), 0))
    return Gam(
        intercepts=_by_class(intercepts + sum(effect.mean for effect in effects)),
        values=_by_class(np.hstack([no_terms, *(effect.values for effect in effects)])),
        errors=_by_class(np.hstack([no_terms, *(effect.errors for effect in effects)])),
        shares=np.concatenate([no_terms[0], *(effect.shares for effect in effects)]),
        edf=np.array([effect.edf for effect in effects]),
    )


def _by_class(by_score: Floats) -> Floats:
    """Of two classes, the first scores 0."""
    return np.concatenate([np.zeros_like(by_score), by_score]) if len(by_score) == 1 else by_score
