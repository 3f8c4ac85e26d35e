"""A fit's own figures: what each feature and pair contributes, measured on the training rows as they are scored."""

import functools

import numpy as np

from models.account.summary import Effect, Summary
from models.arrays import Floats
from models.blocks.design import add
from models.blocks.outcomes import Outcomes
from models.blocks.rows import Rows
from models.blocks.sources import Pass
from models.classifiers.gam.classifier import Gam
from models.features.feature import Frame
from models.terms.encoding import Encoding

_BLOCK_COST = 2**23  # Multiplications for one block of rows, so that its effects stay in the processor's cache.
_LEAST_BLOCK_ROWS = 256


def summarise(rows: Rows, encoding: Encoding, classifier: Gam, steps: int) -> Summary:
    groups_of = _groups_by_features(encoding)
    measure = functools.partial(_measure, encoding, classifier, list(groups_of.values()))
    block_rows = max(_LEAST_BLOCK_ROWS, _BLOCK_COST // classifier.row_cost)
    loss, sizes = rows.source.run(Pass(measure, add, block_rows), rows.outcomes)
    total = rows.class_weights.sum()
    effects = [
        Effect(
            features=[encoding.names[feature] for feature in features],
            importance=float(size / total),
            edf=float(classifier.edf[groups].sum()),
        )
        for (features, groups), size in zip(groups_of.items(), sizes, strict=True)
    ]
    return Summary(
        effects=sorted(effects, key=lambda effect: -effect.importance),
        edf=float(classifier.edf.sum() + len(rows.classes) - 1),
        deviance=2 * loss,
        null_deviance=2 * rows.null_loss,
        iterations=steps,
    )


def _groups_by_features(encoding: Encoding) -> dict[tuple[int, ...], list[int]]:
    """The groups of each feature and each pair of features. A date has several, and a constant none."""
    groups_of: dict[tuple[int, ...], list[int]] = {(feature,): [] for feature in range(len(encoding.features))}
    for index, group in enumerate(encoding.groups):
        groups_of.setdefault(tuple(sorted(set(group.features))), []).append(index)
    return groups_of


def _measure(
    encoding: Encoding, classifier: Gam, members: list[list[int]], frame: Frame, outcomes: Outcomes
) -> tuple[float, Floats]:
    """A block's loss, and the sum of the absolute contributions of each set of groups, as a mean over the scores."""
    tables = classifier.tables(encoding)
    effects = tables.effects(frame)
    weights = np.ones(frame.rows) if outcomes.weights is None else outcomes.weights
    own = tables.to_probabilities(effects)[outcomes.labels, np.arange(frame.rows)]
    loss = -np.log(np.maximum(own, np.finfo(np.float64).tiny)) @ weights
    sizes = np.array([np.abs(effects[:, groups].sum(axis=1)) @ weights for groups in members])
    return float(loss), sizes.reshape(len(members), len(effects)).mean(axis=1)
