"""Any uploaded file as a table. The format is told by the content, never by the name."""

import tempfile
from pathlib import Path

from models.tables.table import Table
from service.formats.files.columnar import read_arrow, read_parquet
from service.formats.files.delimited import read_delimited
from service.formats.files.faults import FORMATS, reading, unreadable
from service.formats.files.hints import Hints
from service.formats.files.json_files import is_json, read_json
from service.formats.files.unpack import as_utf8, gunzip

_GZIP = b"\x1f\x8b"
_AFTER_PARQUET_MAGIC = (b"", b"\x00", b"\x15")
"""A page or the footer follows PAR1; anything else is a header such as PAR1,PAR2."""

_REFUSED = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"%PDF-": "a PDF",
    b"```": "wrapped in a Markdown code fence",
    b"// ": "headed by a comment, which JSON does not allow",
    b"<?xml": "XML",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"\xfd7zXZ": "packed with xz",
    _GZIP: "packed twice",
}


def read_file(path: Path, hints: Hints) -> Table:
    """The table in a file. A column that cannot be read safely is refused only when it is used."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        scratch = Path(folder)
        if _start(path).startswith(_GZIP):
            with reading("The gzip file"):
                path = gunzip(path, scratch / "unpacked", hints)
        hints.check_bytes(path.stat().st_size)
        return _read(path, scratch / "copy", hints)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def _read(path: Path, scratch: Path, hints: Hints) -> Table:
    start = _start(path)
    if start.startswith(b"PAR1") and start[4:5] in _AFTER_PARQUET_MAGIC:
        with reading("The Parquet file"):
            return read_parquet(path, hints)
    if start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        with reading("The Arrow file"):
            return read_arrow(path, start.startswith(b"ARROW1"), hints)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from service.formats.files.excel import read_workbook

        with reading("The workbook"):
            return read_workbook(path, scratch, hints)
    for magic, kind in _REFUSED.items():
        if start.startswith(magic):
            raise unreadable(f"The file is {kind}. Send {FORMATS}.")
    with reading("The file"):
        text = as_utf8(path, scratch, hints)
        return read_json(text, hints) if is_json(text) else read_delimited(text, hints)
