"""Making a block's terms in a few array operations, however many terms there are.

One row is scored in microseconds, and each call of numpy takes about one. So factors of one kind are made together.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from models.arrays import Floats, Ints
from models.terms.factors import ClampedPower, Factor, GapIndicator, LevelIndicators, Power
from models.terms.groups import Group, combinations
from models.terms.values import FeatureValues

_LONG_ROWS = 2_048  # On columns this long, a call for each costs less than copying them all into one array.


class Expansion:
    """Writes groups' terms, less their centres, into the rows of an array."""

    def __init__(self, groups: Sequence[Group], centre: Floats, slots: list[int], fills: list[float]) -> None:
        """`slots` are the features' places in a frame, and `fills` stand in for their gaps."""
        singles: list[tuple[Factor, int]] = []
        products: list[tuple[list[Factor], int]] = []
        start = 0
        for group in groups:
            factors = [each for factor in group.factors for each in _multiplied_out(factor)]
            if len(factors) == 1:
                singles.append((factors[0], start))
            else:
                products.append((factors, start))
            start += group.width
        self._singles = _Singles(singles, centre, slots, fills)
        self._products = _Products(products, centre, slots, fills) if products else None

    def write(self, values: FeatureValues, out: Floats) -> None:
        self._singles.write(values, out)
        if self._products:
            self._products.write(values, out)


class _Singles:
    """Factors that stand alone, each with the row of its first term."""

    def __init__(self, placed: list[tuple[Factor, int]], centre: Floats, slots: list[int], fills: list[float]) -> None:
        numbers = [(factor, row) for factor, row in placed if isinstance(factor, Power)]
        self._numbers = _Routes.of([(row, slots[factor.feature]) for factor, row in numbers])
        self._centres = centre[[row for _, row in numbers], None]
        self._medians = np.array([fills[factor.feature] if fills else 0.0 for factor, _ in numbers])[:, None]
        self._clamps = any(isinstance(factor, ClampedPower) for factor, _ in numbers)
        self._lows, self._highs = np.array([_range(factor) for factor, _ in numbers]).reshape(-1, 2).T[:, :, None]

        gaps = [(factor, row) for factor, row in placed if isinstance(factor, GapIndicator)]
        self._gaps = _Routes.of([(row, slots[factor.feature]) for factor, row in gaps])

        categories = [(factor, start) for factor, start in placed if isinstance(factor, LevelIndicators)]
        self._levels = _Routes.of(
            [(row, slots[factor.feature]) for factor, start in categories for row in range(start, start + factor.width)]
        )
        self._codes = np.array([code for factor, _ in categories for code in factor.codes], np.int32)[:, None]

        spans = [(factor, slice(start, start + factor.width)) for factor, start in placed]
        self._all_but_levels = [
            (f, span, centre[span, None]) for f, span in spans if not isinstance(f, LevelIndicators)
        ]
        self._others = [each for each in self._all_but_levels if not isinstance(each[0], Power | GapIndicator)]

    def write(self, values: FeatureValues, out: Floats) -> None:
        frame, one_by_one = values.frame, self._others
        if frame.rows >= _LONG_ROWS and isinstance(frame.numbers, list):
            one_by_one = self._all_but_levels
        elif self._numbers or self._gaps:
            self._write_numbers(np.asarray(frame.numbers), frame.gaps, out)
        if self._levels:
            out[self._levels.rows] = np.asarray(frame.codes)[self._levels.slots] == self._codes
        for factor, span, centre in one_by_one:
            np.subtract(factor.expand(values), centre, out=out[span])

    def _write_numbers(self, numbers: Floats, has_gaps: bool, out: Floats) -> None:
        if self._numbers:
            linear = numbers[self._numbers.slots]
            if has_gaps:
                linear = np.where(np.isnan(linear), self._medians, linear)
            if self._clamps:
                linear = np.minimum(np.maximum(linear, self._lows), self._highs)
            out[self._numbers.rows] = linear - self._centres
        if self._gaps:
            out[self._gaps.rows] = np.isnan(numbers[self._gaps.slots]) if has_gaps else 0.0


class _Products:
    """Interactions and powers. Each distinct factor is expanded once, and terms are products of its rows."""

    def __init__(
        self, placed: list[tuple[list[Factor], int]], centre: Floats, slots: list[int], fills: list[float]
    ) -> None:
        operands: list[tuple[Factor, int]] = []
        rows_of: dict[str, range] = {}
        self._operand_rows = 0
        by_length: dict[int, list[tuple[int, ...]]] = defaultdict(list)
        for factors, start in placed:
            keys = [factor.model_dump_json() for factor in factors]
            for key, factor in zip(keys, factors, strict=True):
                if key not in rows_of:
                    operands.append((factor, self._operand_rows))
                    rows_of[key] = range(self._operand_rows, self._operand_rows + factor.width)
                    self._operand_rows += factor.width
            terms = combinations([rows_of[key] for key in keys])
            by_length[len(factors)] += [(row, *sources) for row, sources in enumerate(terms, start)]
        self._operands = _Singles(operands, np.zeros(self._operand_rows), slots, fills)
        self._batches = []
        for batch in by_length.values():
            rows, first, *others = np.array(batch, np.intp).T.copy()
            self._batches.append((_index(rows.tolist()), first, others, centre[rows, None]))

    def write(self, values: FeatureValues, out: Floats) -> None:
        operands = np.empty((self._operand_rows, out.shape[1]))
        self._operands.write(values, operands)
        for rows, first, others, centre in self._batches:
            product = operands.take(first, axis=0)
            for other in others:
                product *= operands.take(other, axis=0)
            product -= centre
            out[rows] = product


class _Routes:
    """Which rows of the terms are made from which columns of a frame."""

    def __init__(self, rows: Sequence[int], slots: Sequence[int]) -> None:
        self.rows, self.slots = _index(rows), _index(slots)

    @classmethod
    def of(cls, pairs: list[tuple[int, int]]) -> "_Routes | None":
        return cls(*zip(*pairs, strict=True)) if pairs else None


def _index(positions: Sequence[int]) -> slice | Ints:
    """A slice where one will do, as it copies nothing."""
    if all(later == earlier + 1 for earlier, later in itertools.pairwise(positions)):
        return slice(positions[0], positions[-1] + 1)
    return np.array(positions, np.intp)


def _range(factor: Power) -> tuple[float, float]:
    return (factor.low, factor.high) if isinstance(factor, ClampedPower) else (-np.inf, np.inf)


def _multiplied_out(factor: Factor) -> list[Factor]:
    """x³ as x, x, x."""
    if isinstance(factor, Power) and factor.degree > 1:
        return [factor.model_copy(update={"degree": 1})] * factor.degree
    return [factor]
