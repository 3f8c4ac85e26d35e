"""A fit from first to last: bin the rows, fit the main effects, find the pairs that help, and fit them all."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats, Ints
from models.blocks.design import Block, Design
from models.classifiers.base import Fitted
from models.classifiers.gam import screening
from models.classifiers.gam.axes import Axis, learn_axes
from models.classifiers.gam.bases import MainBasis
from models.classifiers.gam.bins import Binner, add_grids, lay_out, term_bins
from models.classifiers.gam.classifier import Gam
from models.classifiers.gam.mains import main_basis
from models.classifiers.gam.pairs import Pair, make_side
from models.classifiers.gam.request import GamParams, request_notes, wanted_features, wanted_pairs
from models.classifiers.gam.solver import Solution, overlap, solve
from models.classifiers.gam.summary import summarise
from models.classifiers.priors import prior_shift
from models.terms.curves import Curve, Cycle
from models.terms.encoding import Encoding
from models.terms.groups import Group

HELD_BYTES = 512 * 2**20  # A source's bins up to this size are read once; more are read anew on each pass.


@dataclass(frozen=True)
class _Effect:
    """One fitted main effect or pair, in the terms of its group."""

    group: Group
    values: Floats
    """Scores × terms."""
    errors: Floats
    shares: Floats
    mean: Floats
    """What was taken from its values and left to the intercepts."""
    edf: float


def fit(design: Design, params: GamParams, final: bool) -> Fitted:
    shift = prior_shift(design, params, final)
    asked = replace(design.encoding, unseen={})  # A level that a fold never saw has no effect, as after training.
    axes = learn_axes(design.rows, wanted_features(asked))
    binner = Binner(asked, axes)
    hold = design.rows.source.resident or design.rows.count * row_bytes(len(axes), params.most_pairs) <= HELD_BYTES
    binned = replace(design.with_builder(binner), hold=hold)

    shares = _shares(binned, binner.spans)
    mains = [main_basis(axis, own) for axis, own in zip(axes, shares, strict=True)]
    solution = solve(binned, [*mains])
    pairs = _named_pairs(asked, axes, shares)
    pairs += _found_pairs(binned, binner, shares, solution, pairs, params.most_pairs)
    bases = [*mains, *(pair.basis() for pair in pairs)]
    bins = lay_out([basis.bins for basis in bases])
    if pairs:
        binned = binned.changed(functools.partial(add_grids, bins, [pair.grid for pair in pairs], bins[-1].stop))
        solution = solve(binned, bases, solution)
        shares = _shares(binned, bins)

    effects = [
        _main_effect(axis, mains[index], solution, index, bins[index], shares[index]) for index, axis in enumerate(axes)
    ]
    effects += [
        _pair_effect(pair, solution.tables[:, bins[index]], shares[index], solution.edf[index])
        for index, pair in enumerate(pairs, len(axes))
    ]
    encoding = _encoding(asked, effects)
    unshifted = _classifier(solution.tables[:, 0], effects)
    classifier = replace(unshifted, intercepts=unshifted.intercepts + shift)
    summary = functools.partial(summarise, design.rows, encoding, unshifted, solution.steps)
    return Fitted(classifier, lambda positive: summary(), request_notes(asked), encoding=encoding)


def row_bytes(axes: int, pairs: int) -> int:
    """A row's bins, held once for the main effects and once with the pairs, and its outcomes."""
    return 4 * (2 * axes + pairs) + 24


def _shares(design: Design, bins: list[slice]) -> list[Floats]:
    """For each effect, the share of the rows in each of its bins."""
    (counts,) = design.sum(_count)
    return [counts[span] / counts[0] for span in bins]


def _count(block: Block) -> tuple[Floats]:
    return (block.x.rmatvec(block.weigh(np.ones((1, block.x.rows))))[0],)


def _named_pairs(asked: Encoding, axes: list[Axis], shares: list[Floats]) -> list[Pair]:
    """Those of the request's interactions. A date takes part by its trend."""
    mains = {axis.feature: index for index, axis in enumerate(axes) if not isinstance(axis, Cycle)}
    both = [(mains[a], mains[b]) for a, b in sorted(wanted_pairs(asked)) if a in mains and b in mains]
    return [Pair(make_side(a, axes[a], shares[a]), make_side(b, axes[b], shares[b])) for a, b in both]


def _found_pairs(
    design: Design, binner: Binner, shares: list[Floats], mains: Solution, named: list[Pair], most: int
) -> list[Pair]:
    if not most:
        return []
    spreads = [_spread(mains.tables[:, bins], own) for bins, own in zip(binner.spans, shares, strict=True)]
    strongest = np.argsort(np.negative(spreads), kind="stable")[: screening.searched_axes(len(mains.tables))]
    sides = [make_side(main, binner.axes[main], shares[main]) for main in sorted(strongest.tolist())]
    taken = {(pair.first.main, pair.second.main) for pair in named}
    helpful = screening.helpful_pairs(design, binner.spans, sides, mains.tables)
    return [pair for pair in helpful if (pair.first.main, pair.second.main) not in taken][:most]


def _spread(table: Floats, shares: Floats) -> float:
    """An effect's variance over the rows, summed over the scores."""
    return float((table**2 @ shares - (table @ shares) ** 2).sum())


def _main_effect(axis: Axis, basis: MainBasis, solution: Solution, index: int, bins: slice, shares: Floats) -> _Effect:
    table, terms = solution.tables[:, bins], term_bins(axis)
    mean = table @ shares
    variances = basis.variances(solution.covariances[index], shares) / overlap(len(table))
    errors = np.sqrt(np.maximum(variances[:, terms], 0))
    term_shares = _nearest_terms(shares, terms, isinstance(axis, Curve))
    return _Effect(Group.of(axis), table[:, terms] - mean[:, None], errors, term_shares, mean, solution.edf[index])


def _pair_effect(pair: Pair, table: Floats, shares: Floats, edf: float) -> _Effect:
    """Rows that have no term in a pair's table would miss a change to it, so such a table is not centred."""
    first, second = pair.first, pair.second
    mean = table @ shares if first.covers_all_rows and second.covers_all_rows else np.zeros(len(table))
    values = table[:, pair.term_bins] - mean[:, None]
    grid = _nearest_terms(shares.reshape(len(second.shares), -1), second.term_bins, isinstance(second.axis, Curve))
    term_shares = _nearest_terms(grid.T, first.term_bins, isinstance(first.axis, Curve)).T.ravel()
    return _Effect(Group.of(first.axis, second.axis), values, np.zeros_like(values), term_shares, mean, edf)


def _nearest_terms(shares: Floats, terms: Ints, is_curve: bool) -> Floats:
    """Shares by bin (in the first axis) as shares by term. A curve's bin goes to the nearest knot."""
    if not is_curve:
        return shares[terms]
    starts = np.append(0, (terms[:-1] + terms[1:]) // 2 + 1)
    return np.add.reduceat(shares, starts)


def _encoding(asked: Encoding, effects: list[_Effect]) -> Encoding:
    """Curves are flat beyond their ends, so no number is too large to score."""
    groups = [effect.group for effect in effects]
    terms = sum(group.width for group in groups)
    bounds = [float(np.finfo(np.float64).max)] * len(asked.features)
    return replace(asked, groups=groups, bounds=bounds, centre=np.zeros(terms), scale=np.ones(terms))


def _classifier(intercepts: Floats, effects: list[_Effect]) -> Gam:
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
