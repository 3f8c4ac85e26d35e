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
    frame = sample.frame
    shuffle = np.random.default_rng(0).permutation(frame.rows)  # Ties must not keep a table's order by class.
    labels = sample.outcomes.labels[shuffle]
    shares = np.bincount(labels) / frame.rows
    chance = 1 - float(shares @ shares)  # That two neighbours differ.

    numbers = set(_leaking_numbers(np.asarray(frame.numbers), shuffle, labels, chance).tolist())
    categories = {slot for slot, codes in enumerate(frame.codes) if _category_leaks(codes[shuffle], labels, chance)}
    leaks = [
        feature.name
        for feature, slot in zip(features, slots(features), strict=True)
        if slot in (numbers if feature.levels is None else categories)
    ]
    if not leaks:
        return []
    message = (
        f"{listing(leaks)} alone all but determines the label. If it is not known before the label is,"
        " exclude it: the model would look far better than it is."
    )
    return [Note(code="leakage", message=message)]


def _leaking_numbers(numbers: Floats, shuffle: Ints, labels: Ints, chance: float) -> Ints:
    """Their positions in `numbers`, which is features × rows."""
    by_chance = (len(labels) - 1) * chance
    unavoidable = np.count_nonzero(np.bincount(labels)) - 1
    suspects = np.arange(len(numbers) if by_chance >= _LEAST_BY_CHANCE else 0)
    for rows in (len(labels) // _SCREENING_SHARE, len(labels)):
        if len(suspects):
            ordered = labels[numbers.take(shuffle[:rows], axis=1)[suspects].argsort()]
            changes = (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1)
            suspects = suspects[changes - unavoidable <= _LEAK * by_chance]
    return suspects


def _category_leaks(codes: Ints, labels: Ints, chance: float) -> bool:
    """Only neighbours of the same level count."""
    order = codes.argsort()
    codes, labels = codes[order], labels[order]
    same_level = codes[1:] == codes[:-1]
    changes = np.count_nonzero(same_level & (labels[1:] != labels[:-1]))
    by_chance = np.count_nonzero(same_level) * chance
    return bool(by_chance >= _LEAST_BY_CHANCE and changes <= _LEAK * by_chance)
