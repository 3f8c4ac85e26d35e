"""Finding the pairs that help, in one pass over the residuals of the main effects.

Two matrix products give the score g and the information h of every product of two axes' functions. A coefficient
with the prior variance v would raise the log marginal likelihood by (g² v / (1 + h v) − log(1 + h v)) / 2. A pair
is kept if that evidence, summed over its products, outweighs the odds against any one pair being real.
"""

import functools
import itertools

import numpy as np
import scipy
from numpy.typing import NDArray

from models.arrays import Bools, Floats, Ints
from models.blocks.design import Block, Design
from models.classifiers.gam.bins import BinnedMatrix, Binner
from models.classifiers.gam.pairs import Pair, Side, make_side
from models.classifiers.gam.working import overlap, working
from models.parallel import spans
from models.terms.curves import Curve

_FUNCTIONS = 6  # Of each axis; finer ones seldom change the ranking.
_MOST_AXES = 64  # The work grows with their square, and pairs are nearly always of features that matter alone.
_MOST_SUMS = 2**22  # Bounds the memory where there are very many classes.
_TRIED_VARIANCES = 4.0 ** np.arange(-5, 1)  # From a faint interaction to a strong one.
_COPY_CORRELATION = 0.999  # As for the note `collinear`.
_PART_ROWS = 2_048  # So that their functions' values stay in the processor's cache.
_FIRST_REAL_SHARE, _PRIOR_PAIRS = 0.1, 5  # A weak guess at the share of pairs that are real, worth so many pairs.
_ROUNDS = 30  # Of the EM algorithm for that share.


def helpful_pairs(design: Design, binner: Binner, shares: list[Floats], tables: Floats) -> list[Pair]:
    """Best first. `tables` are the fitted main effects, and `shares` those of the rows in each one's bins."""
    bins = binner.spans
    sides = [make_side(main, binner.axes[main], shares[main]) for main in _strongest(tables, bins, shares)]
    if len(sides) < 2:
        return []
    functions = np.zeros((tables.shape[1], _FUNCTIONS), np.float32)  # A ranking needs no more digits.
    for side in sides:
        leading = side.functions[side.bin_of, :_FUNCTIONS]
        functions[bins[side.main], : leading.shape[1]] = leading
    mains = np.array([side.main for side in sides])
    scores, information, products = design.sum(functools.partial(_product_sums, tables, mains, functions))
    searched = np.flatnonzero(~_are_copies(sides, products))
    if len(searched) < 2:
        return []
    firsts, seconds = np.array(list(itertools.combinations(sorted(searched, key=mains.__getitem__), 2))).T
    evidence = _evidence(_by_pair(scores, firsts, seconds), _by_pair(information, firsts, seconds))
    log_odds = evidence + _prior_log_odds(evidence)
    best = np.argsort(-log_odds, kind="stable")[: np.count_nonzero(log_odds > 0)]
    return [Pair(sides[firsts[pair]], sides[seconds[pair]]) for pair in best]


def _strongest(tables: Floats, bins: list[slice], shares: list[Floats]) -> list[int]:
    """The main effects whose axes are searched: those that vary most over the rows, the strongest first."""
    most = min(_MOST_AXES, int(np.sqrt(_MOST_SUMS / len(tables)) / _FUNCTIONS))
    variances = [
        (tables[:, span] ** 2 @ own - (tables[:, span] @ own) ** 2).sum()
        for span, own in zip(bins, shares, strict=True)
    ]
    return sorted(range(len(bins)), key=lambda main: -variances[main])[:most]


def _are_copies(sides: list[Side], products: Floats) -> Bools:
    """Whether each side is a number that ranks the rows as an earlier one does. Its pairs would all be repeats."""
    sizes = np.sqrt(products.diagonal())
    is_curve = np.array([isinstance(side.axis, Curve) for side in sides])
    alike = (np.abs(products) > _COPY_CORRELATION * np.outer(sizes, sizes)) & np.outer(is_curve, is_curve)
    return np.asarray(np.tril(alike, -1).any(axis=1))


def _product_sums(
    tables: Floats, mains: Ints, functions: NDArray[np.float32], block: Block
) -> tuple[Floats, Floats, Floats]:
    """Scores × functions × functions: Σ r a b, and Σ w a² b². Then Σ a b, of each axis's first function."""
    assert isinstance(block.x, BinnedMatrix)
    rows, size = working(tables, block), len(mains) * _FUNCTIONS
    residuals = rows.residuals.astype(np.float32)
    roots = np.sqrt(rows.weights).astype(np.float32)
    scores, information = np.zeros((2, len(tables), size, size))
    products, counts = np.zeros((len(mains), len(mains))), block.weigh(np.ones(block.x.rows))
    for part in spans(block.x.rows, _PART_ROWS):
        values = functions.take(block.x.columns[part].take(mains, axis=1), axis=0).reshape(-1, size)
        leading = values[:, ::_FUNCTIONS].astype(np.float64)
        products += (leading.T * counts[part]) @ leading
        squares = np.square(values)
        for score in range(len(tables)):
            scores[score] += (values * residuals[score, part, None]).T @ values
            weighted = squares * roots[score, part, None]
            information[score] += weighted.T @ weighted
    return scores, information, products


def _by_pair(sums: Floats, firsts: Ints, seconds: Ints) -> Floats:
    """Pairs × scores × functions × functions."""
    axes = sums.shape[1] // _FUNCTIONS
    return sums.reshape(len(sums), axes, _FUNCTIONS, axes, _FUNCTIONS)[:, firsts, :, seconds]


def _evidence(scores: Floats, information: Floats) -> Floats:
    """Each pair's log Bayes factor, with its variance equally likely to be any of those tried."""
    gains = []
    for variance in _TRIED_VARIANCES:
        fit = scores**2 * variance / (1 + information * variance)
        complexity = np.log1p(information * variance) / overlap(scores.shape[1])
        gains.append((fit - complexity).sum(axis=(1, 2, 3)) / 2)
    return np.asarray(np.logaddexp.reduce(gains, axis=0) - np.log(len(gains)))


def _prior_log_odds(evidence: Floats) -> float:
    """That a pair is real, estimated from them all: a table with many interactions needs less proof of one more."""
    share = _FIRST_REAL_SHARE
    for _ in range(_ROUNDS):
        real = scipy.special.expit(evidence + scipy.special.logit(share)).sum()
        share = (real + _FIRST_REAL_SHARE * _PRIOR_PAIRS) / (len(evidence) + _PRIOR_PAIRS)
    return float(scipy.special.logit(share))
