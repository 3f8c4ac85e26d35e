"""A received body to a checked request, and its `data` to a table."""

import re
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import numpy as np

from models.arrays import Json
from models.checked import Checked
from models.data.table import Table
from models.errors import InvalidInputError, over_limit, quote
from service.bodies import Payload
from service.errors import UnreadableError
from service.formats.files.hints import Hints
from service.formats.json_tables import table_from_json
from service.formats.json_text import dumps, loads

Request = TypeVar("Request", bound=Checked)

_MATRIX_FROM_BYTES = 4_096
_EXACT_BELOW = 2.0**53  # A longer whole number may be a category's code, which a float would round.
_MATRIX = re.compile(rb'"data"\s*:\s*\[\s*\[')


def parse_request(payload: Payload, kind: type[Request]) -> Request:
    """An uploaded file becomes a Path under `data`."""
    if payload.form is not None:
        fields = _form_fields(payload.form, kind)
        return kind.parse(fields if payload.file is None else fields | {"data": payload.file})
    body = payload.read()
    parsed = _with_matrix(body) if len(body) > _MATRIX_FROM_BYTES else None
    if parsed is None or "keep" in parsed:  # What is handed back must keep every digit, and its type.
        parsed = loads(body, exact=b'"keep"' in body)
    return kind.parse(parsed)


def read_table(data: Any, hints: Hints) -> Table:
    if isinstance(data, Path):
        from service.formats.files.read import read_file

        return read_file(data, hints)
    table = table_from_json(data, hints.features)
    check_rows(table.rows, hints.max_rows)
    return table


def check_rows(rows: int, limit: int | None) -> None:
    if limit is not None and rows > limit:
        raise over_limit(f"The data has {rows:,} rows", limit, "max_rows", "Send it in parts.")


def _with_matrix(body: bytes) -> Json | None:
    """The fields, with `data` as one array, if it is a matrix of plain numbers: no Python object for each."""
    if not _MATRIX.search(body, 0, _MATRIX_FROM_BYTES):
        return None
    import simdjson

    try:
        document: Any = simdjson.Parser().parse(body)
        rows = document["data"]
        numbers = np.frombuffer(rows.as_buffer(of_type="d"), np.float64)
        (width,) = set(map(len, rows))
        fields = {name: _plain(document[name]) for name in document if name != "data"}
    except (ValueError, TypeError, KeyError, AttributeError, RuntimeError):
        return None
    # The buffer is flat, so count brackets to be sure that no cell was a list.
    brackets = np.count_nonzero(np.frombuffer(body, np.uint8) == ord("["))
    if brackets != 1 + len(rows) + dumps(fields).count(b"[") or not 0 < len(numbers) == width * len(rows):
        return None
    if not -_EXACT_BELOW < numbers.min() <= numbers.max() < _EXACT_BELOW:
        return None
    return fields | {"data": numbers.reshape(-1, width)}


def _plain(value: Any) -> Any:
    convert = getattr(value, "as_list", None) or getattr(value, "as_dict", None)
    return convert() if convert else value


def _form_fields(form: dict[str, list[bytes]], kind: type[Checked]) -> Json:
    """Text fields as they are and others as JSON; a list of names may also be given a name a field."""
    fields: Json = {}
    for name, values in form.items():
        try:
            texts = [value.decode() for value in values if value]  # Pages send what was not filled in as empty.
        except UnicodeDecodeError:
            detail = f"The form's field {quote(name)} is not UTF-8 text. A file goes in the field 'data'."
            raise UnreadableError("invalid_form", detail) from None
        annotation = kind.model_fields[name].annotation if name in kind.model_fields else str
        options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
        if not texts:
            continue
        if list[str] in options and not texts[0].lstrip().startswith("[") and texts != ["null"]:
            fields[name] = texts
        elif len(texts) > 1:
            raise InvalidInputError("invalid_request", f"The form has {quote(name)} twice. Send it once.")
        elif str in options or get_origin(annotation) is Literal:
            fields[name] = texts[0]
        else:
            fields[name] = loads(texts[0].encode(), f"The form's field {quote(name)}")
    return fields
