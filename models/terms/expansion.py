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


class Expansion:
    """Writes groups' terms, less their centres, into the rows of an array."""

    def __init__(self, groups: Sequence[Group], centre: Floats, slots: list[int], medians: list[float]) -> None:
        """`slots` are the features' places in a frame, and `medians` fill the gaps in its numbers."""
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
        self._singles = _Singles(singles, centre, slots)
        self._products = _Products(products, centre, slots) if products else None
        self._medians = np.array(medians)[:, None]
        self._reads_numbers = any(isinstance(f, Power | GapIndicator) for group in groups for f in group.factors)

    def write(self, values: FeatureValues, out: Floats) -> None:
        numbers = filled = np.asarray(values.frame.numbers) if self._reads_numbers else _NO_NUMBERS
        if values.frame.gaps and self._reads_numbers:
            filled = np.where(np.isnan(numbers), self._medians, numbers)
        self._singles.write(values, numbers, filled, out)
        if self._products:
            self._products.write(values, numbers, filled, out)


_NO_NUMBERS = np.empty((0, 0))


class _Singles:
    """Factors that stand alone, each with the row of its first term."""

    def __init__(self, placed: list[tuple[Factor, int]], centre: Floats, slots: list[int]) -> None:
        numbers: list[tuple[int, int]] = []
        ranges: list[tuple[float, float]] = []
        gaps: list[tuple[int, int]] = []
        levels: list[tuple[int, int]] = []
        codes: list[int] = []
        self._others: list[tuple[Factor, slice, Floats]] = []
        for factor, start in placed:
            slot, span = slots[factor.feature], slice(start, start + factor.width)
            if isinstance(factor, Power):
                numbers.append((start, slot))
                ranges.append((factor.low, factor.high) if isinstance(factor, ClampedPower) else (-np.inf, np.inf))
            elif isinstance(factor, GapIndicator):
                gaps.append((start, slot))
            elif isinstance(factor, LevelIndicators):
                levels += [(row, slot) for row in range(span.start, span.stop)]
                codes += factor.codes
            else:
                self._others.append((factor, span, centre[span, None]))
        self._numbers, self._gaps, self._levels = _Routes.of(numbers), _Routes.of(gaps), _Routes.of(levels)
        self._centre = centre[[row for row, _ in numbers], None]
        self._lows, self._highs = np.array(ranges).reshape(-1, 2).T[:, :, None]
        self._clamps = bool(np.isfinite(self._lows).any())
        self._codes = np.array(codes, np.int32)[:, None]

    def write(self, values: FeatureValues, numbers: Floats, filled: Floats, out: Floats) -> None:
        if self._numbers:
            linear = filled[self._numbers.slots]
            if self._clamps:
                linear = np.minimum(np.maximum(linear, self._lows), self._highs)
            out[self._numbers.rows] = linear - self._centre
        if self._gaps:
            out[self._gaps.rows] = np.isnan(numbers[self._gaps.slots]) if values.frame.gaps else 0.0
        if self._levels:
            out[self._levels.rows] = np.asarray(values.frame.codes)[self._levels.slots] == self._codes
        for factor, span, centre in self._others:
            np.subtract(factor.expand(values), centre, out=out[span])


class _Products:
    """Interactions and powers. Each distinct factor is expanded once, and terms are products of its rows."""

    def __init__(self, placed: list[tuple[list[Factor], int]], centre: Floats, slots: list[int]) -> None:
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
        self._operands = _Singles(operands, np.zeros(self._operand_rows), slots)
        self._batches = []
        for batch in by_length.values():
            rows, first, *others = np.array(batch, np.intp).T.copy()
            self._batches.append((_index(rows.tolist()), first, others, centre[rows, None]))

    def write(self, values: FeatureValues, numbers: Floats, filled: Floats, out: Floats) -> None:
        operands = np.empty((self._operand_rows, out.shape[1]))
        self._operands.write(values, numbers, filled, operands)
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


def _multiplied_out(factor: Factor) -> list[Factor]:
    """x³ as x, x, x."""
    if isinstance(factor, Power) and factor.degree > 1:
        return [factor.model_copy(update={"degree": 1})] * factor.degree
    return [factor]
