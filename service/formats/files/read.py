"""Any uploaded file as a table. The format is told by the content, never by the name."""

import re
import tempfile
from pathlib import Path

from models.tables.table import Table
from service.formats.files.delimited import read_delimited
from service.formats.files.faults import FORMATS, decoding, reading, unreadable
from service.formats.files.hints import Hints
from service.formats.files.json_files import is_json, read_json
from service.formats.files.unpack import as_utf8, gunzip

_GZIP = b"\x1f\x8b"
_START_BYTES = 16_384  # An ARFF file may begin with pages of comments.
_PARQUET = re.compile(rb"PAR1([\x00\x15]|$)")
"""A page or the footer follows PAR1; anything else is a header such as PAR1,PAR2."""

_NOT_READ = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    rb"(?i)(\s*%[^\n]*\n)*+\s*@relation\s": "in Weka's ARFF format",
    rb"\$FL[23]": "in SPSS's format",
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00": "in Stata's format",
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": "in SAS's format",
    rb"RD[AX][23]\n|X\n\x00\x00\x00": "in R's own format",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF": "in the HDF5 format",
    rb"SQLite format 3": "an SQLite database",
    rb"PGDMP|(--\s+)+(MySQL|MariaDB|PostgreSQL database) dump": "a database's dump, in SQL or its own format",
    rb"Obj\x01": "in the Avro format",
    rb"FEA1[\x00-\x08]": "in the first Feather format",
    rb"%PDF-": "a PDF",
    rb"```": "wrapped in a Markdown code fence",
    rb"// ": "headed by a comment, which JSON does not allow",
    rb"<\?xml": "XML",
    rb"(?i)<!DOCTYPE|<html": "a web page",
    rb"\x28\xb5\x2f\xfd": "packed with zstd",
    rb"\xfd7zXZ": "packed with xz",
    rb"BZh[1-9]1AY": "packed with bzip2",
    _GZIP: "packed twice",
}
"""How the files start that people send and we do not read."""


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
        return file.read(_START_BYTES)


def _read(path: Path, scratch: Path, hints: Hints) -> Table:
    """The readers that need pyarrow are imported only for their files, as it is slow to load."""
    start = _start(path)
    if _PARQUET.match(start):
        from service.formats.files.columnar import read_parquet

        with reading("The Parquet file"):
            return read_parquet(path, hints)
    if start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        from service.formats.files.columnar import read_arrow

        with reading("The Arrow file"):
            return read_arrow(path, start.startswith(b"ARROW1"), hints)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from service.formats.files.excel import read_workbook

        with reading("The workbook"):
            return read_workbook(path, hints)
    for pattern, kind in _NOT_READ.items():
        if re.match(pattern, start):
            raise unreadable(f"The file is {kind}. Send {FORMATS}.")
    with reading("The file"), decoding():
        text = as_utf8(path, scratch, hints)
        return read_json(text, hints) if is_json(text) else read_delimited(text, hints)
