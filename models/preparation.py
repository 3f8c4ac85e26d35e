"""From a table and a request to typed, labelled rows. Only types, levels and classes are fixed here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash

from models.account.notes import Note
from models.arrays import Bools, Floats
from models.blocks.outcomes import Outcomes
from models.blocks.rows import Rows
from models.blocks.sources import MemorySource, PartedSource, PartedTable, Source
from models.errors import InvalidInputError, listing, quote
from models.features.feature import GAP, Frame
from models.features.feature_reader import FeatureReader, Typed, digest_of
from models.features.levels import Levels, read_groups
from models.features.notes import NAMES_SHOWN, left_out_notes, merged_notes, reading_notes
from models.features.target import label_column, read_labels, read_sampling_weights, read_weights, with_mean_one
from models.parallel import by_column
from models.spec import Limits, Spec
from models.tables.table import Table, clean_name


@dataclass(frozen=True)
class Prepared:
    rows: Rows
    target: str | None
    digest: str
    notes: list[Note]
    unpooled: Source
    """The same rows as `gam` takes them: no level is pooled, and an unseen one is no fault."""
    dropped_gaps: dict[str, float]
    """By feature, the share of the labelled rows that were left out for a gap in it."""


@dataclass(frozen=True)
class Roles:
    """The columns that say something about a row other than its features, by the field that names each."""

    weights: str | None
    sampling_weights: str | None
    cluster: str | None

    @classmethod
    def find(cls, table: Table, spec: Spec) -> "Roles":
        if spec.weights is not None and spec.sampling_weights is not None:
            detail = "Give 'weights' (counts of rows) or 'sampling_weights' (from a survey), not both."
            raise InvalidInputError("invalid_request", detail)

        def column(name: str | None, field: str) -> str | None:
            if name is None:
                return None
            if name == spec.target:
                raise InvalidInputError("invalid_request", f"{quote(name)} cannot be both target and {field}.")
            return table.find([name], f"named in '{field}'")[0]

        weights = column(spec.weights, "weights")
        return cls(weights, column(spec.sampling_weights, "sampling_weights"), column(spec.cluster, "cluster"))

    @property
    def names(self) -> list[str]:
        return [name for name in (self.weights, self.sampling_weights, self.cluster) if name is not None]


def prepare(table: Table, spec: Spec, limits: Limits) -> Prepared:
    if not table.rows:
        raise InvalidInputError("no_rows", "The data has no rows. Send the rows to learn from.")
    roles = Roles.find(table, spec)
    notes: list[Note] = []

    weights = None if roles.weights is None else read_weights(roles.weights, table.column(roles.weights))
    reader = FeatureReader(table, spec, limits, weights)
    target, labels = read_target(reader, notes)
    used = labels.codes > GAP
    if (name := roles.sampling_weights) is not None:
        weights = reader.weights = with_mean_one(read_sampling_weights(name, table.column(name), used), used)

    names = reader.feature_names(None if spec.target is None else target, roles.names)
    columns = _read_features(reader, names, used, notes)
    dropped_gaps: dict[str, float] = {}
    if gappy := [column for column in columns if len(column.gaps)]:
        if spec.missing == "impute":
            notes.append(_imputed(gappy, spec))
        else:
            dropped_gaps = {column.feature.name: len(column.gaps) / int(used.sum()) for column in gappy}
            used = _complete_rows(gappy, used, notes)
            labels = labels.within(used)
            _require_classes(target, labels, " once rows with gaps are dropped")
            if weights is not None and roles.sampling_weights is not None:
                weights = reader.weights = with_mean_one(weights, used)
            columns = [reader.read_again(column, used) for column in columns]
    is_ordered = spec.validation is not None and spec.validation.order_by is not None
    notes += [*reading_notes(columns, is_ordered=is_ordered), *merged_notes(target, labels.merged)]

    clusters = None if roles.cluster is None else read_groups(roles.cluster, table.column(roles.cluster), used)
    outcomes = Outcomes(labels.codes, weights, clusters, sampled=roles.sampling_weights is not None)
    extents = {index: column.extent for index, column in enumerate(columns) if column.extent}
    rows = Rows(_source(table, columns), labels.labels, outcomes, extents=extents)
    unpooled = _source(table, [column.for_gam() for column in columns]) if spec.algorithm == "auto" else rows.source
    digest = _digest(labels, weights, columns)
    return Prepared(rows, None if spec.target is None else target, digest, notes, unpooled, dropped_gaps)


def read_target(reader: FeatureReader, notes: list[Note]) -> tuple[str, Levels]:
    """The target's name and classes. A row without a label, or with a count of 0, has the code GAP."""
    table, spec, counts = reader.table, reader.spec, reader.weights
    target, cells = label_column(table, spec.target, spec.labels)
    counted = np.ones(table.rows, bool) if counts is None else counts > 0
    as_spelt, gaps = clean_name(target) in reader.categorical, reader.gaps.get(clean_name(target), [])
    labels = read_labels(target, cells, counted, reader.limits.max_classes, as_spelt=as_spelt, gaps=gaps, copies=counts)
    _note_dropped(int(np.count_nonzero(counted & (labels.codes == GAP))), f"have no {quote(target)}", notes)
    _require_classes(target, labels)
    return target, labels


def _read_features(reader: FeatureReader, names: list[str], used: Bools, notes: list[Note]) -> list[Typed]:
    found = dict(zip(names, by_column(lambda name: reader.infer(name, used), names, len(used)), strict=True))
    notes += left_out_notes({name: reason for name, reason in found.items() if isinstance(reason, str)})
    columns = [column for column in found.values() if isinstance(column, Typed)]
    if not columns and reader.spec.algorithm != "null":
        detail = " ".join(["No feature is left to learn from.", *(note.message for note in notes)])
        raise InvalidInputError("no_features", detail)
    return columns


def _complete_rows(gappy: list[Typed], used: Bools, notes: list[Note]) -> Bools:
    complete = used.copy()
    for column in gappy:
        complete[column.gaps] = False
    _note_dropped(int(np.count_nonzero(used & ~complete)), f"have gaps: {_gap_counts(gappy)}", notes)
    return complete


def _source(table: Table, columns: list[Typed]) -> Source:
    features = [column.feature for column in columns]
    if isinstance(table, PartedTable):
        return PartedSource(features, table)
    numbers: list[Any] = [column.values for column in columns if column.extent]
    codes: list[Any] = [column.values for column in columns if not column.extent]
    gaps = any(len(column.gaps) for column in columns if column.extent)
    return MemorySource(features, Frame(numbers, codes, table.rows, gaps))


def _digest(labels: Levels, weights: Floats | None, columns: list[Typed]) -> str:
    """The same for the same data, in whatever format it came."""
    parts = [digest_of(labels.labels, labels.codes), digest_of([], weights), *(column.digest for column in columns)]
    return f"xxh128:{xxhash.xxh3_128_hexdigest(b''.join(parts))}"


def _require_classes(target: str, labels: Levels, when: str = "") -> None:
    if len(labels.labels) < 2:
        found = f"only the class {listing(labels.labels)}" if labels.labels else "no class"
        detail = f"{quote(target)} has {found}{when}. A classifier needs rows of two classes or more."
        raise InvalidInputError("one_class", detail)


def _imputed(gappy: list[Typed], spec: Spec) -> Note:
    how = "filled, numbers by their median and categories by a level"
    if spec.algorithm == "gam":
        how = "given an effect of their own"
    elif spec.algorithm == "auto":
        how += " (or, by gam, given an effect of their own)"
    return Note(code="imputed", message=f"Gaps were {how}: {_gap_counts(gappy)}.")


def _gap_counts(gappy: list[Typed]) -> str:
    return ", ".join(f"{quote(column.feature.name)} ({len(column.gaps):,})" for column in gappy[:NAMES_SHOWN])


def _note_dropped(count: int, reason: str, notes: list[Note]) -> None:
    if count:
        notes.append(Note(code="dropped_rows", message=f"{count:,} row(s) were left out as they {reason}."))
