"""The layout of a delimited file: its separator, its header and where its rows start."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from service.formats.files.faults import unreadable
from service.formats.files.header import HEAD_ROWS, count_expected, find_header, is_figure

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
    named: int
    """How many of the header's cells may have data below them."""
    lines: int
    """How many lines, and `offset` how many bytes, come before the first row."""
    offset: int


def records(lines: Iterable[str], separator: str, strict: bool = False) -> "Reader":
    """Python's reader, lenient about spaces around a quoted cell."""
    after_quote = re.compile(rf'" +(?={re.escape(separator)}|\r?$)' if separator != " " else "(?!)")
    tidy = (after_quote.sub('"', line) if '" ' in line else line for line in lines)
    return csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=strict)


def find_layout(path: Path, expected: set[str]) -> Layout:
    """The separator that gives the expected names and the most even rows, and what follows from it."""
    with path.open(encoding="utf-8", newline="") as file:
        lines = list(_head(file))
    readable = [line.lstrip("\ufeff") for line in lines]
    separators = [mark for mark in _SEPARATORS if mark == "\t" or any(mark in line for line in lines)]
    if readable and (declared := _SEP_LINE.fullmatch(readable[0])):
        separators, readable[0] = [declared[1]], "\n"
    elif readable and _R_HEADER.fullmatch(readable[0]):
        separators = [" "]
    trials = [trial for mark in separators if (trial := _try(readable, mark, expected))]
    if not trials:
        raise unreadable("The file is empty. Send a header row, then one row for each case.")
    best = max(trials, key=lambda trial: trial.score)
    header, extra = best.header, min(map(len, best.body), default=0) - len(best.header)
    is_quoted = all(line.startswith('"') for line in readable[best.lines - 1 : best.lines + 1])
    if extra == 1 and _has_row_names(best, is_quoted):
        header, extra = ["", *header], 0
    offset = sum(len(line.encode()) for line in lines[: best.lines])
    return Layout(best.separator, header + [""] * extra, len(header), best.lines, offset)


@dataclass(frozen=True)
class _Trial:
    separator: str
    header: list[str]
    body: list[list[str]]
    lines: int
    score: tuple[int, bool, float]


def _head(lines: Iterator[str]) -> Iterator[str]:
    """Enough lines to judge by, and fewer of a very wide file."""
    size = count = 0
    for line in islice(lines, 100 * HEAD_ROWS):
        yield line
        size, count = size + len(line), count + bool(line.strip(_SEPARATORS + " \r\n"))
        if count >= HEAD_ROWS or (size > _HEAD_SIZE and count >= 10):
            return


def _try(lines: list[str], separator: str, expected: set[str]) -> _Trial | None:
    reader = records(lines, separator)
    ends, rows = [], []
    for row in reader:
        ends.append(reader.line_num)
        rows.append(row)
    at = find_header(rows, expected)
    if at is None:
        return None
    header, body = rows[at], [row for row in rows[at + 1 :] if any(map(str.strip, row))]
    evenness = sum(1 if len(row) == len(header) else 0.5 * (len(row) > 1) for row in body)
    is_table = len(header) > 1 and (evenness > 0 or not body)
    return _Trial(separator, header, body, ends[at], (count_expected(header, expected), is_table, evenness))


def _has_row_names(trial: _Trial, is_quoted: bool) -> bool:
    """Whether rows one longer than the header are as R's write.table leaves them, and not a split cell."""
    labels = [row[0] for row in trial.body]
    if len(set(labels)) < len(labels) or not any(row[-1].strip() for row in trial.body):
        return False
    if is_quoted or (trial.separator != "," and not any(map(is_figure, labels))):
        return True
    return len(labels) > 2 and labels == [str(number + 1) for number in range(len(labels))]
