"""What a fit on all rows hands to the fits of its folds: its kind of estimator, and its answer as a start."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.blocks.design import Design
from models.tables.cells import Label
from models.terms.encoding import Encoding


@dataclass(frozen=True)
class Guide:
    """A fold's fit goes on to its own optimum, so nothing of the held-out rows stays in it."""

    estimator: str
    classes: list[Label]
    encoding: Encoding
    rows: float
    coefficients: Floats
    root: Floats | None
    """R, with R'R the coefficients' covariance."""

    def start(self, design: Design) -> Floats | None:
        """The coefficients on a fold's terms; None if it lacks a class."""
        return self._carried(self.coefficients, design.encoding) if design.rows.classes == self.classes else None

    def root_for(self, design: Design) -> Floats | None:
        """The root on a fold's terms, and for its fewer rows."""
        if self.root is None or design.rows.classes != self.classes:
            return None
        return self._carried(self.root, design.encoding) * float(np.sqrt(self.rows / design.total))

    def _carried(self, coefficients: Floats, fold: Encoding) -> Floats:
        """A fold has its own centres and scales, and may lack some terms."""
        whole = self.encoding
        positions = {name: position for position, name in enumerate(whole.term_names)}
        pairs = [(positions[name], own) for own, name in enumerate(fold.term_names) if name in positions]
        source, target = np.array(pairs, np.intp).reshape(-1, 2).T
        slopes = coefficients[..., 1 + source] / whole.scale[source]
        carried = np.zeros((*coefficients.shape[:-1], 1 + fold.terms))
        carried[..., 0] = coefficients[..., 0] + slopes @ (fold.centre[target] - whole.centre[source])
        carried[..., 1 + target] = slopes * fold.scale[target]
        return carried
