"""A received body to a checked request, and its `data` to a table."""

import re
from pathlib import Path
from types import NoneType, UnionType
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
from service.formats.payload import Payload, contents

Request = TypeVar("Request", bound=Checked)

_MATRIX = re.compile(rb'"data"\s*:\s*\[\s*\[')


def parse_request(payload: Payload, kind: type[Request]) -> Request:
    """An uploaded file becomes a Path under `data`."""
    if payload.form is not None:
        fields = _form_fields(payload.form, kind)
        return kind.parse(fields if payload.file is None else fields | {"data": payload.file})
    body = payload.read()
    if len(body) > FROM_BYTES and _MATRIX.search(body, 0, FROM_BYTES):
        parsed = loads_with_array(body, "data")
        # An array makes every cell a float, but cells that are handed back must keep their type.
        if parsed is not None and parsed["data"].ndim == 2 and not parsed.get("keep"):
            return kind.parse(parsed)
    return kind.parse(loads(body))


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


def _form_fields(form: dict[str, list[bytes | Path]], kind: type[Checked]) -> Json:
    fields: Json = {}
    for name, values in form.items():
        sent = [value for value in values if value]  # Pages send what was not filled in as empty.
        if sent and name in kind.model_fields:
            fields[name] = _form_field(name, _texts(name, sent), kind.model_fields[name].annotation)
        elif sent:
            fields[name] = None  # It is refused by its name, and may be a large file, so it is not read.
    return fields


def _texts(name: str, values: list[bytes | Path]) -> list[str]:
    try:
        return [contents(value).decode() for value in values]
    except UnicodeDecodeError:
        detail = f"The form's field {quote(name)} is not UTF-8 text. A file goes in the field 'data'."
        raise UnreadableError("invalid_form", detail) from None


def _form_field(name: str, texts: list[str], annotation: Any) -> Any:
    """A text field as it is and any other as JSON; a list of names may also be given a name a field."""
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    if texts == ["null"] and options == (str, NoneType):
        return None
    json_words = ("null", "true") if Literal[True] in options else ("null",)
    is_json = texts[0].lstrip().startswith("[") or (len(texts) == 1 and texts[0] in json_words)
    if list[str] in options and not is_json:
        return texts
    if len(texts) > 1:
        raise InvalidInputError("invalid_request", f"The form has {quote(name)} twice. Send it once.")
    if str in options or any(map(_is_choice_of_words, options)):
        return texts[0]
    return loads(texts[0].encode(), f"The form's field {quote(name)}")
