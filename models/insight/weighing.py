"""How the rows that a model is assessed on are weighted and clustered."""

from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Ints
from models.blocks.outcomes import Outcomes
from models.errors import InvalidInputError
from models.features.feature import GAP
from models.features.levels import read_groups
from models.features.target import read_sampling_weights, read_weights
from models.model import Model
from models.tables.table import Table


@dataclass(frozen=True)
class Weighing:
    weights: str | None = None
    """The column of weights."""
    sampled: bool = False
    """Whether those are sampling weights, not counts."""
    required: bool = False
    """Whether a table without that column is refused. Otherwise each of its rows counts once."""
    cluster: str | None = None
    """The column of clusters, if the table has it."""

    @classmethod
    def of(cls, model: Model) -> "Weighing":
        """As the model was trained."""
        request = model.account.request or {}
        counts, sampling, cluster = (
            name if isinstance(name := request.get(field), str) else None
            for field in ("weights", "sampling_weights", "cluster")
        )
        return cls(counts or sampling, sampled=sampling is not None, cluster=cluster)

    def by(self, weights: str | None, *, sampled: bool) -> "Weighing":
        """By this column instead, or by none. The model's own column stays the kind that it was."""
        return replace(
            self, weights=weights, sampled=sampled or (self.sampled and weights == self.weights), required=True
        )

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.weights, self.cluster) if name is not None]

    def outcomes(self, table: Table, labels: Ints) -> Outcomes:
        """The rows' outcomes. One with a weight of zero is left out."""
        weights = clusters = None
        if (name := _find(table, self.weights, required=self.required)) is not None:
            column = table.column(name)
            weights = read_sampling_weights(name, column, labels > GAP) if self.sampled else read_weights(name, column)
            labels = np.where(weights > 0, labels, GAP)
        if (name := _find(table, self.cluster, required=False)) is not None:
            clusters = read_groups(name, table.column(name), labels > GAP)
        return Outcomes(labels, weights, clusters, sampled=self.sampled and weights is not None)


def _find(table: Table, name: str | None, *, required: bool) -> str | None:
    try:
        return None if name is None else table.find([name], "the weights")[0]
    except InvalidInputError:
        if required:
            raise
        return None
