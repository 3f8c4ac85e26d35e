"""From a table and a request to typed, labelled rows. Only types, levels and classes are fixed here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash

from models.account.notes import Note
from models.blocks.outcomes import Outcomes
from models.blocks.rows import Rows
from models.blocks.sources import MemorySource, PartedSource, PartedTable, Source
from models.errors import InvalidInputError, listing, quote
from models.features.feature import GAP, Frame
from models.features.feature_reader import FeatureReader, Typed, digest_of
from models.features.target import label_column, read_labels, read_weights
from models.features.types import Levels
from models.spec import Limits, Spec
from models.tables.table import Table


@dataclass(frozen=True)
class Prepared:
    rows: Rows
    target: str | None
    digest: str
    notes: list[Note]
    unpooled: Source
    """The same rows as `gam` takes them: no level is pooled, and an unseen one is no fault."""


def prepare(table: Table, spec: Spec, limits: Limits) -> Prepared:
    if not table.rows:
        raise InvalidInputError("no_rows", "The data has no rows. Send the rows to learn from.")
    target, label_cells = label_column(table, spec.target, spec.labels)
    counted = None if spec.weights is None else table.find([spec.weights], "the weights")[0]
    if counted == spec.target is not None:
        raise InvalidInputError("invalid_request", f"{quote(counted)} cannot be both target and weights.")
    weights = None if counted is None else read_weights(counted, table.column(counted))
    reader = FeatureReader(table, spec, limits, weights)
    names = reader.feature_names(target if spec.target is not None else None, counted)
    as_spelt = target in reader.categorical or (weights is not None and weights.mean() >= 10)

    used = np.ones(table.rows, bool) if weights is None else weights > 0
    labels = read_labels(target, label_cells, used, limits.max_classes, as_spelt=as_spelt)
    notes = _dropped(int(np.count_nonzero(used & (labels.codes == GAP))), f"have no {quote(target)}")
    used = labels.codes > GAP
    _require_classes(target, labels)
    typed = reader.read_all(names, used, notes)
    if gappy := [column for column in typed if len(column.gaps)]:
        counts = ", ".join(f"{quote(column.feature.name)} ({len(column.gaps):,})" for column in gappy[:30])
        if spec.missing == "impute":
            message = f"Gaps were filled, numbers by their median and categories by a level: {counts}."
            notes.append(Note(code="imputed", message=message))
        else:
            before = int(used.sum())
            used[np.concatenate([column.gaps for column in gappy])] = False
            notes += _dropped(before - int(used.sum()), f"have gaps: {counts}")
            labels = labels.within(used)
            _require_classes(target, labels, " once rows with gaps are dropped")
            typed = [reader.read(column.feature, used) for column in typed]

    merged = {column.feature.name: column.merged for column in typed} | {target: labels.merged}
    for name, spellings in merged.items():
        if spellings:
            message = f"In {quote(name)}, these were read as a more frequent spelling: {listing(spellings)}."
            notes.append(Note(code="merged_levels", message=message))
    extents = {index: column.extent for index, column in enumerate(typed) if column.extent}
    rows = Rows(_source(table, typed), labels.labels, Outcomes(labels.codes, weights), extents=extents)
    digests = [digest_of(labels.labels, labels.codes), digest_of([], weights), *(c.digest for c in typed)]
    digest = f"xxh128:{xxhash.xxh3_128_hexdigest(b''.join(digests))}"
    return Prepared(rows, None if spec.target is None else target, digest, notes, rows.source)


def _source(table: Table, typed: list[Typed]) -> Source:
    features = [column.feature for column in typed]
    if isinstance(table, PartedTable):
        return PartedSource(features, table)
    numbers: list[Any] = [column.values for column in typed if column.extent]
    codes: list[Any] = [column.values for column in typed if not column.extent]
    gaps = any(len(column.gaps) for column in typed if column.extent)
    return MemorySource(features, Frame(numbers, codes, table.rows, gaps))


def _require_classes(target: str, labels: Levels, when: str = "") -> None:
    if len(labels.labels) < 2:
        held = f"only the class {listing(labels.labels)}" if labels.labels else "no class"
        detail = f"{quote(target)} has {held}{when}. A classifier needs rows of two classes or more."
        raise InvalidInputError("one_class", detail)


def _dropped(count: int, reason: str) -> list[Note]:
    return [Note(code="dropped_rows", message=f"{count:,} row(s) were left out as they {reason}.")] * (count > 0)
