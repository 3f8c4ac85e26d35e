"""A fit from first to last: bin the rows, fit the main effects, find the pairs that help, and fit them all."""

import functools
import math
from dataclasses import replace

import numpy as np

from models.account.notes import Note
from models.arrays import Floats
from models.blocks.design import Block, Design
from models.classifiers.base import Fitted
from models.classifiers.gam import effects, screening
from models.classifiers.gam.axes import Axis, learn_axes
from models.classifiers.gam.bins import Binner, add_grids, lay_out
from models.classifiers.gam.effects import FittedEffect
from models.classifiers.gam.forecast import with_forecasts
from models.classifiers.gam.mains import main_basis
from models.classifiers.gam.pairs import Pair, make_side
from models.classifiers.gam.request import GamParams, request_notes, wanted_features, wanted_pairs
from models.classifiers.gam.solver import Solution, null_intercepts, solve
from models.classifiers.gam.summary import summarise
from models.classifiers.priors import prior_shift
from models.terms.curves import Cycle
from models.terms.encoding import Encoding

HELD_BYTES = 512 * 2**20  # A source's bins up to this size are read once; more are read anew on each pass.
_ODDS_PER_AXIS = 4  # The Bayes factor, for each axis, by which a fit must beat the null. Noise does in 1 table of 15.
_NO_EFFECTS = Note(
    code="no_effects",
    message="The features explain no more than chance would, so every row gets the classes' shares.",
)


def fit(design: Design, params: GamParams, final: bool) -> Fitted:
    shift = prior_shift(design, params, final)
    asked = replace(design.encoding, unseen={})  # A level that a fold never saw has no effect, as after training.
    axes = learn_axes(design.rows, wanted_features(asked))
    notes = request_notes(asked)

    solution, fitted = _fit_effects(design, Binner(asked, axes), params.most_pairs)
    intercepts = solution.tables[:, 0]
    if not axes or design.rows.null_loss - solution.cost < _needed_evidence(len(axes), len(fitted) - len(axes)):
        intercepts, fitted = null_intercepts(design.rows), []
        notes.append(_NO_EFFECTS)

    fitted = [with_forecasts(effect, design.rows) for effect in fitted]
    encoding = effects.encoding_of(asked, fitted)
    unshifted = effects.classifier_of(intercepts, fitted)
    classifier = replace(unshifted, intercepts=unshifted.intercepts + shift)
    summary = functools.partial(summarise, design.rows, encoding, unshifted, solution.steps)
    return Fitted(classifier, lambda positive: summary(), notes, encoding=encoding)


def row_bytes(effect_count: int) -> int:
    """What a held row takes: a bin for each effect, its outcomes, and where it starts."""
    return 4 * effect_count + 24


def _fit_effects(design: Design, binner: Binner, most_pairs: int) -> tuple[Solution, list[FittedEffect]]:
    axes = binner.axes
    small = design.rows.count * row_bytes(len(axes) + most_pairs) <= HELD_BYTES
    binned = replace(design.with_builder(binner), hold=small or design.rows.source.resident)
    shares = _shares(binned, binner.spans)
    mains = [main_basis(axis, own) for axis, own in zip(axes, shares, strict=True)]
    solution = solve(binned, mains)

    pairs = _named_pairs(binner.encoding, axes, shares)
    if most_pairs:
        named = {pair.mains for pair in pairs}
        helpful = screening.helpful_pairs(binned, binner, shares, solution.tables)
        pairs += [pair for pair in helpful if pair.mains not in named][:most_pairs]
    bases = [*mains, *(pair.basis() for pair in pairs)]
    bins = lay_out([basis.bins for basis in bases])
    if pairs:
        binned = binned.changed(functools.partial(add_grids, bins, [pair.grid for pair in pairs]))
        solution = solve(binned, bases, solution)
        shares = _shares(binned, bins)

    fitted = []
    for index, (axis, basis) in enumerate(zip(axes, mains, strict=True)):
        variances = basis.variances(solution.covariances[index], shares[index])
        table = solution.tables[:, bins[index]]
        fitted.append(effects.main_effect(axis, table, variances, shares[index], solution.edf[index]))
    for index, pair in enumerate(pairs, len(axes)):
        fitted.append(effects.pair_effect(pair, solution.tables[:, bins[index]], shares[index], solution.edf[index]))
    return solution, fitted


def _needed_evidence(axes: int, pairs: int) -> float:
    """The log Bayes factor over the null model. The best of many pairs shows some evidence by chance alone."""
    return math.log(_ODDS_PER_AXIS * axes * (math.comb(axes, 2) if pairs else 1))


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
