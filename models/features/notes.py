"""The notes that say how columns were read."""

from collections.abc import Iterator, Mapping, Sequence

from models.account.notes import Note
from models.errors import listing, quote
from models.features.feature import OTHER_LEVEL
from models.features.feature_reader import LeftOut, Typed
from models.features.levels import RARE_ROWS
from models.tables.cells import Label

NAMES_SHOWN = 30

_LEFT_OUT: dict[LeftOut, str] = {
    "identifier": "Columns that only tell rows apart were left out: {}. List one in 'features' to keep it.",
    "empty_column": "Columns that are empty were left out: {}.",
}


def left_out_notes(left_out: Mapping[str, LeftOut]) -> Iterator[Note]:
    for code, message in _LEFT_OUT.items():
        if names := [name for name, reason in left_out.items() if reason == code]:
            yield Note(code=code, message=message.format(listing(names, NAMES_SHOWN)))


def reading_notes(columns: Sequence[Typed], *, is_ordered: bool) -> Iterator[Note]:
    """`is_ordered` says that validation holds out the last rows already."""
    if names := [column.feature.name for column in columns if column.feature.is_date]:
        advice = "" if is_ordered else " To test on later rows, set 'order_by' in 'validation'."
        message = f"These were read as dates, in days since 1970: {listing(names, NAMES_SHOWN)}.{advice}"
        yield Note(code="date", message=message)
    if names := [column.feature.name for column in columns if column.is_code]:
        message = (
            f"These hold numbers that look like codes, and were read as categories: {listing(names, NAMES_SHOWN)}."
            " List one in 'numeric' if it is a quantity."
        )
        yield Note(code="codes", message=message)
    yield from gap_code_notes({column.feature.name: column.gap_codes for column in columns})
    if counts := [_pooled_count(column, column.unpooled) for column in columns if column.unpooled]:
        message = (
            f"Levels with under {RARE_ROWS} rows were pooled as {OTHER_LEVEL}, which also takes unseen ones:"
            f" {', '.join(counts[:NAMES_SHOWN])}. List a column in 'categorical' to keep every level."
        )
        yield Note(code="pooled_levels", message=message)
    for column in columns:
        yield from merged_notes(column.feature.name, column.merged)


def gap_code_notes(codes: Mapping[str, list[Label]]) -> Iterator[Note]:
    if found := [f"{listing(values)} in {quote(name)}" for name, values in codes.items() if values]:
        message = (
            f"These were read as gaps, since no other value of their column is negative:"
            f" {'; '.join(found[:NAMES_SHOWN])}. List a column in 'numeric' to keep them as numbers."
        )
        yield Note(code="gap_code", message=message)


def merged_notes(name: str, spellings: list[Label]) -> Iterator[Note]:
    if spellings:
        message = f"In {quote(name)}, these were read as a more frequent spelling: {listing(spellings)}."
        yield Note(code="merged_levels", message=message)


def _pooled_count(pooled: Typed, whole: Typed) -> str:
    before, after = len(whole.feature.levels or ()), len(pooled.feature.levels or ())
    return f"{before - after + 1:,} of {before:,} in {quote(pooled.feature.name)}"
