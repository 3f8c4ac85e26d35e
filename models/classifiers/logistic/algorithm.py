"""Logistic regression among the algorithms, with what a fit costs."""

from models.classifiers.base import Algorithm, Size
from models.classifiers.linear import Linear
from models.classifiers.logistic.fit import fit
from models.classifiers.logistic.params import LogisticParams


def _cost(size: Size) -> float:
    """Passes that are linear in a row's cells, the information, and its factors; twice over, in case of separation."""
    cells, coefficients = size.cells * (size.classes - 1), size.terms * (size.classes - 1)
    return size.rows * cells * (400 + cells) + 2 * coefficients**3


ALGORITHM = Algorithm(
    "logistic",
    LogisticParams,
    Linear,
    fit,
    cost=_cost,
    memory=lambda size: 8 * 10 * ((size.terms + 1) * (size.classes - 1)) ** 2,
    coefficients=lambda size: (size.terms + 1) * (size.classes - 1),
)
