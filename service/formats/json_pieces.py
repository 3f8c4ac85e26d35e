"""JSON whose long lists are written piece by piece, so that they are never whole in memory."""

import shutil
from typing import Any, BinaryIO

from service.formats.json_text import dumps


class ListFile:
    """A JSON list that grows in a file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def extend(self, items: Any) -> None:
        if len(items):
            if self._file.tell():
                self._file.write(b",")
            self._file.write(memoryview(dumps(items))[1:-1])

    def copy_to(self, out: BinaryIO) -> None:
        self._file.seek(0)
        out.write(b"[")
        shutil.copyfileobj(self._file, out, 2**20)
        out.write(b"]")


def write_json(out: BinaryIO, value: Any) -> None:
    """Write a value in which objects, and tuples of them, may hold ListFiles."""
    if isinstance(value, ListFile):
        value.copy_to(out)
    elif isinstance(value, dict):
        out.write(b"{")
        for position, (key, member) in enumerate(value.items()):
            out.write(b"%b%b:" % (b"," if position else b"", dumps(key)))
            write_json(out, member)
        out.write(b"}")
    elif isinstance(value, tuple):
        out.write(b"[")
        for position, item in enumerate(value):
            out.write(b"," if position else b"")
            write_json(out, item)
        out.write(b"]")
    else:
        out.write(dumps(value))
