"""The additive model among the algorithms, with what a fit costs."""

import math

from models.classifiers.base import Algorithm, Size
from models.classifiers.gam.classifier import Gam
from models.classifiers.gam.fit import HELD_BYTES, fit, row_bytes
from models.classifiers.gam.request import AUTO_PAIRS, GamParams, without_shapes

_ROW_COST = 6_000  # Multiplications that a matrix product does in the time of all passes over one row of one effect.
_EFFECT_COST = 1.2e8  # The same for the work on an effect's own curvature, whatever the rows.
_FURTHER_SCORE = 0.25  # What each score after the first adds to both, as the scores share their look-ups.
_EFFECT_BYTES = 80_000  # For each score: an effect's covariance, its bins' sums, and its part of the past steps.
_LEVEL_BYTES = 600  # The same for a level.


def _scores(size: Size) -> int:
    return 1 if size.classes == 2 else size.classes


def _effects(size: Size) -> int:
    features = size.features or size.terms
    return features + min(AUTO_PAIRS, math.comb(features, 2))


def _cost(size: Size) -> float:
    return _effects(size) * (_ROW_COST * size.rows + _EFFECT_COST) * (1 + _FURTHER_SCORE * (_scores(size) - 1))


def _memory(size: Size) -> float:
    bins = min(size.rows * row_bytes(_effects(size)), HELD_BYTES)
    return bins + _scores(size) * (_EFFECT_BYTES * _effects(size) + _LEVEL_BYTES * size.terms)


ALGORITHM = Algorithm("gam", GamParams, Gam, fit, cost=_cost, memory=_memory, formula=without_shapes)
