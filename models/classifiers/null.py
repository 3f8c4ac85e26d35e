"""The null classifier: every row gets the classes' shares."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from models.account.summary import Summary
from models.arrays import Floats
from models.blocks.design import Design
from models.checked import Checked
from models.classifiers.base import Additive, Algorithm, Fitted


class NullParams(Checked):
    """The null classifier has no parameters."""


@dataclass(frozen=True)
class Null(Additive):
    SHAPES: ClassVar = {"shares": ("classes",)}

    shares: Floats

    def probabilities(self, x: Floats) -> Floats:
        return np.repeat(self.shares[:, None], x.shape[1], axis=1)

    @property
    def row_cost(self) -> int:
        return len(self.shares)

    def is_sound(self, classes: int) -> bool:
        return bool((self.shares > 0).all() and abs(self.shares.sum() - 1) < 1e-9)

    def attribute(self, x: Floats, label: int) -> tuple[float, Floats]:
        return float(np.log(self.shares[label])), np.zeros_like(x)


def fit(design: Design, params: NullParams, final: bool) -> Fitted:
    shares = design.rows.class_weights / design.total
    return Fitted(Null(shares), lambda positive: Summary(priors=shares.tolist()))


ALGORITHM = Algorithm("null", NullParams, Null, fit, cost=lambda size: size.rows, memory=lambda size: 0)
