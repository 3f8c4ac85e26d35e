"""Logistic regression among the algorithms, with what a fit costs."""

from models.classifiers.base import Algorithm
from models.classifiers.linear import Linear
from models.classifiers.logistic.fit import fit
from models.classifiers.logistic.params import LogisticParams

ALGORITHM = Algorithm(
    "logistic",
    LogisticParams,
    Linear,
    fit,
    cost=lambda size: 30 * (size.rows + size.terms * size.classes) * (size.terms * (size.classes - 1) + 8) ** 2,
    memory=lambda size: 8 * 10 * ((size.terms + 1) * (size.classes - 1)) ** 2,
    coefficients=lambda size: (size.terms + 1) * (size.classes - 1),
)
