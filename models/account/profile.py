"""What a model keeps of its training rows, for plots."""

from collections.abc import Sized
from typing import Self

from pydantic import model_validator

from models.account.base import Answer
from models.account.metrics import Pair


class Profile(Answer):
    """Summaries of a sample of the training rows, for plots: of the first 100 numbers and 20 classes."""

    numbers: list[str]
    """The number features."""
    ranges: list[Pair]
    """Each one's 1st and 99th percentiles."""
    correlations: list[list[float]]
    """Number × number."""
    class_means: list[list[float]]
    """Class × number."""
    class_deviations: list[list[float]]
    """Class × number."""
    scores: list[list[int]] | None = None
    """Class × 20 bins of validated probability: of the positive class, or with more of their own."""
    near_copies: list[list[str]] = []
    """Groups of number features that are correlated beyond 0.999, either way."""

    @model_validator(mode="after")
    def _an_entry_for_each_number(self) -> Self:
        by_number: list[Sized] = [self.ranges, self.correlations, *self.correlations]
        by_number += [*self.class_means, *self.class_deviations]
        if set(map(len, by_number)) != {len(self.numbers)} or len(self.class_means) != len(self.class_deviations):
            raise ValueError("Its tables must have an entry for each number.")
        return self
