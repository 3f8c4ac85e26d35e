"""A fitted additive model: a table of values for each effect."""

from dataclasses import dataclass
from typing import ClassVar

from models.arrays import Floats
from models.classifiers.base import Additive, in_blocks
from models.classifiers.gam.tables import Tables
from models.classifiers.rowwise import row_products, softmax
from models.features.feature import Frame
from models.terms.encoding import Encoding

_EFFECT_COST = 64  # Multiplications that a matrix product does while one value is found and interpolated.


@dataclass(frozen=True)
class Gam(Additive):
    """Each class scores intercept + values · terms. Of two classes, the first scores 0."""

    SHAPES: ClassVar = {
        "intercepts": ("classes",),
        "values": ("classes", "terms"),
        "errors": ("classes", "terms"),
        "shares": ("terms",),
        "edf": ("groups",),
    }

    intercepts: Floats
    values: Floats
    """Each group's table, with a mean of 0 over the training rows."""
    errors: Floats
    """The standard error of each value of a main effect; 0 for a pair's."""
    shares: Floats
    """The share of the training rows at each level, or nearest to each knot."""
    edf: Floats
    """Each group's effective degrees of freedom."""

    def probabilities(self, x: Floats) -> Floats:
        return softmax(row_products(self.values, x) + self.intercepts[:, None])

    def score(self, encoding: Encoding, frame: Frame) -> Floats:
        """The same by look-ups, without making the terms."""
        return in_blocks(self.tables(encoding).probabilities, frame, self.row_cost)

    def tables(self, encoding: Encoding) -> Tables:
        """Built at the first use. A classifier only ever meets the encoding that it was fitted with."""
        built: Tables | None = vars(self).get("_tables")
        if built is None:
            built = vars(self)["_tables"] = Tables(encoding, self.intercepts, self.values)
        return built

    @property
    def row_cost(self) -> int:
        return _EFFECT_COST * (1 + len(self.edf)) * max(1, len(self.intercepts) // 2)

    @property
    def nbytes(self) -> int:
        return super().nbytes + 5 * self.values.nbytes  # The tables hold four numbers for each cell of a wider grid.

    def is_sound(self, classes: int) -> bool:
        first_is_zero = classes > 2 or not (self.values[0].any() or self.intercepts[0])
        return first_is_zero and all(array.min(initial=0) >= 0 for array in (self.errors, self.shares, self.edf))

    def attribute(self, x: Floats, label: int) -> tuple[float, Floats]:
        return float(self.intercepts[label]), self.values[label][:, None] * x
