"""A received body to a checked request, and its `data` to a table."""

import re
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from models.arrays import Json
from models.checked import Checked
from models.errors import InvalidInputError, over_limit, quote
from models.tables.table import Table
from service.errors import UnreadableError
from service.formats.files.hints import Hints
from service.formats.json_arrays import FROM_BYTES, loads_with_array
from service.formats.json_tables import table_from_json
from service.formats.json_text import loads
from service.formats.payload import Payload

Request = TypeVar("Request", bound=Checked)

_MATRIX = re.compile(rb'"data"\s*:\s*\[\s*\[')


def parse_request(payload: Payload, kind: type[Request]) -> Request:
    """An uploaded file becomes a Path under `data`."""
    if payload.form is not None:
        fields = _form_fields(payload.form, kind)
        return kind.parse(fields if payload.file is None else fields | {"data": payload.file})
    body = payload.read()
    is_matrix = len(body) > FROM_BYTES and _MATRIX.search(body, 0, FROM_BYTES)
    parsed = loads_with_array(body, "data") if is_matrix else None
    # What is handed back must keep every digit, and its type.
    if parsed is None or parsed["data"].ndim == 1 or "keep" in parsed:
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


def _is_choice_of_words(annotation: Any) -> bool:
    return get_origin(annotation) is Literal and isinstance(get_args(annotation)[0], str)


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
        elif str in options or any(map(_is_choice_of_words, options)):
            fields[name] = texts[0]
        else:
            fields[name] = loads(texts[0].encode(), f"The form's field {quote(name)}")
    return fields
