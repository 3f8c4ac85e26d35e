"""An unpenalised fit's rows, in the coordinates in which it is solved."""

import functools
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints
from models.blocks.coded import coded_groups, coded_terms
from models.blocks.design import HELD_BYTES, Design
from models.classifiers.basis import Basis
from models.classifiers.dependence import independent_terms, plainly_independent_terms
from models.classifiers.logistic.descent import Solve, solver
from models.classifiers.logistic.inverse import ByLevel, Inverse, Whole
from models.classifiers.moments import class_moments

_SAMPLE_FROM_WORK = 5e7  # Rows × coefficients². Newton's steps on less are too quick to be worth avoiding.
_ROW_OVERHEAD = 16  # A row's exponential and logarithm, as so many more coefficients.
_LEAST_ROWS_A_COEFFICIENT = 50  # A smaller sample shows the curvature too roughly,
_AMPLE_ROWS_A_COEFFICIENT = 600  # and this one well enough for each step to gain a digit.
_LEAST_ROWS_A_LEVEL = 20
_MOST_SAMPLE_SHARE = 1 / 6
_LARGE_SAMPLE_SHARE = 1 / 30  # On very many rows this costs less than the pass that it saves.
_MANY_LEVEL_COEFFICIENTS = 200  # With fewer, factoring the whole information takes under a millisecond.
_LEAST_LEVEL_SHARE = 0.5  # With less of the coordinates, gathering the rest costs as much as it saves.


@dataclass(frozen=True)
class Problem:
    original: Design
    basis: Basis
    original_sample: Design | None

    @classmethod
    def of(cls, design: Design, sample: Design | None) -> "Problem":
        # Terms that are plainly independent in a sample are so in all the rows.
        basis = sample and plainly_independent_terms(sample, class_moments(sample, "pooled"))
        return cls(design, basis or independent_terms(design, class_moments(design, "pooled")), sample)

    @functools.cached_property
    def design(self) -> Design:
        return self.basis.of(self.original)

    @functools.cached_property
    def sample(self) -> Design | None:
        return self.original_sample and self.basis.of(self.original_sample)

    @property
    def coefficients(self) -> int:
        return (self.original.classes - 1) * (1 + self.basis.size)

    @functools.cached_property
    def reach(self) -> Floats:
        """A bound on the size of each coordinate."""
        reach = self.original.reach[self.basis.kept]
        if self.basis.rotation is not None:  # No row holds more than all of a unit variance.
            reach[~coded_terms(self.original.encoding)[self.basis.kept]] = np.sqrt(self.original.total)
        return np.concatenate([[1.0], reach])

    def largest_change(self, step: Floats) -> float:
        """A bound on how far a step moves any row's log-odds. Of a coded category, a row has only one term."""
        changes = np.abs(step) * self.reach
        if self._run_starts is not None:
            changes = np.maximum.reduceat(changes, self._run_starts, axis=1)
        return float(changes.sum(axis=1).max())

    def inverse(self, information: Floats) -> Inverse | None:
        """None unless it is positive definite."""
        return Whole.of(information) if self._at_levels is None else ByLevel.of(information, self._at_levels)

    def solver(self, curvature: Floats) -> Solve:
        """Solves curvature · step = gradient, for any sum of outer products of the rows."""
        by_level = None if self._at_levels is None else ByLevel.of(curvature, self._at_levels)
        return by_level.solve if by_level else solver(curvature)

    @functools.cached_property
    def _at_levels(self) -> Ints | None:
        """The places of the largest category's coefficients, level by level, if they are worth treating apart."""
        if self._run_starts is None:
            return None
        width, others = len(self.reach), self.original.classes - 1
        lengths = np.diff(self._run_starts, append=width)
        levels = self._run_starts[lengths.argmax()] + np.arange(lengths.max())
        if len(levels) * others < _MANY_LEVEL_COEFFICIENTS or len(levels) < _LEAST_LEVEL_SHARE * width:
            return None
        return np.asarray(levels[:, None] + width * np.arange(others))

    @functools.cached_property
    def _run_starts(self) -> Ints | None:
        """Where each coded category starts among the coordinates, and every other coordinate."""
        encoding = self.original.encoding
        if not (coded := coded_groups(encoding)):
            return None
        runs = np.arange(encoding.terms)
        for span in (encoding.spans[index] for index in coded):
            runs[span] = span.start
        return np.append(0, 1 + np.unique(runs[self.basis.kept], return_index=True)[1])


def helpful_sample(design: Design) -> Design | None:
    """A sample, if Newton's steps on all rows are dear and a few of the rows can show the curvature."""
    rows, coefficients = design.rows.count, design.width * (design.classes - 1)
    if rows * (coefficients + _ROW_OVERHEAD) ** 2 <= _SAMPLE_FROM_WORK:
        return None
    large = min(rows * _LARGE_SAMPLE_SHARE, HELD_BYTES / 4 / (8 * coefficients))
    size = int(min(max(_AMPLE_ROWS_A_COEFFICIENT * coefficients, large), rows * _MOST_SAMPLE_SHARE))
    if size < _LEAST_ROWS_A_COEFFICIENT * coefficients or _rarest_level_share(design) * size < _LEAST_ROWS_A_LEVEL:
        return None
    return design.sample(size)


def _rarest_level_share(design: Design) -> float:
    """Among the coded categories, whose steps on all rows are cheap enough."""
    groups = [design.encoding.groups[index] for index in coded_groups(design.encoding)]
    counts = [design.rows.level_counts(group.levels.feature) for group in groups if group.levels]
    return min((float(each[each > 0].min()) for each in counts), default=design.total) / design.total
