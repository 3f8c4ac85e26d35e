"""Training rows as bin numbers, so that a pass costs one look-up for each effect (Li and Wood, 2020).

A level or a part of a date is a bin as it is. A number is rounded to the nearest of a few places between its knots.
The last bin of an axis is for a number's gaps, or for the rows that have no term.
"""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import scipy

from models.arrays import Floats, Ints
from models.blocks.matrix import DenseMatrix, Matrix
from models.classifiers.gam.axes import Axis
from models.features.feature import Frame
from models.terms.curves import Curve
from models.terms.encoding import Encoding
from models.terms.values import FeatureValues

BINS_PER_KNOT = 5  # Finer bins made public tables no more accurate. With an odd number, each bin has one nearest knot.
_ONES: WeakValueDictionary[int, Floats] = WeakValueDictionary()


def bin_count(axis: Axis) -> int:
    if isinstance(axis, Curve):
        return (len(axis.knots) - 1) * BINS_PER_KNOT + 2
    return axis.width + 1


def term_bins(axis: Axis) -> Ints:
    """For each of an axis's terms, the bin in which it alone is 1."""
    if isinstance(axis, Curve):
        at_knots = np.arange(len(axis.knots)) * BINS_PER_KNOT
        return np.append(at_knots, at_knots[-1] + 1)
    return np.arange(axis.width)


def lay_out(sizes: Sequence[int]) -> list[slice]:
    """Runs of these sizes one after another, from 1: the first place is the intercept's."""
    return list(itertools.starmap(slice, itertools.pairwise(itertools.accumulate(sizes, initial=1))))


class BinnedMatrix(Matrix):
    """Columns of 0 and 1, one for each bin of each effect, held as the columns in which each row has its ones."""

    def __init__(self, columns: Ints, width: int, earlier: "BinnedMatrix | None" = None) -> None:
        """`columns` is rows × effects. `earlier` has the first columns, if these are added to it."""
        self.columns, self.width, self.rows = columns, width, len(columns)
        self._earlier = earlier

    def matvec(self, coefficients: Floats) -> Floats:
        own: Floats = self._sparse @ coefficients.T
        earlier = self._earlier.matvec(coefficients[:, : self._earlier.width]) if self._earlier else coefficients[:, :1]
        return np.add(own.T, earlier, order="C")

    def rmatvec(self, values: Floats) -> Floats:
        sums: Floats = (self._transposed @ values.T).T
        if self._earlier:
            sums[:, : self._earlier.width] = self._earlier.rmatvec(values)
        else:
            sums[:, 0] = values.sum(axis=1)
        return sums

    def sandwich(self, weights: Floats) -> Floats:
        return DenseMatrix(self.dense()).sandwich(weights)

    def squares(self, weights: Floats) -> Floats:
        return self.rmatvec(weights)

    @functools.cached_property
    def _sparse(self) -> "scipy.sparse.csr_array":
        starts = np.arange(self.rows + 1, dtype=np.int32) * np.int32(self.columns.shape[1])
        return scipy.sparse.csr_array((_ones(self.columns.size), self.columns.ravel(), starts), (self.rows, self.width))

    @functools.cached_property
    def _transposed(self) -> "scipy.sparse.csc_array":
        return self._sparse.T


def _ones(count: int) -> Floats:
    """Shared by the blocks that are in use, as their own would treble their memory."""
    # scipy copies a view of under half an array, so the array is of the next power of two.
    size = 1 << max(0, count - 1).bit_length()
    ones = _ONES.get(size)
    if ones is None:
        ones = _ONES[size] = np.ones(size)
    return ones[:count]


@dataclass(frozen=True)
class Binner:
    """Builds each block's matrix of main effects."""

    encoding: Encoding
    axes: list[Axis]

    @functools.cached_property
    def spans(self) -> list[slice]:
        """Each axis's columns."""
        return lay_out([bin_count(axis) for axis in self.axes])

    @property
    def width(self) -> int:
        return self.spans[-1].stop if self.spans else 1

    @property
    def row_cells(self) -> int:
        return len(self.axes) + 1

    def __call__(self, frame: Frame, /) -> BinnedMatrix:
        values = self.encoding.values(frame)
        columns = np.empty((len(self.axes), frame.rows), np.int32)
        for out, axis, span in zip(columns, self.axes, self.spans, strict=True):
            np.add(_bins(axis, values, span.stop - span.start), span.start, out=out, casting="unsafe")
        return BinnedMatrix(np.ascontiguousarray(columns.T), self.width)


def _bins(axis: Axis, values: FeatureValues, count: int) -> Floats | Ints:
    if not isinstance(axis, Curve):
        return axis.positions(values)
    nearest = np.rint(axis.places(values.numbers(axis.feature)) * BINS_PER_KNOT)
    return np.asarray(np.fmin(nearest, count - 1))  # fmin turns a gap's NaN into the last bin.


class Grid(NamedTuple):
    """How a pair's column follows from those of its two main effects."""

    first: int
    second: int
    by_first: Ints
    """What each bin of the first axis adds to the pair's bin."""
    by_second: Ints


def add_grids(spans: list[slice], grids: list[Grid], mains: Matrix) -> BinnedMatrix:
    """A block of main effects, with the pairs added. `spans` are the columns of each of both."""
    assert isinstance(mains, BinnedMatrix)
    paired = {main for grid in grids for main in (grid.first, grid.second)}
    bins = {main: mains.columns[:, main].astype(np.intp) - spans[main].start for main in paired}
    columns = np.empty((len(grids), mains.rows), np.int32)
    for out, grid, span in zip(columns, grids, spans[-len(grids) :], strict=True):
        out[:] = (span.start + grid.by_first).take(bins[grid.first]) + grid.by_second.take(bins[grid.second])
    return BinnedMatrix(np.ascontiguousarray(columns.T), spans[-1].stop, mains)
