"""Reading the columns that a request makes its features."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
import xxhash

from models.arrays import Bools, Floats, Ints
from models.errors import InvalidInputError, listing, over_limit, quote
from models.features import identifiers
from models.features.extent import Extent, measure
from models.features.feature import GAP, MISSING_LEVEL, Feature
from models.features.levels import Levels, read_levels, refuse_cells
from models.features.quantities import Quantity, QuantityReader, gap_codes
from models.spec import Limits, Spec
from models.tables.cells import EXACT_INTEGERS, NUMBER_GAP_WORDS, Label, Matcher, is_gap, spelling, to_number
from models.tables.columns import NO_ROWS, Column, as_coded, take
from models.tables.table import Table, clean_name
from models.tables.values import packed, plain_numbers

Value = TypeVar("Value")

LeftOut: TypeAlias = Literal["identifier", "empty_column"]
"""Why a column is no feature, as the code of the note that says so."""

_GAP_CODES_BELOW = -98


@dataclass(frozen=True)
class Typed:
    """One feature's column, read."""

    feature: Feature
    values: Floats | Ints | None
    """None if the table is too large to hold."""
    gaps: Ints
    digest: bytes
    extent: Extent | None = None
    merged: list[Label] = field(default_factory=list)
    """The spellings that were read as another."""
    gap_codes: list[Label] = field(default_factory=list)
    """The values such as -999 that were taken for gaps."""
    is_code: bool = False
    """Whether it is a category though it holds numbers."""
    unpooled: "Typed | None" = None
    """A category with all its levels, if some were pooled."""

    def for_gam(self) -> "Typed":
        """With no level pooled, and with a code of its own for the unseen ones."""
        whole = self.unpooled or self
        if whole.feature.levels is None:
            return whole
        return replace(whole, feature=_changed(whole.feature, unseen=len(whole.feature.levels)))


class FeatureReader:
    """Reads a request's feature columns. `weights` are each row's, if it has one."""

    def __init__(self, table: Table, spec: Spec, limits: Limits, weights: Floats | None) -> None:
        self.table, self.spec, self.limits, self.weights = table, spec, limits, weights
        self.categorical = set(self._find(spec.categorical, "categorical"))
        self.numeric = set(self._find(spec.numeric, "numeric"))
        self.reference = self._by_column(spec.reference, "reference")
        self.gaps = self._by_column(spec.gaps, "gaps")
        if both := self.categorical & self.numeric:
            detail = f"{listing(sorted(both))} is in both 'categorical' and 'numeric'. List it in one."
            raise InvalidInputError("invalid_request", detail)

    def _find(self, names: list[str], field: str) -> list[str]:
        return list(map(clean_name, self.table.find(names, f"named in '{field}'"))) if names else []

    def _by_column(self, given: dict[str, Value], field: str) -> dict[str, Value]:
        return dict(zip(self._find(list(given), field), given.values(), strict=True))

    def feature_names(self, target: str | None, others: list[str]) -> list[str]:
        """The columns to read. `others` have another job, and are features only if the request lists them."""
        spec = self.spec
        left_out = set(self._find(spec.exclude, "exclude"))
        if spec.features is None:
            steering = spec.validation.column if spec.validation else None
            left_out.update(self._find([] if steering is None else [steering], "validation"))
            left_out.update(clean_name(name) for name in (target, *others) if name is not None)
            names = self.table.names
        else:
            names = self._find(spec.features, "features")
            if target is not None and clean_name(target) in names:
                detail = f"The target {quote(target)} is also in 'features'. Take it out of 'features'."
                raise InvalidInputError("target_among_features", detail)
        names = [name for name in dict.fromkeys(names) if name not in left_out]
        if len(names) > self.limits.max_terms:
            what = f"{len(names):,} columns need as many terms"
            raise over_limit(what, self.limits.max_terms, "max_terms", "List fewer in 'features'.")
        return names

    def infer(self, name: str, used: Bools) -> Typed | LeftOut:
        """The column typed, or why it is left out."""
        column = self.table.column(name)
        typed = self._infer(name, _ready(column), used)
        if isinstance(typed, str):
            return typed
        if len(typed.gaps) == np.count_nonzero(used):
            if self.spec.features is None:
                return "empty_column"
            raise InvalidInputError("empty_column", f"The feature {quote(name)} is empty. Leave it out.")
        if len(typed.gaps) and self.spec.missing == "error":
            raise refuse_cells(name, column, typed.gaps, "is a gap", "Set 'missing' to 'impute' or 'drop'.")
        return typed

    def read_again(self, typed: Typed, used: Bools) -> Typed:
        """A column whose type is settled, on fewer rows."""
        feature = typed.feature
        column = _ready(self.table.column(feature.name))
        if feature.levels is None:
            again = self._number(Quantity(feature, feature.numbers(column).numbers), column, used)
        else:
            again = self._category(feature.name, column, used, feature.gaps)
        return replace(again, gap_codes=typed.gap_codes, is_code=typed.is_code)

    def _infer(self, name: str, column: Column, used: Bools) -> Typed | LeftOut:
        gaps = self.gaps.get(name, [])
        if name in self.categorical:
            return self._category(name, column, used, gaps)
        is_number = name in self.numeric
        may_leave_out = self.spec.features is None and not is_number
        if may_leave_out and identifiers.is_named_identifier(name, column, used):
            return "identifier"
        quantity = QuantityReader(name, column, used, gaps, self.spec.date_order, is_number).read()
        if quantity is None:
            if may_leave_out and identifiers.tells_rows_apart(column, used):
                return "identifier"
            return self._category(name, column, used, gaps + _gap_words_among_digits(column))

        typed = self._number(quantity, column, used)
        if is_number or quantity.feature.is_date:
            return self._checked_reference(typed)
        if (typed.feature.low or 0) < _GAP_CODES_BELOW and (codes := gap_codes(_in_use(quantity.numbers, used))):
            feature = _changed(quantity.feature, gaps=gaps + codes)
            quantity = Quantity(feature, feature.numbers(quantity.numbers).numbers)
            typed = replace(self._number(quantity, column, used), gap_codes=codes)
        if may_leave_out and identifiers.is_counter(name, _in_use(quantity.numbers, used)):
            return "identifier"
        if not _holds_codes(typed.feature, quantity.numbers, column, used):
            return self._checked_reference(typed)
        if may_leave_out and identifiers.tells_rows_apart(column, used):
            return "identifier"
        gap_words = _gap_words(as_coded(take(column, typed.gaps)).values)
        category = self._category(name, column, used, typed.feature.gaps + gap_words)
        return replace(category, gap_codes=typed.gap_codes, is_code=True)

    def _checked_reference(self, typed: Typed) -> Typed:
        if (name := typed.feature.name) in self.reference:
            detail = f"'reference' names {quote(name)}, which holds numbers. List it in 'categorical' too."
            raise InvalidInputError("invalid_request", detail)
        return typed

    def _number(self, quantity: Quantity, column: Column, used: Bools) -> Typed:
        feature, numbers = quantity
        extent = measure(_in_use(numbers, used), None if self.weights is None else _in_use(self.weights, used))
        if math.isinf(extent.low) or math.isinf(extent.high):
            infinite = np.flatnonzero(np.isinf(numbers) & used)
            remedy = "Correct it, or declare it in 'gaps'."
            raise refuse_cells(feature.name, column, infinite, "is infinite", remedy)
        gaps = np.flatnonzero(np.isnan(numbers) & used) if extent.gaps else NO_ROWS
        digest = digest_of([feature.name], np.where(np.isnan(numbers), np.nan, numbers) if extent.gaps else numbers)
        return Typed(_changed(feature, low=extent.low, high=extent.high), self._held(numbers), gaps, digest, extent)

    def _category(self, name: str, column: Column, used: Bools, gaps: list[Label]) -> Typed:
        declared = Matcher(gaps)

        def is_missing(cell: object) -> bool:
            return is_gap(cell) or cell == MISSING_LEVEL or (bool(gaps) and declared.find(cell) is not None)

        as_spelt = name in self.categorical
        levels = read_levels(name, column, used, merge_case=not as_spelt, is_missing=is_missing)
        if name in self.reference:
            levels = levels.with_first(self._find_reference(name, levels))
        whole = self._coded(Feature(name=name, gaps=gaps), levels, used)
        if self.spec.algorithm == "gam":
            return whole.for_gam()
        copies = None if self.spec.weights is None else self.weights
        pooled = levels if as_spelt else levels.pooled(copies, keep_first=name in self.reference)
        if len(pooled.labels) > self.limits.max_terms and self.spec.algorithm != "auto":
            what = f"{quote(name)} has {len(pooled.labels):,} levels, each a term"
            raise over_limit(what, self.limits.max_terms, "max_terms", "Exclude it, merge levels, or use 'gam'.")
        if pooled is levels:
            return whole
        feature = Feature(name=name, gaps=gaps, unseen=len(pooled.labels) - 1)
        return replace(self._coded(feature, pooled, used), unpooled=whole)

    def _find_reference(self, name: str, levels: Levels) -> int:
        found = Matcher(levels.labels).find(self.reference[name])
        if found is None:
            detail = f"{quote(self.reference[name])} is not a level of {quote(name)}: {listing(levels.labels)}."
            raise InvalidInputError("unknown_level", detail)
        return found

    def _coded(self, feature: Feature, levels: Levels, used: Bools) -> Typed:
        """The category with a last level for its gaps, if it has any."""
        gaps = np.flatnonzero((levels.codes == GAP) & used)
        labels = [*levels.labels, MISSING_LEVEL] if len(gaps) else levels.labels
        codes = np.where(levels.codes == GAP, len(labels) - 1, levels.codes).astype(np.int32)
        digest = digest_of([feature.name, *labels], codes)
        return Typed(_changed(feature, levels=labels), self._held(codes), gaps, digest, merged=levels.merged)

    def _held(self, values: Floats | Ints) -> Floats | Ints | None:
        return values if self.table.resident else None


def digest_of(header: list[Label], values: Floats | Ints | None) -> bytes:
    digest = xxhash.xxh3_128(repr(list(map(spelling, header))).encode())
    digest.update(b"" if values is None else np.ascontiguousarray(values).data)
    return digest.digest()


def _changed(feature: Feature, **changes: Any) -> Feature:
    """`model_copy` would also copy what the feature has cached."""
    return Feature(**{name: getattr(feature, name) for name in feature.model_fields_set} | changes)


def _ready(column: Column) -> Column:
    """A list of cells in the shape that is quickest to ask several things of."""
    if not isinstance(column, list):
        return column
    numbers = plain_numbers(column)
    if numbers is not None and not (np.abs(numbers) >= EXACT_INTEGERS).any():
        return numbers
    column = packed(column)
    return as_coded(column) if isinstance(column, list) else column


def _in_use(values: Floats, used: Bools) -> Floats:
    return values if used.all() else values[used]


def _holds_codes(feature: Feature, numbers: Floats, column: Column, used: Bools) -> bool:
    if feature.notation.sign:
        return False
    is_long = max(-(feature.low or 0), feature.high or 0) >= EXACT_INTEGERS
    if is_long and identifiers.has_long_integers(column, numbers, used):
        return True
    return identifiers.is_named_code(feature.name, _in_use(numbers, used))


def _gap_words_among_digits(column: Column) -> list[Label]:
    """Codes such as 02134 are a category from the start, but have the same gaps as those without a leading zero."""
    cells = as_coded(column).values
    return _gap_words(cells) if all(to_number(cell) is not None for cell in cells) else []


def _gap_words(cells: list[Any]) -> list[Label]:
    """The words that are gaps among numbers, and stay so where the numbers are codes."""
    return sorted({cell.strip() for cell in cells if isinstance(cell, str) and is_gap(cell, NUMBER_GAP_WORDS)} - {""})
