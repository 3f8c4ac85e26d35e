"""What every algorithm and every fitted classifier provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from models.account.notes import Note
from models.account.summary import Summary
from models.arrays import Floats, Json
from models.blocks.design import Design
from models.checked import Checked
from models.features.feature import Frame
from models.parallel import in_threads, spans
from models.terms.encoding import Encoding
from models.terms.formula import Formula

_BLOCK_COST = 2**21  # Multiplications for one block of scored rows, so that its terms stay in the processor's cache.
_LEAST_BLOCK_ROWS = 256


class Classifier(ABC):
    """A frozen dataclass of numeric arrays. Every `x` is terms × rows, as the encoding gives it."""

    SHAPES: ClassVar[dict[str, tuple[str, ...]]]
    """The axes of each array. `terms` and `classes` are the model's; any other need only agree."""

    @abstractmethod
    def probabilities(self, x: Floats) -> Floats:
        """Classes × rows."""

    def score(self, encoding: Encoding, frame: Frame) -> Floats:
        """`probabilities` of any number of rows of features."""
        return of_terms(self.probabilities, encoding, frame, self.row_cost)

    @property
    @abstractmethod
    def row_cost(self) -> int:
        """Roughly the multiplications that scoring one row takes."""

    @property
    def nbytes(self) -> int:
        """The memory that it takes once it has scored, with whatever it builds to do so."""
        return sum(array.nbytes for array in vars(self).values() if isinstance(array, np.ndarray))

    def is_sound(self, classes: int) -> bool:
        """Whether imported arrays, already of the right shapes and finite, make sense."""
        return True

    def warm(self) -> None:  # noqa: B027
        """Do now whatever the first score would otherwise wait for."""


class Additive(Classifier):
    """A classifier whose score for a class is a baseline plus a part for each term."""

    @abstractmethod
    def attribute(self, x: Floats, label: int) -> tuple[float, Floats]:
        """One class's baseline, and its terms × rows parts."""


class Size(NamedTuple):
    rows: int
    terms: int
    classes: int
    features: int = 0

    @property
    def cells(self) -> int:
        """About the values that a row takes in a block, where a large category is one code."""
        return min(self.terms, 3 * self.features) if self.features else self.terms


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    summary: Callable[[int | None], Summary]
    """Given the positive class, the figures that R would print. Folds never ask."""
    notes: list[Note] = field(default_factory=list)
    chosen: Json = field(default_factory=dict)
    """Parameters that the fit chose for itself."""
    encoding: Encoding | None = None
    """The terms that the classifier scores, if the fit chose others than its design's."""
    refit: "Callable[[Design], Fitted] | None" = None
    """Fits a fold with this fit's kind of estimator. It may start from this answer, but must reach the fold's own."""


@dataclass(frozen=True)
class Algorithm:
    name: str
    params: type[Checked]
    classifier: type[Classifier]
    fit: Callable[[Design, Any, bool], Fitted]
    """Takes the design, the parameters, and whether this is the model to be kept, not a fold's."""
    cost: Callable[[Size], float]
    """Roughly the multiplications in fitting and then scoring these rows."""
    memory: Callable[[Size], float]
    """The bytes that a fit needs, beyond its table."""
    candidates: Callable[[Size], list[Json]] = lambda size: [{}]
    """The parameters that `auto` tries."""
    coefficients: Callable[[Size], int] = lambda size: 0
    formula: Callable[[Formula], Formula] = lambda asked: asked
    """The terms that it fits, given those that the request asks for."""
    takes_weights: bool = True


def of_terms(function: Callable[[Floats], Floats], encoding: Encoding, frame: Frame, row_cost: int) -> Floats:
    """`function` of the terms of any number of rows, a block at a time."""
    return in_blocks(lambda block: function(encoding.expand(block)), frame, row_cost + encoding.terms)


def in_blocks(function: Callable[[Frame], Floats], frame: Frame, row_cost: int) -> Floats:
    """`function`, which gives a column for each row, of any number of rows."""
    if frame.rows <= _LEAST_BLOCK_ROWS or frame.rows * row_cost <= _BLOCK_COST:
        return function(frame)
    blocks = spans(frame.rows, max(_LEAST_BLOCK_ROWS, _BLOCK_COST // row_cost))
    return np.concatenate(list(in_threads(lambda rows: function(frame.take(rows)), blocks)), axis=1)
