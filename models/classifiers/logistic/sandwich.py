"""Robust standard errors: the sandwich B M B × G / (G − 1), for G independent units.

The bread B = R'R is the model's own covariance. The meat M is Σ s s' over the units, where s is a unit's score: the
sum of weight × residual ⊗ x over its rows. A unit is a cluster, or else a row.
"""

import functools
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints
from models.blocks.design import HELD_BYTES, Block, Design
from models.blocks.rows import Rows
from models.classifiers.logistic import likelihood
from models.classifiers.logistic.solve import Solution
from models.parallel import spans

_SCORE_BYTES = 4 * HELD_BYTES  # For the scores of the clusters that one pass adds up.


def count_units(rows: Rows) -> int:
    """G. A count of three is three rows, but a sampling weight of three is one."""
    if rows.outcomes.clusters is not None:
        return len(_clusters(rows))
    return rows.count if rows.outcomes.sampled else round(rows.class_weights.sum())


def robust_root(design: Design, solution: Solution, root: Floats, units: int) -> Floats:
    """Given R, the same for the sandwich. Both are estimated × (classes − 1) × (1 + terms)."""
    coefficients, flat = solution.estimate.coefficients, root.reshape(len(root), -1)
    # R M R' is the identity if the model is right. Its eigenvalues say by how much each direction's variance grows.
    if design.rows.outcomes.clusters is not None:
        meat = _cluster_meat(design, coefficients, flat)
    elif solution.basis.rotation is None:
        meat = flat @ design.sum(functools.partial(_row_meat, coefficients))[0] @ flat.T
    else:
        (meat,) = design.sum(functools.partial(_whitened_row_meat, coefficients, root))
    growth, directions = np.linalg.eigh(meat * units / (units - 1))
    # Separated rows have no residual to speak of, so the sandwich would call the least certain terms the most certain.
    least = 1.0 if solution.estimator == "firth" else 0.0
    robust: Floats = (directions * np.sqrt(np.maximum(growth, least))).T @ flat
    return robust.reshape(root.shape)


def _row_scores(coefficients: Floats, block: Block) -> Floats:
    """Each row's residuals, scaled so that their squares add up as its copies or its sampling weight ask."""
    residuals = likelihood.rowwise(coefficients, block).residuals
    if block.weights is None or block.outcomes.sampled:
        return block.weigh(residuals)
    return residuals * np.sqrt(block.weights)


def _row_meat(coefficients: Floats, block: Block) -> tuple[Floats]:
    return (block.x.outer_sandwich(_row_scores(coefficients, block)),)


def _whitened_row_meat(coefficients: Floats, root: Floats, block: Block) -> tuple[Floats]:
    """R M R' row by row. It is dearer, but where terms are nearly dependent M itself would lose all its digits."""
    scores = np.zeros((len(root), block.x.rows))
    for label, residuals in enumerate(_row_scores(coefficients, block)):
        scores += block.x.matvec(root[:, label]) * residuals
    return (scores @ scores.T,)


def _clusters(rows: Rows) -> Ints:
    assert rows.outcomes.clusters is not None
    return np.flatnonzero(np.bincount(rows.select(rows.outcomes.clusters)))


def _cluster_meat(design: Design, coefficients: Floats, root: Floats) -> Floats:
    """R M R'. A cluster's rows may lie in any block, so its score is squared only once a whole pass has ended."""
    rows, clusters = design.rows, _clusters(design.rows)
    codes = rows.outcomes.clusters
    assert codes is not None
    batches = spans(len(clusters), max(1, _SCORE_BYTES // (8 * coefficients.size)))
    meat = np.zeros((len(root), len(root)))
    for batch in batches:
        wanted = clusters[batch]
        part = design if len(batches) == 1 else design.on(rows.where((wanted[0] <= codes) & (codes <= wanted[-1])))
        sums = part.sum(functools.partial(_cluster_scores, coefficients), functools.partial(_add_scores, wanted))
        whitened = sums.scores @ root.T
        meat += whitened.T @ whitened
    return meat


@dataclass(frozen=True)
class _ClusterScores:
    clusters: Ints
    scores: Floats
    """Clusters × coefficients."""


def _cluster_scores(coefficients: Floats, block: Block) -> _ClusterScores:
    assert block.outcomes.clusters is not None
    clusters, positions = np.unique(block.outcomes.clusters, return_inverse=True)
    residuals = block.weigh(likelihood.rowwise(coefficients, block).residuals)
    return _ClusterScores(clusters, block.x.group_sums(residuals, positions, len(clusters)))


def _add_scores(clusters: Ints, total: _ClusterScores, more: _ClusterScores) -> _ClusterScores:
    """The sum of two blocks' scores, with a row for each of `clusters`."""
    if len(total.clusters) < len(clusters):
        nothing = _ClusterScores(clusters, np.zeros((len(clusters), total.scores.shape[1])))
        total = _add_scores(clusters, nothing, total)
    total.scores[clusters.searchsorted(more.clusters)] += more.scores
    return total
