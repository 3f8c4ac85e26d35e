"""The additive model among the algorithms, with what a fit costs."""

from models.classifiers.base import Algorithm, Size
from models.classifiers.gam.classifier import Gam
from models.classifiers.gam.fit import HELD_BYTES, fit, row_bytes
from models.classifiers.gam.request import AUTO_PAIRS, GamParams, without_shapes

_ROW_COST = 2_000  # Multiplications that a matrix product does in the time of all passes over one row of one effect.
_EFFECT_COST = 3e7  # The same for the work on an effect's own curvature, whatever the rows.
_EFFECT_BYTES = 80_000  # For each score: an effect's covariance, its bins' sums, and its part of the past steps.
_LEVEL_BYTES = 400  # The same for a level.


def _scores(size: Size) -> int:
    return 1 if size.classes == 2 else size.classes


def _features(size: Size) -> int:
    return size.features or size.terms


def _cost(size: Size) -> float:
    return (_features(size) + AUTO_PAIRS) * _scores(size) * (_ROW_COST * size.rows + _EFFECT_COST)


def _memory(size: Size) -> float:
    bins = min(size.rows * row_bytes(_features(size) + AUTO_PAIRS), HELD_BYTES)
    return bins + _scores(size) * (_EFFECT_BYTES * (_features(size) + AUTO_PAIRS) + _LEVEL_BYTES * size.terms)


ALGORITHM = Algorithm("gam", GamParams, Gam, fit, cost=_cost, memory=_memory, formula=without_shapes)
