"""Terms with each large category kept as one column of codes, so that its cost does not grow with its levels."""

import functools
import itertools
from dataclasses import dataclass, replace

import numpy as np
import scipy

from models.arrays import Bools, Floats, Ints
from models.blocks.matrix import DenseMatrix, Matrix
from models.features.feature import Frame
from models.terms.encoding import Encoding

_CODED_FROM_TERMS = 4  # A narrower group is cheaper as cells.
_WORTH_CODING = 24  # The cells that codes must save in a row to repay their many small calls.


@dataclass(frozen=True)
class Category:
    """Neighbouring columns of indicators, of which at most one is 1 in a row."""

    start: int
    width: int
    codes: Ints
    """For each row, which of the columns is 1; `width` if none is."""

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + self.width)

    def sums(self, values: Floats) -> Floats:
        """Of the rows' values, by column."""
        return np.bincount(self.codes, values, self.width + 1)[:-1].astype(np.float64, copy=False)

    def cross_sums(self, codes: Ints, count: int, values: Floats) -> Floats:
        """Of the rows' values, by some other codes and by column: count × width."""
        cells = codes * (self.width + 1)
        cells += self.codes
        sums = np.bincount(cells, values, count * (self.width + 1)).astype(np.float64, copy=False)
        return sums.reshape(count, -1)[:, :-1]

    def look_up(self, table: Floats) -> Floats:
        """For a table with a value (in the last axis) for each column of the matrix, each row's own; or zero."""
        return _padded(table[..., self.columns]).take(self.codes, axis=-1, mode="clip")


class CodedMatrix(Matrix):
    """Some columns as cells, the ones first among them, and the rest as categories."""

    def __init__(self, numbers: DenseMatrix, number_columns: Ints, categories: list[Category]) -> None:
        self.numbers, self.number_columns, self.categories = numbers, number_columns, categories
        self.width = numbers.width + sum(category.width for category in categories)
        self.rows = numbers.rows

    def matvec(self, coefficients: Floats) -> Floats:
        products = self.numbers.matvec(coefficients[:, self.number_columns])
        for category in self.categories:
            products += category.look_up(coefficients)
        return products

    def rmatvec(self, values: Floats) -> Floats:
        return self._with_level_sums(self.numbers.rmatvec(values), values)

    def squares(self, weights: Floats) -> Floats:
        return self._with_level_sums(self.numbers.squares(weights), weights)

    def sandwich(self, weights: Floats) -> Floats:
        """Numbers meet a category in their sums by level, and two categories meet in their table of counts."""
        total, numbers = np.zeros((self.width, self.width)), self.number_columns
        weighted = self._by_row * weights[:, None]
        total[numbers[:, None], numbers] = self.numbers.dense() @ weighted
        by_level = self._levels @ weighted
        for category in self.categories:
            sums = by_level[category.columns]
            total[category.columns, numbers] = sums
            total[numbers, category.columns] = sums.T
            np.fill_diagonal(total[category.columns, category.columns], sums[:, 0])
        for first, second in itertools.combinations(self.categories, 2):
            counts = second.cross_sums(first.codes, first.width + 1, weights)[:-1]
            total[first.columns, second.columns] = counts
            total[second.columns, first.columns] = counts.T
        return total

    def quadratic_form(self, matrix: Floats) -> Floats:
        numbers = self.number_columns
        with_numbers = np.zeros((self.width + 1, len(numbers)))
        with_numbers[:-1] = 2 * matrix[:, numbers]
        with_numbers[:-1, 0] += matrix.diagonal()  # An indicator is its own square, so that goes with the ones.
        products = self._levels.T @ with_numbers
        products += self._by_row @ matrix[numbers[:, None], numbers]
        forms: Floats = np.einsum("ni,ni->n", products, self._by_row)
        for first, second in itertools.combinations(self.categories, 2):
            table = np.zeros((first.width + 1, second.width + 1))
            table[:-1, :-1] = 2 * matrix[first.columns, second.columns]
            forms += table.take(first.codes * (second.width + 1) + second.codes, mode="clip")
        return forms

    def group_sums(self, values: Floats, groups: Ints, count: int) -> Floats:
        sums = np.empty((count, len(values), self.width))
        sums[:, :, self.number_columns] = self.numbers.group_sums(values, groups, count).reshape(count, len(values), -1)
        for category, (index, row) in itertools.product(self.categories, enumerate(values)):
            sums[:, index, category.columns] = category.cross_sums(groups.astype(np.intp), count, row)
        return sums.reshape(count, -1)

    def dense(self) -> Floats:
        cells = np.empty((self.width, self.rows))
        cells[self.number_columns] = self.numbers.dense()
        for category in self.categories:
            cells[category.columns] = category.codes == np.arange(category.width)[:, None]
        return cells

    def take(self, rows: Ints) -> "CodedMatrix":
        categories = [replace(category, codes=category.codes[rows]) for category in self.categories]
        return CodedMatrix(DenseMatrix(self.numbers.dense().take(rows, axis=1)), self.number_columns, categories)

    def select(self, columns: Ints) -> Matrix:
        is_kept = np.zeros(self.width, bool)
        is_kept[columns] = True
        kept_before = np.cumsum(is_kept) - is_kept
        categories = []
        for category in self.categories:
            kept = is_kept[category.columns]
            if width := int(kept.sum()):
                recoded = np.append(np.where(kept, np.cumsum(kept) - 1, width), width)
                categories.append(Category(int(kept_before[category.start]), width, recoded.take(category.codes)))
        kept = is_kept[self.number_columns]
        numbers = self.numbers if kept.all() else DenseMatrix(self.numbers.dense()[kept])
        return CodedMatrix(numbers, kept_before[self.number_columns[kept]], categories) if categories else numbers

    def with_numbers(self, cells: Floats) -> "CodedMatrix":
        return CodedMatrix(DenseMatrix(cells), self.number_columns, self.categories)

    def part_rows(self, copies: int = 1) -> int:
        return self.rows

    def _with_level_sums(self, of_numbers: Floats, values: Floats) -> Floats:
        sums = np.empty((len(values), self.width))
        sums[:, self.number_columns] = of_numbers
        for category in self.categories:
            sums[:, category.columns] = [category.sums(row) for row in values]
        return sums

    @functools.cached_property
    def _by_row(self) -> Floats:
        return np.ascontiguousarray(self.numbers.dense().T)

    @functools.cached_property
    def _levels(self) -> "scipy.sparse.csc_array":
        """The indicators as a sparse (width + 1) × rows matrix. The last row takes the codes that have no column."""
        columns = np.empty((self.rows, len(self.categories)), np.int32)
        for index, category in enumerate(self.categories):
            own = np.append(np.arange(category.start, category.columns.stop), self.width)
            columns[:, index] = own.take(category.codes)
        starts = np.arange(0, columns.size + 1, len(self.categories), dtype=np.int32)
        return scipy.sparse.csc_array((np.ones(columns.size), columns.ravel(), starts), (self.width + 1, self.rows))


class TermBuilder:
    """An encoding's terms, under a first column of ones."""

    def __init__(self, encoding: Encoding) -> None:
        coded = coded_groups(encoding)
        self._encoding = encoding
        self._coded = [(encoding.groups[i], 1 + encoding.spans[i].start) for i in coded]
        self._numbers, terms = encoding.without(coded)
        self.number_columns = np.concatenate([[0], 1 + terms])
        self.width = 1 + encoding.terms
        self.row_cells = len(self.number_columns) * (2 if coded else 1) + 3 * len(coded)

    def __call__(self, frame: Frame, /) -> Matrix:
        cells = np.empty((len(self.number_columns), frame.rows))
        cells[0] = 1.0
        self._numbers.expand(frame, cells[1:])
        if not self._coded:
            return DenseMatrix(cells)
        values = self._encoding.values(frame)
        categories = [Category(start, group.width, group.positions(values)) for group, start in self._coded]
        return CodedMatrix(DenseMatrix(cells), self.number_columns, categories)


def coded_groups(encoding: Encoding) -> list[int]:
    """The positions of the groups that are cheaper as codes than as cells."""
    savings = {
        index: group.width - _CODED_FROM_TERMS
        for index, group in enumerate(encoding.groups)
        if group.width >= _CODED_FROM_TERMS and group.is_indicator
    }
    return list(savings) if sum(savings.values()) >= _WORTH_CODING else []


def coded_terms(encoding: Encoding) -> Bools:
    """Whether each term is kept as codes."""
    is_coded = np.zeros(encoding.terms, bool)
    for index in coded_groups(encoding):
        is_coded[encoding.spans[index]] = True
    return is_coded


def _padded(table: Floats) -> Floats:
    padded = np.zeros((*table.shape[:-1], table.shape[-1] + 1))
    padded[..., :-1] = table
    return padded
