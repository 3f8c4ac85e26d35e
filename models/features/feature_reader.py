"""Reading the columns that a request makes its features."""

import math
from dataclasses import dataclass

import numpy as np
import xxhash

from models.account.notes import Note
from models.arrays import Bools, Floats, Ints
from models.errors import InvalidInputError, listing, over_limit, quote
from models.features.extent import Extent, measure
from models.features.feature import GAP, MISSING_LEVEL, Feature
from models.features.types import Levels, compact, is_identifier, read_levels, read_numbers, refuse_cells
from models.parallel import by_column
from models.spec import Limits, Spec
from models.tables.cells import Label, Matcher, spelling
from models.tables.columns import NO_ROWS, Coded, Column, as_numbers
from models.tables.table import Table, clean_name


@dataclass(frozen=True)
class Typed:
    """One feature's column, read."""

    feature: Feature
    values: Floats | Ints | None
    extent: Extent | None
    gaps: Ints
    merged: list[Label]
    digest: bytes


class FeatureReader:
    """Reads a request's feature columns."""

    def __init__(self, table: Table, spec: Spec, limits: Limits, weights: Floats | None) -> None:
        self.table, self.spec, self.limits, self.weights = table, spec, limits, weights
        self.categorical = set(self._find(spec.categorical, "categorical"))
        self.reference = dict(zip(self._find(list(spec.reference), "reference"), spec.reference.values(), strict=True))

    def _find(self, names: list[str], field: str) -> list[str]:
        return list(map(clean_name, self.table.find(names, f"named in '{field}'")))

    def feature_names(self, target: str | None, weights: str | None) -> list[str]:
        spec = self.spec
        left_out = set(self._find(spec.exclude, "exclude"))
        if spec.features is None:
            steering = spec.validation.column if spec.validation else None
            left_out.update(self._find([] if steering is None else [steering], "validation"))
            left_out.update(clean_name(name) for name in (target, weights) if name is not None)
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

    def read_all(self, names: list[str], used: Bools, notes: list[Note]) -> list[Typed]:
        inferred = by_column(lambda name: self._infer(name, used), names, self.table.rows)
        found = dict(zip(names, inferred, strict=True))
        for code, reason in (("identifier", "only tell rows apart"), ("empty_column", "are empty")):
            if left := [name for name, column in found.items() if column == code]:
                advice = " List one in 'features' to keep it." if code == "identifier" else ""
                message = f"Columns that {reason} were left out: {listing(left, 30)}.{advice}"
                notes.append(Note(code=code, message=message))
        typed = [column for column in found.values() if isinstance(column, Typed)]
        if not typed and self.spec.algorithm != "null":
            detail = " ".join(["No feature is left to learn from.", *(note.message for note in notes)])
            raise InvalidInputError("no_features", detail)
        return typed

    def _infer(self, name: str, used: Bools) -> Typed | str:
        """The column typed, or the code of the note that says why it is left out."""
        asked = self.spec.features is not None or name in self.categorical
        cells = self.table.column(name)
        column = compact(cells)
        if not asked and is_identifier(name, column, used, text=False):
            return "identifier"
        numbers = None if name in self.categorical else read_numbers(name, column, used)
        if numbers is None and not asked and is_identifier(name, column, used, text=True):
            return "identifier"
        if numbers is not None:
            typed = self._number(name, numbers, used)
        else:
            typed = self._category(name, self._levels(name, column if isinstance(column, Coded) else cells, used), used)
        if len(typed.gaps) == np.count_nonzero(used):
            if self.spec.features is None:
                return "empty_column"
            raise InvalidInputError("empty_column", f"The feature {quote(name)} is empty. Leave it out.")
        if len(typed.gaps) and self.spec.missing == "error":
            raise refuse_cells(name, cells, typed.gaps, "is a gap", "Set 'missing' to 'impute' or 'drop'.")
        return typed

    def read(self, feature: Feature, used: Bools) -> Typed:
        """A column whose type is settled, on other rows."""
        cells = self.table.column(feature.name)
        if feature.levels is None:
            return self._number(feature.name, as_numbers(cells)[0], used)
        return self._category(feature.name, self._levels(feature.name, cells, used), used)

    def _levels(self, name: str, cells: Column, used: Bools) -> Levels:
        merge = name not in self.categorical
        return read_levels(name, cells, used, merge_case=merge, gap_words=(MISSING_LEVEL,))

    def _number(self, name: str, numbers: Floats, used: Bools) -> Typed:
        if name in self.reference:
            detail = f"'reference' names {quote(name)}, which holds numbers. List it in 'categorical' too."
            raise InvalidInputError("invalid_request", detail)
        rows = slice(None) if used.all() else used
        extent = measure(numbers[rows], None if self.weights is None else self.weights[rows])
        if math.isinf(extent.low) or math.isinf(extent.high):
            infinite = np.flatnonzero(np.isinf(numbers) & used)
            raise refuse_cells(name, numbers, infinite, "is infinite", "Correct it or leave the cell empty.")
        gaps = np.flatnonzero(np.isnan(numbers) & used) if extent.gaps else NO_ROWS
        digest = digest_of([name], np.where(np.isnan(numbers), np.nan, numbers) if extent.gaps else numbers)
        return Typed(Feature(name=name), self._held(numbers), extent, gaps, [], digest)

    def _category(self, name: str, levels: Levels, used: Bools) -> Typed:
        labels, codes = list(levels.labels), levels.codes
        if len(labels) > self.limits.max_terms:
            what, remedy = (
                f"{quote(name)} has {len(labels):,} levels, each a term",
                "Exclude it or merge levels.",
            )
            raise over_limit(what, self.limits.max_terms, "max_terms", remedy)
        if name in self.reference:
            first = Matcher(labels).find(self.reference[name])
            if first is None:
                detail = f"{quote(self.reference[name])} is not a level of {quote(name)}: {listing(labels)}."
                raise InvalidInputError("unknown_level", detail)
            labels.insert(0, labels.pop(first))
            codes = np.where(codes == first, 0, codes + ((codes < first) & (codes > GAP)))
        gaps = np.flatnonzero((codes == GAP) & used)
        if len(gaps):
            labels.append(MISSING_LEVEL)
        codes = np.where(codes == GAP, len(labels) - 1, codes).astype(np.int32)
        digest = digest_of([name, *labels], codes)
        return Typed(Feature(name=name, levels=labels), self._held(codes), None, gaps, levels.merged, digest)

    def _held(self, values: Floats | Ints) -> Floats | Ints | None:
        return values if self.table.resident else None


def digest_of(header: list[Label], values: Floats | Ints | None) -> bytes:
    digest = xxhash.xxh3_128(repr(list(map(spelling, header))).encode())
    digest.update(b"" if values is None else np.ascontiguousarray(values).data)
    return digest.digest()
