"""What some scored rows add to the figures. It is small, so that a child can send it back."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from models.arrays import Ints
from models.tables.cells import Label


class Scorer(NamedTuple):
    """The version that scored the rows."""

    model: str
    version: int


@dataclass(frozen=True, slots=True)
class Tally:
    scorer: Scorer
    classes: list[Label]
    predicted: Ints
    """The rows of each class."""
    invalid: int
    """The rows with a faulty cell."""
    counts: Ints | None = None
    """The rows in each bin, if drift is watched."""

    def __add__(self, other: "Tally") -> "Tally":
        counts = other.counts if self.counts is None else self.counts
        if self.counts is not None and other.counts is not None:
            counts = self.counts + other.counts
        return replace(
            self, predicted=self.predicted + other.predicted, invalid=self.invalid + other.invalid, counts=counts
        )
