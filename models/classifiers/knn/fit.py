"""k nearest neighbours, as class::knn without its random ties: every row tied at the k-th distance votes."""

import functools
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from models.account.summary import Summary
from models.arrays import Floats, Ints, Json
from models.blocks.design import Block, Design
from models.checked import Checked
from models.classifiers.base import Algorithm, Classifier, Fitted, Size
from models.classifiers.knn.index import Index
from models.classifiers.moments import class_moments
from models.errors import FitError
from models.terms.formula import Formula

_LISTED_TIES = 100
_NEIGHBOUR_COST = 2_000  # The multiplications that take as long as finding one neighbour.
_POINT_COST = 8  # The same for ranking one point, beside two for each of its terms.


class KnnParams(Checked):
    """Parameters of k nearest neighbours."""

    k: int = Field(5, ge=1, lt=2**31)
    """The number of neighbours that vote."""
    standardize: bool = True
    """Whether each term is divided by its standard deviation first."""


@dataclass(frozen=True)
class Neighbours(Classifier):
    SHAPES: ClassVar = {
        "k": ("integer",),
        "factors": ("terms",),
        "points": ("rows", "terms"),
        "labels": ("integer", "rows"),
        "row_numbers": ("integer", "rows"),
        "class_counts": ("integer", "classes"),
    }

    k: Ints
    factors: Floats
    """What each term is multiplied by."""
    points: Floats
    labels: Ints
    row_numbers: Ints
    """Each point's row in the training table."""
    class_counts: Ints

    @functools.cached_property
    def _index(self) -> Index:
        points = self.points if self.points.shape[1] else np.zeros((len(self.points), 1))
        return Index(points, self.labels, len(self.class_counts), int(self.k))

    def warm(self) -> None:
        self.probabilities(np.zeros((len(self.factors), 1)))

    def probabilities(self, x: Floats) -> Floats:
        votes = self._index.votes(self._queries(x))
        return np.asarray(votes / votes.sum(axis=0))

    def neighbours(self, x: Floats) -> list[list[tuple[int, float]]]:
        """Each row's voters, as positions in `points` with distances; of very many ties, the first."""
        return self._index.neighbours(self._queries(x), int(self.k) + _LISTED_TIES)

    @property
    def row_cost(self) -> int:
        """At worst, when the row is measured against every point."""
        return int(self.k) * _NEIGHBOUR_COST + _POINT_COST * len(self.points) + 2 * self.points.size

    @property
    def nbytes(self) -> int:
        return super().nbytes + self._index.nbytes

    def is_sound(self, classes: int) -> bool:
        return bool(1 <= self.k <= len(self.labels) and 0 <= self.labels.min() <= self.labels.max() < classes)

    def _queries(self, x: Floats) -> Floats:
        return np.multiply(x.T, self.factors, order="C") if len(x) else np.zeros((x.shape[1], 1))


def fit(design: Design, params: KnnParams, final: bool) -> Fitted:
    count = design.rows.count
    if params.k > count and final:
        raise FitError("too_few_rows", f"'k' is {params.k:,}, but there are only {count:,} rows. Lower it.")
    factors = design.encoding.scale
    if params.standardize:
        spread = class_moments(design, "diagonal").spread(design) * np.sqrt(count / (count - 1))
        factors = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    elif (design.reach * factors > 1e70).any():
        raise FitError("extreme_values", "Distances in these units overflow. Set 'standardize' to true.")
    (blocks,) = design.sum(functools.partial(_points, factors))
    labels = design.rows.select(design.rows.labels).astype(np.int32)
    counts = np.bincount(labels, minlength=design.classes)
    k = np.array(min(params.k, count))
    classifier = Neighbours(k, factors, np.concatenate(blocks), labels, np.flatnonzero(design.rows.used), counts)
    summary = Summary(priors=(counts / count).tolist(), terms=design.encoding.term_names)
    return Fitted(classifier, lambda positive: summary)


def _points(factors: Floats, block: Block) -> tuple[list[Floats]]:
    return ([np.multiply(block.x.dense()[1:].T, factors, order="C")],)


def _candidates(size: Size) -> list[Json]:
    return [{"k": k} for k in (1, 5, 15, 45, 135) if k == 1 or k <= size.rows / (2 * size.classes)]


ALGORITHM = Algorithm(
    "knn",
    KnnParams,
    Neighbours,
    fit,
    cost=lambda size: size.rows * (50_000 + (0 if size.terms <= 4 else size.rows * (size.terms + 16) / 12)),
    memory=lambda size: size.rows * (28 * size.terms + 120),
    candidates=_candidates,
    formula=Formula.with_every_level,
    takes_weights=False,
)
