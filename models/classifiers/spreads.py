"""Spreads that a class cannot show for itself, and borrows from the others.

A normal density is as high as its spread is small. So a class in which a term never varies, or a flag happens to be
set once and not twice, would win or lose every ordinary row on that term alone.
"""

from dataclasses import dataclass

import numpy as np

from models.account.notes import Note
from models.arrays import Bools, Floats
from models.blocks.design import Design
from models.classifiers.moments import Moments
from models.errors import listing

FLAT = 1e-24  # A variance within a class that is this small beside that over all rows is rounding.
_RARE_ROWS = 10  # A flag is rare if it is set in fewer rows than this,
_RARE_SHARE = 0.01  # and in less than this share of them.


@dataclass(frozen=True)
class Borrowing:
    variances: Floats
    """Classes × terms, with the borrowed ones in place. Zero where no class has any to lend."""
    is_borrowed: Bools


def borrow_variances(variances: Floats, overall: Floats, counts: Floats, is_rare: Bools) -> Borrowing:
    """Pool each term's variance over the classes in which it varies, for the others; for a rare flag, over all."""
    is_flat = variances <= FLAT * overall
    if not (is_flat.any() or is_rare.any()):
        return Borrowing(variances, is_flat)
    freedom = np.where(is_flat & ~is_rare, 0, np.maximum(counts - 1, 0)[:, None])
    pooled = (freedom * np.where(is_flat, 0, variances)).sum(axis=0) / np.maximum(freedom.sum(axis=0), 1)
    is_borrowed = is_flat | is_rare
    return Borrowing(np.where(is_borrowed, pooled, variances), is_borrowed)


def rare_flags(design: Design, moments: Moments, known: frozenset[str] | None) -> Bools:
    """Whether each term takes just two values, and one of them rarely. A fold is told the `known` ones' names."""
    if known is not None:
        return np.array([name in known for name in design.encoding.term_names], bool)
    # A term is centred on its usual value. Its mean square is reach × |mean| only if every other value is the farthest.
    size = np.abs(moments.mean)
    is_flag = np.abs(moments.variance + size**2 - design.reach * size) < 1e-9 * moments.variance
    share = size / np.where(is_flag, design.reach, 1)
    share = np.minimum(share, 1 - share)
    return np.asarray(is_flag & (share < _RARE_SHARE) & (share * design.total < _RARE_ROWS - 0.5))


def names_of(design: Design, terms: Bools) -> list[str]:
    return [design.encoding.term_names[term] for term in terms.nonzero()[0]]


def borrowing_note(names: list[str]) -> Note:
    what = listing(names) if names else "A combination of terms"
    message = f"{what} never varies within some class, or hardly ever, so its spread there comes from the others."
    return Note(code="zero_spread", message=message)
