"""Which standard errors a fit gets, and whether its rows can bear them."""

from dataclasses import dataclass, field

import numpy as np

from models.account.notes import Note
from models.arrays import Bools, Floats
from models.blocks.design import Design
from models.blocks.outcomes import Outcomes
from models.classifiers.logistic.params import LogisticParams
from models.classifiers.logistic.sandwich import count_units, robust_root
from models.classifiers.logistic.solve import Solution

_LEAST_CLUSTERS = 5  # With fewer, a 95% interval from the normal curve misses one time in seven, or more.
_AMPLE_CLUSTERS = 30  # The usual rule of thumb for the sandwich to be near its limit.
_VANISHED = 1e-10  # Of the model's variance. No data make a coefficient so much more certain.


@dataclass(frozen=True)
class Covariance:
    """The coefficients' covariance, as R with R'R equal to it: estimated × (classes − 1) × (1 + terms)."""

    root: Floats | None = None
    """None where there are no standard errors."""
    kind: str | None = None
    """`model` or `robust`."""
    clusters: int | None = None
    vanished: Bools | None = None
    """(classes − 1) × (1 + terms): where the sandwich is zero but for rounding, as for a cluster's own indicator."""
    notes: list[Note] = field(default_factory=list)

    def can_test(self, columns: list[int]) -> bool:
        """Whether the coefficients in these columns, of all classes, can be tested together."""
        if self.root is None or not columns or (self.vanished is not None and self.vanished[:, columns].any()):
            return False
        # The clusters' scores sum to zero, so they span one direction fewer than there are clusters.
        return self.clusters is None or len(columns) * self.root.shape[1] < self.clusters


def is_robust(params: LogisticParams, outcomes: Outcomes) -> bool:
    if params.errors is None:
        return outcomes.sampled or outcomes.clusters is not None
    return params.errors == "robust"


def covariance_of(design: Design, solution: Solution, params: LogisticParams) -> Covariance:
    outcomes = design.rows.outcomes
    if solution.root is None:
        return Covariance()
    if not is_robust(params, outcomes):
        return Covariance(solution.root, "model")

    units = count_units(design.rows)
    clusters = None if outcomes.clusters is None else units
    notes = []
    if clusters is not None and clusters < _LEAST_CLUSTERS:
        message = (
            f"Clustered errors need {_LEAST_CLUSTERS} clusters or more, and there are {clusters}, so there are no"
            " errors or p-values. Use the column as a feature instead, or cluster on a finer one."
        )
        return Covariance(clusters=clusters, notes=[Note(code="few_clusters", message=message)])
    if clusters is not None and clusters < _AMPLE_CLUSTERS:
        message = f"There are only {clusters} clusters. Under {_AMPLE_CLUSTERS}, errors and p-values run too small."
        notes.append(Note(code="few_clusters", message=message))
    if solution.estimator == "firth":
        message = "With Firth's estimate the sandwich can be far too small, so no error is less than the model's own."
        notes.append(Note(code="robust_floor", message=message))
    root = robust_root(design, solution, solution.root, units)
    vanished = np.square(root).sum(axis=0) < _VANISHED * np.square(solution.root).sum(axis=0)
    return Covariance(root, "robust", clusters, vanished, notes)
