"""Learning an encoding from training rows: fill values, the terms, and where each is centred."""

from dataclasses import replace

import numpy as np

from models.arrays import Floats
from models.features.extent import Extent
from models.features.feature import MISSING_LEVEL
from models.parallel import by_column
from models.terms.encoding import Encoding
from models.terms.factors import Placement, TrainingColumns, too_extreme
from models.terms.formula import Formula
from models.terms.groups import Group

_ORDINARY = 2.0**40  # Terms within this factor of 1 need no rescaling before they are squared.
_LARGEST = 1e300  # Just inside float64's range.
_HEADROOM = 1e80  # How far a scored term may outgrow its training values; its square is still finite.
_MOST_ROWS = 0.6  # Safely over half, so that the median of all rows lies within the range of these.


def learn_encoding(columns: TrainingColumns, formula: Formula) -> tuple[Encoding, Floats]:
    """The encoding of these rows, and how far from zero each of its terms can be on them."""
    features = columns.features

    def survey(index: int) -> Extent | Floats:
        return columns.extent(index) if features[index].levels is None else columns.level_counts(index)

    surveys = list(by_column(survey, range(len(features)), columns.count))
    groups = formula.learn(columns)
    order = max((group.order for group in groups), default=1)

    fills: list[float] = []
    imputed: list[bool] = []
    bounds: list[float] = []
    unseen: dict[int, list[int]] = {}
    for index, found in enumerate(surveys):
        if isinstance(found, Extent):
            fills.append(found.median)
            imputed.append(found.gaps > 0)
            bounds.append(_bound(max(abs(found.low), abs(found.high)), order))
        else:
            fills.append(int(found.argmax()))
            imputed.append(MISSING_LEVEL in (features[index].levels or ()))
            bounds.append(_bound(1.0, order))
            if not found.all():
                unseen[index] = np.flatnonzero(found == 0).tolist()

    placements = [placement for group in groups for placement in _placements(group, columns)]
    centre, reach = np.array(placements).reshape(-1, 2).T
    ordinary = (reach == 0) | ((reach < _ORDINARY) & (reach > 1 / _ORDINARY))
    scale = np.where(ordinary, 1.0, np.ldexp(1.0, np.frexp(reach)[1]))  # A power of two costs no precision.
    encoding = Encoding(features, groups, fills, imputed, bounds, centre.copy(), scale, unseen)
    return encoding, reach / scale


def adapt_encoding(whole: Encoding, fold: TrainingColumns, share: float, formula: Formula) -> Encoding | None:
    """The encoding of all rows with a fold's own fill values; None unless the fold would learn the same terms.

    It keeps the centres, and so spares the median of each number that has no gaps. No fit depends on a centre that
    lies among its own values. `share` is the part of all rows that the fold is fitted on.
    """
    if share < _MOST_ROWS or (whole.scale != 1).any():  # A scale may be due to an extreme value that is held out.
        return None
    if not all(fold.level_counts(index).all() for index in whole.categories) or formula.learn(fold) != whole.groups:
        return None
    fills = list(whole.fills)
    gappy = [index for index in whole.numbers if whole.imputed[index]]
    for index, extent in zip(gappy, by_column(fold.extent, gappy, fold.count), strict=True):
        if not extent.low <= whole.fills[index] <= extent.high:
            return None
        fills[index] = extent.median
    return whole if fills == whole.fills else replace(whole, fills=fills)


def _placements(group: Group, columns: TrainingColumns) -> list[Placement]:
    placements = group.placements(columns)
    for centre, reach in placements:
        if not abs(centre) + reach <= _LARGEST or 0 < reach < 1 / _LARGEST:
            raise too_extreme([columns.features[index].name for index in group.features])
    return placements


def _bound(size: float, order: int) -> float:
    """How large a feature of this size can be and still be scored, in products of `order` factors."""
    return float(min(_LARGEST, (size or 1.0) * _HEADROOM ** (1 / order)))
