"""The functions of one number that a formula may use."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from models.arrays import Floats
from models.features.feature import Feature
from models.terms.factors import Domain, Factor, Placement, TrainingColumns
from models.terms.names import column_name
from models.terms.values import FeatureValues

FUNCTIONS = {
    "log": (np.log, Domain(math.nextafter(0, 1), "is not above 0, as log needs")),
    "log1p": (np.log1p, Domain(math.nextafter(-1, 0), "is not above -1, as log1p needs")),
    "sqrt": (np.sqrt, Domain(0.0, "is negative, which sqrt cannot take")),
}


class Function(Factor):
    """A rising function of a number."""

    kind: Literal["function"] = "function"
    """The kind of factor."""
    function: Literal["log", "log1p", "sqrt"]
    """The natural logarithm, the same of one more than the number, or the square root."""

    @property
    def domain(self) -> Domain:
        return FUNCTIONS[self.function][1]

    def expand(self, values: FeatureValues) -> Floats:
        return self._of(values.filled(self.feature))[None]

    def names(self, feature: Feature) -> list[str]:
        return [f"{self.function}({column_name(feature.name)})"]

    def placements(self, columns: TrainingColumns) -> Sequence[Placement]:
        extent = columns.extent(self.feature)
        return [Placement.between(*self._of(np.array([extent.low, extent.median, extent.high])).tolist())]

    def _of(self, numbers: Floats) -> Floats:
        """Readers refuse numbers outside the domain. Made-up rows, such as a plot's, get the value at its edge."""
        function, domain = FUNCTIONS[self.function]
        result: Floats = function(np.maximum(numbers, domain.least))
        return result
