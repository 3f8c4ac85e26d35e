"""What training knows of each row besides its features."""

from dataclasses import dataclass

from models.arrays import Floats, Ints


@dataclass(frozen=True, slots=True)
class Outcomes:
    labels: Ints
    """Each row's class, or GAP for a row that is left out."""
    weights: Floats | None = None
    """Counts, unless `sampled`: a row of weight 3 is three rows."""
    clusters: Ints | None = None
    """Each row's cluster, where rows are not independent."""
    sampled: bool = False
    """Whether `weights` are sampling weights: each row is one observation, and stands for so many others."""

    @property
    def counts(self) -> Floats | None:
        return None if self.sampled else self.weights

    def take(self, rows: slice | Ints) -> "Outcomes":
        weights = None if self.weights is None else self.weights[rows]
        clusters = None if self.clusters is None else self.clusters[rows]
        return Outcomes(self.labels[rows], weights, clusters, self.sampled)
