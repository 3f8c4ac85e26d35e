"""Labelled rows with their probabilities, and how surely a mean over them is known."""

import functools
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints
from models.blocks.outcomes import Outcomes
from models.evaluation.ranking import Ranking
from models.tables.cells import Label

_LEAST_PROBABILITY = 1e-15  # As in other libraries, so that one sure mistake does not make log loss infinite.
_MOST_POOLED = 200_000  # Scores enough for curves of 500 points.
_ALL_ROWS = slice(None)


@dataclass(frozen=True)
class Scored:
    classes: list[Label]
    outcomes: Outcomes
    probabilities: Floats
    """Classes × rows."""
    folds: tuple[slice, ...] = (_ALL_ROWS,)
    """The runs of rows that one fit scored."""

    @property
    def labels(self) -> Ints:
        return self.outcomes.labels

    @property
    def weights(self) -> Floats | None:
        return self.outcomes.weights

    @functools.cached_property
    def _own(self) -> Floats:
        """The probability of each row's own class."""
        return np.asarray(np.take_along_axis(self.probabilities, self.labels[None], axis=0)[0])

    @functools.cached_property
    def losses(self) -> Floats:
        return 0.0 - np.log(np.maximum(self._own, _LEAST_PROBABILITY))

    def log_loss(self) -> float:
        return mean(self.losses, self.outcomes)

    def brier(self) -> float:
        errors = np.square(1 - self._own)
        if len(self.classes) > 2:
            errors += np.einsum("kn,kn->n", self.probabilities, self.probabilities) - np.square(self._own)
        return mean(errors, self.outcomes)

    def ranking(self, label: int, rows: slice = _ALL_ROWS) -> Ranking:
        weights = None if self.weights is None else self.weights[rows]
        return Ranking.of(self.probabilities[label, rows], self.labels[rows] == label, weights)

    def pooled_ranking(self) -> Ranking:
        """Every row against every class, as one two-class problem; of very many, an even selection of rows."""
        rows = slice(None, None, max(1, self.probabilities.size // _MOST_POOLED))
        is_own = self.labels[rows] == np.arange(len(self.classes))[:, None]
        weights = None if self.weights is None else np.tile(self.weights[rows], len(self.classes))
        return Ranking.of(self.probabilities[:, rows].ravel(), is_own.ravel(), weights)


def mean(values: Floats, outcomes: Outcomes) -> float:
    return float(np.average(values, weights=outcomes.weights))


def observations(outcomes: Outcomes) -> float:
    """How many independent things the rows are."""
    if outcomes.clusters is not None:
        return float(np.count_nonzero(np.bincount(outcomes.clusters)))
    if outcomes.weights is None or outcomes.sampled:
        return len(outcomes.labels)
    return float(outcomes.weights.sum())


def variance_of_sum(deviations: Floats, outcomes: Outcomes) -> float:
    """The variance of the weighted sum of one value a row, from their deviations: one square an observation."""
    weighted = deviations if outcomes.weights is None else deviations * outcomes.weights
    if outcomes.clusters is not None:
        clusters = observations(outcomes)
        return float(np.square(np.bincount(outcomes.clusters, weighted)).sum()) * clusters / (clusters - 1)
    return float(np.einsum("n,n->", weighted, weighted if outcomes.sampled else deviations))


def mean_and_error(values: Floats, outcomes: Outcomes) -> tuple[float, float]:
    """The mean of one value a row, and its standard error, which is infinite for a single observation."""
    average, count = mean(values, outcomes), observations(outcomes)
    if count < 2:
        return average, np.inf
    total = len(values) if outcomes.weights is None else float(outcomes.weights.sum())
    variance = variance_of_sum(values - average, outcomes)
    if outcomes.clusters is None:
        variance *= count / (count - 1)
    return average, variance**0.5 / total
