"""The linear form through which logistic regression and LDA both score."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from models.arrays import Floats
from models.classifiers.base import Additive, softmax


@dataclass(frozen=True)
class Linear(Additive):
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

    def probabilities(self, x: Floats) -> Floats:
        scores = self.slopes @ x
        scores += self.intercepts[:, None]
        return softmax(scores)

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
        log_odds = (self.slopes[positive] - self.slopes[1 - positive]) @ x
        log_odds += self.intercepts[positive] - self.intercepts[1 - positive]
        error = np.linalg.norm(self.error_root[:, 1:] @ x + self.error_root[:, :1], axis=0)
        margin = -NormalDist().inv_cdf((1 - level) / 2) * error
        return np.asarray(np.exp(-np.logaddexp(0, -np.array([log_odds - margin, log_odds + margin]))))
