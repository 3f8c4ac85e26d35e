"""The kinds of factor. Each turns one feature into terms: it learns, expands, names and stores itself."""

import functools
from abc import abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np
from pydantic import ConfigDict, Field

from models.arrays import Bools, Floats, Ints
from models.checked import Checked
from models.errors import InvalidInputError, listing
from models.features.extent import Extent
from models.features.feature import MISSING_LEVEL, Feature
from models.tables.cells import spelling
from models.terms.names import column_name, level_name
from models.terms.values import FeatureValues

INDICATOR_FROM_GAPS = 20  # Fewer gaps than this cannot show an effect of their own.
MOST_FACTORS = 10  # In one interaction.


class TrainingColumns(Protocol):
    """What factors learn from: the rows of one fit, a feature at a time."""

    @property
    def features(self) -> list[Feature]: ...

    @property
    def count(self) -> int: ...

    @property
    def used(self) -> Bools:
        """Which rows of the table these are."""

    @property
    def used_weights(self) -> Floats | None: ...

    @property
    def used_counts(self) -> Floats | None:
        """How often each row occurs, if the weights are counts."""

    def values(self, feature: int) -> Floats | Ints:
        """A feature's numbers (NaN for a gap) or codes."""

    def extent(self, feature: int) -> Extent:
        """A number's range, median and gaps."""

    def level_counts(self, feature: int) -> Floats:
        """A category's rows at each level."""


class Placement(NamedTuple):
    """A typical value of a term, and a bound on how far the training rows lie from that.

    Terms are centred on the typical value, so that a huge offset costs no precision.
    """

    centre: float
    reach: float

    @classmethod
    def between(cls, low: float, centre: float, high: float) -> "Placement":
        return cls(centre, max(high - centre, centre - low))

    def times(self, other: "Placement") -> "Placement":
        """The placement of the product of two terms."""
        reach = self.reach * (abs(other.centre) + other.reach) + abs(self.centre) * other.reach
        return Placement(self.centre * other.centre, reach)


def too_extreme(names: list[str]) -> InvalidInputError:
    detail = f"The values of {listing(names)} are too extreme to compute with. Rescale them or lower 'degree'."
    return InvalidInputError("extreme_values", detail)


class Domain(NamedTuple):
    """The numbers that a function can take."""

    least: float
    fault: str
    """What is wrong with a smaller one, to follow it in a message."""


class Factor(Checked):
    """A function of one feature, which gives `width` terms. Its fields are what is stored."""

    model_config = ConfigDict(frozen=True)

    feature: int = Field(ge=0)
    """The feature's position."""

    @property
    def width(self) -> int:
        return 1

    @property
    def order(self) -> int:
        """The power of the feature with which its terms grow."""
        return 1

    @property
    def domain(self) -> Domain | None:
        """None if it takes any number."""
        return None

    def learn(self, columns: TrainingColumns) -> Self | None:
        """This factor with what it needs to know of these rows; None if they give it no term."""
        return self

    @abstractmethod
    def expand(self, values: FeatureValues) -> Floats:
        """Width × rows, not to be written to."""

    @abstractmethod
    def names(self, feature: Feature) -> list[str]:
        """Of each term."""

    def label(self, feature: Feature) -> str:
        """The name of its terms together."""
        return self.names(feature)[0] if self.width == 1 else column_name(feature.name)

    @abstractmethod
    def placements(self, columns: TrainingColumns) -> Sequence[Placement]:
        """Of each term."""

    def suits(self, feature: Feature) -> bool:
        """Whether an imported factor can be applied to its feature."""
        return feature.levels is None


class Indicators(Factor):
    """A factor whose terms are 0 or 1, with at most one 1 in a row. So a column of positions can stand for them."""

    @abstractmethod
    def positions(self, values: FeatureValues) -> Ints:
        """For each row, which term is 1; `width` if none is."""

    def expand(self, values: FeatureValues) -> Floats:
        return np.asarray(self.positions(values) == np.arange(self.width)[:, None], np.float64)

    def placements(self, columns: TrainingColumns) -> Sequence[Placement]:
        return [Placement(0.0, 1.0)] * self.width


class Power(Factor):
    """A number, or a raw power of it."""

    kind: Literal["power"] = "power"
    """The kind of factor."""
    degree: int = Field(1, ge=1, le=100)
    """The exponent."""

    @property
    def order(self) -> int:
        return self.degree

    def expand(self, values: FeatureValues) -> Floats:
        numbers = values.filled(self.feature)[None]
        return numbers if self.degree == 1 else numbers**self.degree

    def names(self, feature: Feature) -> list[str]:
        name = column_name(feature.name)
        return [name if self.degree == 1 else f"{name}^{self.degree}"]

    def placements(self, columns: TrainingColumns) -> Sequence[Placement]:
        extent = columns.extent(self.feature)
        linear = Placement.between(extent.low, extent.median, extent.high)
        return [functools.reduce(Placement.times, [linear] * self.degree)]


class ClampedPower(Power):
    """The same of a date. Trends seldom run on, so beyond the training range it counts as the nearest date in it."""

    kind: Literal["clamped"] = "clamped"  # type: ignore[assignment]
    """The kind of factor."""
    low: float = 0.0
    """The first training date, in days."""
    high: float = 0.0
    """The last."""

    def learn(self, columns: TrainingColumns) -> Self:
        extent = columns.extent(self.feature)
        return self.model_copy(update={"low": extent.low, "high": extent.high})

    def expand(self, values: FeatureValues) -> Floats:
        nearest: Floats = values.filled(self.feature).clip(self.low, self.high)
        return nearest[None] ** self.degree

    def suits(self, feature: Feature) -> bool:
        return feature.levels is None and self.low <= self.high


class GapIndicator(Indicators):
    """Whether a number is missing."""

    kind: Literal["gap"] = "gap"
    """The kind of factor."""

    def learn(self, columns: TrainingColumns) -> Self | None:
        return self if columns.extent(self.feature).gaps >= INDICATOR_FROM_GAPS else None

    def positions(self, values: FeatureValues) -> Ints:
        return np.where(np.isnan(values.numbers(self.feature)), 0, 1)

    def names(self, feature: Feature) -> list[str]:
        return [level_name(feature.name, MISSING_LEVEL)]


class LevelIndicators(Indicators):
    """An indicator for each level of a category but the reference."""

    kind: Literal["levels"] = "levels"
    """The kind of factor."""
    codes: list[int] = []
    """The positions of the levels that have a term."""
    every_level: bool = False
    """Whether the reference has a term too, if there are three levels or more, so that none is special."""

    @property
    def width(self) -> int:
        return len(self.codes)

    def learn(self, columns: TrainingColumns) -> Self | None:
        seen = np.flatnonzero(columns.level_counts(self.feature)).tolist()
        codes = seen if self.every_level and len(seen) > 2 else seen[1:]
        return self.model_copy(update={"codes": codes}) if codes else None

    def positions(self, values: FeatureValues) -> Ints:
        levels = len(values.features[self.feature].levels or ())
        lookup = np.full(levels + 1, self.width, np.intp)  # An unseen level's code may be one past the last.
        lookup[self.codes] = np.arange(self.width)
        return lookup.take(values.codes(self.feature))

    def names(self, feature: Feature) -> list[str]:
        levels = feature.levels or []
        return [level_name(feature.name, spelling(levels[code])) for code in self.codes]

    def label(self, feature: Feature) -> str:
        return column_name(feature.name)

    def suits(self, feature: Feature) -> bool:
        known = range(len(feature.levels or ()))
        return 0 < len(self.codes) == len(set(self.codes)) and all(code in known for code in self.codes)
