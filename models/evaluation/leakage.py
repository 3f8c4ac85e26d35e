"""Features that give the label away.

Put the rows in order of one feature, and count how often neighbours differ in class. A feature that all but
determines the label leaves far fewer such changes than chance would.
"""

import numpy as np

from models.account.notes import Note
from models.arrays import Floats, Ints
from models.blocks.rows import Sample
from models.errors import listing
from models.features.feature import Feature, slots

_LEAK = 0.05  # Of the changes that chance would give.
_LEAST_BY_CHANCE = 9  # Where chance gives fewer changes than this, it can also give none.
_SCREENING_SHARE = 8  # Some rows cannot have more changes than all of them, so an eighth clears most features.


def leakage_notes(features: list[Feature], sample: Sample) -> list[Note]:
    shuffle = np.random.default_rng(0).permutation(sample.frame.rows)  # Ties must not keep a table's order by class.
    labels = sample.outcomes.labels[shuffle]
    counts = np.bincount(labels)
    chance = 1 - float(np.square(counts / len(labels)).sum())
    unavoidable = int(np.count_nonzero(counts)) - 1

    def gives_away(feature: Feature, slot: int) -> bool:
        if feature.levels:
            changes, neighbours = _changes_within_levels(sample.frame.codes[slot][shuffle], labels)
            return _are_few(changes, neighbours * chance)
        values, by_chance = sample.frame.numbers[slot], (len(labels) - 1) * chance
        return all(
            _are_few(_changes(values[shuffle[:rows]], labels[:rows]) - unavoidable, by_chance)
            for rows in (len(labels) // _SCREENING_SHARE, len(labels))
        )

    leaks = [feature.name for feature, slot in zip(features, slots(features), strict=True) if gives_away(feature, slot)]
    if not leaks:
        return []
    message = (
        f"{listing(leaks)} alone all but determines the label. If it is not known before the label is,"
        " exclude it: the model would look far better than it is."
    )
    return [Note(code="leakage", message=message)]


def _changes(values: Floats, labels: Ints) -> int:
    ordered = labels[values.argsort()]
    return int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def _changes_within_levels(codes: Ints, labels: Ints) -> tuple[int, int]:
    """The changes between neighbours of the same level, and the number of such neighbours."""
    order = codes.argsort()
    codes, labels = codes[order], labels[order]
    same_level = codes[1:] == codes[:-1]
    return int(np.count_nonzero(same_level & (labels[1:] != labels[:-1]))), int(np.count_nonzero(same_level))


def _are_few(changes: int, by_chance: float) -> bool:
    return by_chance >= _LEAST_BY_CHANCE and changes <= _LEAK * by_chance
