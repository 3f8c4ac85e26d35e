"""JSON and JSON Lines files."""

import codecs
import re
from pathlib import Path
from typing import Any

from models.tables.table import Table
from service.errors import UnreadableError
from service.formats.files.faults import unreadable
from service.formats.files.header import count_expected
from service.formats.files.hints import Hints
from service.formats.json_tables import table_from_json
from service.formats.json_text import loads

_START = re.compile(rb"""\s*(\{\s*(["'}/]|\w+\s*:|$)|\[\s*([\[{\]"/-]|[\d.]+\s*[,\]eE]|null|true|false|NaN|$))""")
_ONE_TO_A_LINE = re.compile(rb"\s*[\[{][^\r\n]*[\]}][ \t]*[\r\n]\s*[\[{]")


def is_json(path: Path) -> bool:
    """Whether a UTF-8 file starts as JSON does, and not as a header such as [id],[name]."""
    with path.open("rb") as file:
        return _START.match(file.read(4096).removeprefix(codecs.BOM_UTF8)) is not None


def read_json(path: Path, hints: Hints) -> Table:
    """The table in a UTF-8 file of one JSON value, or of one to a line."""
    text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    try:
        if _ONE_TO_A_LINE.match(text):
            lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
            hints.check_rows(len(lines))
            data = [loads(line, f"Line {number:,}") for number, line in lines]
        else:
            data = _unwrapped(loads(text, "The file"), hints)
    except UnreadableError as error:
        raise unreadable(error.detail) from None
    table = table_from_json(data, hints.features)
    hints.check_rows(table.rows)
    return table


def _unwrapped(data: Any, hints: Hints) -> Any:
    """The records of an export such as {"schema": {...}, "data": [{...}]}; any other value as it is."""
    if isinstance(data, dict) and not count_expected(list(data), hints.expected):
        lists = [value for value in data.values() if isinstance(value, list)]
        if len(lists) == 1 and set(map(type, lists[0])) == {dict}:
            return lists[0]
    return data
