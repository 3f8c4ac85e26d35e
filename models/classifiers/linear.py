"""The linear form through which logistic regression and LDA both score."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import ClassVar, Self

import numpy as np

from models.arrays import Floats, Ints
from models.classifiers.lookups import LinearInLevels
from models.classifiers.rowwise import row_products, row_sums


@dataclass(frozen=True)
class Linear(LinearInLevels):
    """Each class scores intercept + slopes · x."""

    SHAPES: ClassVar = {
        "intercepts": ("classes",),
        "slopes": ("classes", "terms"),
        "mean": ("terms",),
        "error_root": ("estimated", "1 + terms"),
    }

    intercepts: Floats
    slopes: Floats
    mean: Floats
    error_root: Floats
    """R, where R'R is the covariance of a two-class model's intercept and slopes. Empty without inference."""

    def scores(self, x: Floats) -> Floats:
        scores = row_products(self.slopes, x)
        scores += self.intercepts[:, None]
        return scores

    def with_only(self, terms: Ints) -> Self:
        slopes = self.slopes.take(terms, axis=1)
        return type(self)(self.intercepts, slopes, self.mean[terms], np.empty((0, 1 + len(terms))))

    @property
    def row_cost(self) -> int:
        return self.slopes.size + self.error_root.size // 8

    def is_sound(self, classes: int) -> bool:
        return classes == 2 or not len(self.error_root)

    def attribute(self, x: Floats, label: int) -> tuple[float, Floats]:
        slopes = self.slopes[label]
        return float(self.intercepts[label] + slopes @ self.mean), slopes[:, None] * (x - self.mean[:, None])

    def interval(self, x: Floats, positive: int, level: float) -> Floats:
        """2 × rows: Wald limits on the log-odds of `positive`, as probabilities."""
        scores = self.scores(x)
        log_odds = scores[positive] - scores[1 - positive]
        error = np.sqrt(row_sums(np.square(row_products(self.error_root[:, 1:], x) + self.error_root[:, :1])))
        margin = -NormalDist().inv_cdf((1 - level) / 2) * error
        return np.asarray(np.exp(-np.logaddexp(0, -np.array([log_odds - margin, log_odds + margin]))))
