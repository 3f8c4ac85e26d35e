"""How the parts of a score are shared among the features.

A feature's terms add together. An interaction is shared evenly among its features. Near copies share what they
contribute together, as a fit can split that between them almost as it likes.
"""

from collections import defaultdict

import numpy as np

from models.arrays import Floats
from models.classifiers.gam.classifier import Gam
from models.model import Model


class Sharing:
    """For one model. Its parts are its terms, or a gam's groups."""

    def __init__(self, model: Model) -> None:
        encoding = model.encoding
        self.names = np.array(encoding.names, object)
        copies = _near_copies(model)
        claims: list[dict[int, float]] = [defaultdict(float) for _ in encoding.features]
        for index, (group, span) in enumerate(zip(encoding.groups, encoding.spans, strict=True)):
            parts = [index] if isinstance(model.classifier, Gam) else range(span.start, span.stop)
            for feature in group.features:
                sharers = copies.get(feature, [feature])
                for sharer in sharers:
                    for part in parts:
                        claims[sharer][part] += 1 / (len(group.factors) * len(sharers))
        claims = [claim or {0: 0.0} for claim in claims]  # `reduceat` needs something in each run.
        self._parts = np.array([part for claim in claims for part in claim], np.intp)
        self._shares = np.array([share for claim in claims for share in claim.values()])
        self._starts = np.cumsum([0, *map(len, claims)])[:-1]

    @classmethod
    def of(cls, model: Model) -> "Sharing":
        """Built at the first use, and kept with the model as `cached_property` would keep it."""
        kept: Sharing | None = vars(model).get("_sharing")
        if kept is None:
            kept = vars(model)["_sharing"] = cls(model)
        return kept

    def by_feature(self, parts: Floats) -> Floats:
        """Parts × rows to rows × features."""
        if not len(parts):
            return np.zeros((parts.shape[1], len(self.names)))
        claimed = parts.T.take(self._parts, axis=1)
        claimed *= self._shares
        sums = np.add.reduceat(claimed, self._starts, axis=1)
        sums += 0.0  # No contribution is written as -0.0.
        return sums


def _near_copies(model: Model) -> dict[int, list[int]]:
    """For each feature that has near copies, them and itself."""
    position = {name: index for index, name in enumerate(model.encoding.names)}
    named = model.profile.near_copies if model.profile else []
    sets = [[position[name] for name in names if name in position] for names in named]
    return {feature: members for members in sets for feature in members}
