"""The layout of a delimited file: its separator, its header and where its rows start.

clevercsv's sniffer takes 3 to 13 ms on a hundred lines, as long as all the rest of reading a small file, and it
cannot use the names that a request expects. So each of four separators is simply tried.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from service.formats.files.faults import unreadable
from service.formats.files.header import (
    HEAD_ROWS,
    count_expected,
    count_filled,
    find_header,
    is_figure,
    no_such_header,
    numbered_names,
    refuse_data_as_header,
)
from service.formats.files.hints import Hints

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = "\t;|,"
"""On a tie the first wins: a comma is the likeliest to be part of a cell."""

_HEAD_SIZE = 1 << 16
_SEP_LINE = re.compile(r'"?sep=([ -~\t])"?[,;\t]*\s*', re.IGNORECASE)
_R_HEADER = re.compile(r'"[^"]*"( "[^"]*")+\s*')

csv.field_size_limit(1 << 27)


@dataclass(frozen=True)
class Layout:
    """How a delimited file is laid out."""

    separator: str
    header: list[str]
    """With "" for row names, and for empty cells that end every row."""
    header_line: int | None
    named: int
    """How many of the header's cells may have data below them."""
    head: list[list[str]]
    """The first rows of data."""
    lines: int
    """How many lines, and `offset` how many bytes, come before the first row."""
    offset: int


@dataclass(frozen=True)
class _Trial:
    """The first lines as one separator would cut them."""

    separator: str
    header: list[str]
    body: list[list[str]]
    start: int
    """How many of the lines come before the header, and `end` how many before the first row."""
    end: int

    def rank(self, expected: set[str]) -> tuple[int, bool, float]:
        """The right separator gives the expected names, several columns, and rows as long as the header."""
        evenness = sum(1 if len(row) == len(self.header) else 0.5 * (len(row) > 1) for row in self.body)
        is_table = len(self.header) > 1 and (evenness > 0 or not self.body)
        return count_expected(self.header, expected), is_table, evenness


def records(lines: Iterable[str], separator: str, strict: bool = False) -> "Reader":
    """Python's reader, lenient about spaces around a quoted cell."""
    after_quote = re.compile(rf'" +(?={re.escape(separator)}|\r?$)' if separator != " " else "(?!)")
    tidy = (after_quote.sub('"', line) if '" ' in line else line for line in lines)
    return csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=strict)


def find_layout(path: Path, hints: Hints) -> Layout:
    skipped, expected = hints.header - 1 if hints.header else 0, hints.expected
    with path.open(encoding="utf-8", newline="") as file:
        skipped_bytes = sum(len(line.encode()) for line in islice(file, min(skipped, path.stat().st_size)))
        lines = list(_head(file))
    readable = [line.lstrip("\ufeff") for line in lines]
    # A tab is always tried, for a file of one column whose cells hold commas.
    separators = [mark for mark in _SEPARATORS if mark == "\t" or any(mark in line for line in lines)]
    if readable and (declared := _SEP_LINE.fullmatch(readable[0])):
        separators, readable[0] = [declared[1]], "\n"
    elif readable and _R_HEADER.fullmatch(readable[0]):
        separators = [" "]
    trials = [trial for mark in separators if (trial := _try(readable, mark, hints))]
    if not trials and hints.header:
        raise no_such_header(hints.header)
    if not trials:
        raise unreadable("The file is empty. Send a header row, then one row for each case.")
    best = max(trials, key=lambda trial: trial.rank(expected))

    header, header_line = best.header, None if hints.header is False else skipped + best.start + 1
    unnamed = min(map(len, best.body), default=0) - len(header)
    is_quoted = all(line.startswith('"') for line in readable[best.end - 1 : best.end + 1])
    if unnamed == 1 and header_line and _has_row_names(best, is_quoted):
        header, unnamed = ["", *header], 0
    if hints.header is None:
        refuse_data_as_header(header, best.body, expected, best.start + 1)
    offset = skipped_bytes + sum(len(line.encode()) for line in lines[: best.end])
    offset += len("\ufeff".encode()) if not offset and lines[0].startswith("\ufeff") else 0
    padded = header + [""] * unnamed
    return Layout(best.separator, padded, header_line, len(header), best.body, skipped + best.end, offset)


def _head(lines: Iterator[str]) -> Iterator[str]:
    """Enough lines to judge by, and fewer of a very wide file."""
    size = count = 0
    for line in islice(lines, 100 * HEAD_ROWS):
        yield line
        size, count = size + len(line), count + bool(line.strip(_SEPARATORS + " \r\n"))
        if count >= HEAD_ROWS or (size > _HEAD_SIZE and count >= 10):
            return


def _try(lines: list[str], separator: str, hints: Hints) -> _Trial | None:
    """None if there is no row where the header should be."""
    reader = records(lines, separator)
    starts, rows = [0], []
    for row in reader:
        starts.append(reader.line_num)
        rows.append(row)
    filled = [at for at, row in enumerate(rows) if count_filled(row)]
    if not filled or (hints.header and filled[0] > 0):
        return None
    if hints.header is False:
        body = [rows[at] for at in filled]
        return _Trial(separator, numbered_names(body), body, starts[filled[0]], starts[filled[0]])
    found = 0 if hints.header else find_header(rows, hints.expected) or 0
    return _Trial(separator, rows[found], [rows[at] for at in filled if at > found], starts[found], starts[found + 1])


def _has_row_names(trial: _Trial, is_quoted: bool) -> bool:
    """Whether rows one longer than the header are as R's write.table leaves them, and not a split cell."""
    labels = [row[0] for row in trial.body]
    if len(set(labels)) < len(labels) or not any(row[-1].strip() for row in trial.body):
        return False
    if is_quoted or (trial.separator != "," and not any(map(is_figure, labels))):
        return True
    return len(labels) > 2 and labels == [str(number + 1) for number in range(len(labels))]
