"""POST /columns: how /train would read each column of a table, told before anything is trained."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from models.arrays import Bools
from models.errors import InvalidInputError, LimitError, shortened
from models.features.feature import GAP, FeatureType
from models.features.feature_reader import FeatureReader, Typed
from models.features.identifiers import has_code_name
from models.features.notes import reading_notes
from models.features.target import is_obvious_pair, read_labels, read_weights
from models.preparation import Roles, read_target
from models.spec import Limits, Spec
from models.tables.cells import Label, is_gap
from models.tables.columns import Column, as_coded, cells_at
from models.tables.table import Table, clean_name
from models.tables.values import plain_numbers
from models.terms.request import resolve_formula
from service.formats.payload import Payload
from service.formats.replies import Reply
from service.formats.requests import parse_request, read_table
from service.operations.tables import source_table, training_hints
from service.schemas.columns import ColumnLine, Columns, ColumnsRequest, Reason

if TYPE_CHECKING:
    from service.work.child import Parent

_TARGET_NAMES = frozenset({"target", "label", "class", "outcome", "y"})
_MOST_CLASSES = 20
_VALUES_SHOWN = 5
_ROWS_SHOWN_FROM = 1_000
_DETAILS: dict[Reason, str] = {
    "target": "It is the target.",
    "weights": "It gives each row's weight.",
    "cluster": "It gives each row's cluster.",
    "excluded": "The request leaves it out, or validates by it.",
    "identifier": "It only tells rows apart. List it in 'features' to keep it.",
    "empty_column": "It is empty.",
}


def list_columns(parent: "Parent", payload: Payload, folder: Path) -> Reply:
    request, settings = parse_request(payload, ColumnsRequest), parent.settings
    hints = replace(training_hints(request, request, settings), loads_all=True)
    with source_table(settings, request.source) as streamed:
        table = streamed or read_table(request.data, hints)
        lines = describe_columns(table, request, settings.limits)
    sheet, sheets, header = _place(table)
    answer = Columns(
        rows=table.rows, sheet=sheet, sheets=sheets, header=header, columns=lines, likely_target=_likely_target(lines)
    )
    return Reply.of(answer.plain()).set_aside(folder)


def describe_columns(table: Table, spec: Spec, limits: Limits) -> list[ColumnLine]:
    """A fault in one column is told on its line, and does not hide the others."""
    spec, _ = resolve_formula(spec, table, limits)
    roles = Roles.find(table, spec)
    target = None if spec.target is None else clean_name(table.find([spec.target], "the target")[0])
    faults: dict[str, str] = {}

    counts = None
    if roles.weights is not None:
        with _noting(table, roles.weights, faults):
            counts = read_weights(roles.weights, table.column(roles.weights))
    reader = FeatureReader(table, spec, limits, counts)
    used = np.ones(table.rows, bool)
    if target is not None:
        with _noting(table, target, faults):
            used = read_target(reader, [])[1].codes > GAP

    reasons: dict[str, Reason] = dict.fromkeys(table.names, "excluded")
    for name in reader.feature_names(target, roles.names):
        del reasons[name]
    jobs: list[tuple[str | None, Reason]] = [(name, "weights") for name in roles.names]
    for job, reason in [*jobs, (roles.cluster, "cluster"), (target, "target")]:
        if job is not None and clean_name(job) in reasons:
            reasons[clean_name(job)] = reason
    return [_describe(reader, name, used, reasons.get(name), faults) for name in table.names]


def _describe(reader: FeatureReader, name: str, used: Bools, job: Reason | None, faults: dict[str, str]) -> ColumnLine:
    """`job` is the reason why the request does not take the column for a feature, if it has one."""
    column: Column = []
    typed: Typed | None = None
    reason = job
    with _noting(reader.table, name, {} if job else faults):
        column = reader.table.column(name)
        found = reader.infer(name, used) if len(column) else "empty_column"
        typed, reason = (None, job or found) if isinstance(found, str) else (found, job)
    if name in faults:
        reason = "invalid_data"
    distinct, gaps = _count(column, typed)
    return ColumnLine(
        name=name,
        type=typed.feature.type if typed else _rough_type(column, reason),
        used=reason is None,
        reason=reason,
        detail=None if reason is None else faults.get(name) or _DETAILS[reason],
        gaps=gaps,
        distinct=distinct,
        values=_first_values(column),
        classes=_classes(reader, name, column) if distinct <= 2 * _MOST_CLASSES else None,
        notes=list(reading_notes([typed], is_ordered=False)) if typed and reason is None else [],
    )


@contextlib.contextmanager
def _noting(table: Table, name: str, faults: dict[str, str]) -> Iterator[None]:
    """Note a refusal under the column's name, and go on."""
    try:
        with table.located():
            yield
    except (InvalidInputError, LimitError) as error:
        faults[name] = error.detail


def _rough_type(column: Column, reason: Reason | None) -> FeatureType | None:
    """The type of a column that was not read to the end."""
    if reason in ("empty_column", "invalid_data"):
        return None
    return "category" if plain_numbers(column) is None else "number"


def _count(column: Column, typed: Typed | None) -> tuple[int, int]:
    """The distinct values and the gaps."""
    if typed is None:
        coded = as_coded(column)
        is_empty = np.array(list(map(is_gap, coded.values)), bool)
        return int((~is_empty).sum()), int(is_empty[coded.codes].sum())
    if levels := (typed.unpooled or typed).feature.levels:
        return len(levels) - bool(len(typed.gaps)), len(typed.gaps)
    numbers = typed.feature.numbers(column).numbers if typed.values is None else typed.values
    return len(np.unique(numbers[~np.isnan(numbers)])), len(typed.gaps)


def _first_values(column: Column) -> list[Any]:
    cells = as_coded(cells_at(column, np.arange(min(len(column), _ROWS_SHOWN_FROM)))).values
    shown = [cell for cell in cells if isinstance(cell, Label) and not is_gap(cell)][:_VALUES_SHOWN]
    return [shortened(cell) if isinstance(cell, str) else cell for cell in shown]


def _classes(reader: FeatureReader, name: str, column: Column) -> list[Label] | None:
    as_spelt, gaps = name in reader.categorical, reader.gaps.get(name, [])
    with contextlib.suppress(InvalidInputError, LimitError):
        found = read_labels(name, column, np.ones(len(column), bool), _MOST_CLASSES, as_spelt=as_spelt, gaps=gaps)
        return found.labels if len(found.labels) > 1 else None
    return None


def _likely_target(lines: list[ColumnLine]) -> str | None:
    """The one column that is named like a label, or else the last, if it plainly holds classes."""
    possible = [line for line in lines if line.classes and not has_code_name(line.name)]
    named = [line for line in possible if line.name.lower() in _TARGET_NAMES]
    if len(named) == 1:
        return named[0].name
    if not possible or (last := possible[-1]) is not lines[-1]:
        return None
    yes_or_no = [line for line in possible if is_obvious_pair(line.classes or [])]
    is_plain = yes_or_no == [last] if yes_or_no else last.type == "category"
    return last.name if is_plain else None


def _place(table: Table) -> tuple[str | None, list[str], int | Literal[False] | None]:
    """The sheet, all the sheets, and the header's row."""
    from service.formats.files.table import FileTable  # It brings polars, which only children load.

    origin = table.origin if isinstance(table, FileTable) else None
    return (None, [], None) if origin is None else (origin.sheet, origin.sheets, origin.header_line or False)
