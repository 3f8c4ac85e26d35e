"""POST /columns: what a table holds, so that a form can offer its columns before anything is trained."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from models.account.base import Answer
from models.checked import Checked
from models.errors import InvalidInputError
from models.tables.cells import is_gap
from models.tables.columns import as_coded
from models.tables.table import Table
from service.formats.files.hints import Hints
from service.formats.payload import Payload
from service.formats.replies import Reply
from service.formats.requests import parse_request, read_table
from service.schemas.fields import Data

if TYPE_CHECKING:
    from service.work.child import Parent

_TARGET_NAMES = frozenset({"target", "label", "class", "outcome", "y"})
_FEW_VALUES = 20


class ColumnsRequest(Checked):
    """A table to look at."""

    data: Data = Field(description="The table, in any form that `/train` takes.")


class ColumnLine(Answer):
    """One column."""

    name: str
    """Its name, as other requests should write it."""
    distinct: int | None
    """How many different values it has, gaps aside; null if it cannot be read."""


class Columns(Answer):
    """What a table holds."""

    rows: int
    """Its rows."""
    columns: list[ColumnLine]
    """Its columns, in order."""
    likely_target: str | None
    """A guess at the label column, among those with 2 to 20 values."""


def list_columns(parent: "Parent", payload: Payload, folder: Path) -> Reply:
    table = read_table(parse_request(payload, ColumnsRequest).data, Hints(max_bytes=parent.settings.max_upload))
    counts = {name: _distinct(table, name) for name in table.names}
    columns = [{"name": name, "distinct": distinct} for name, distinct in counts.items()]
    return Reply.of({"rows": table.rows, "columns": columns, "likely_target": _likely_target(counts)}).set_aside(folder)


def _distinct(table: Table, name: str) -> int | None:
    try:
        return sum(not is_gap(value) for value in as_coded(table.column(name)).values)
    except InvalidInputError:
        return None


def _likely_target(counts: dict[str, int | None]) -> str | None:
    """One named like a label; or else the table's last column; or else the first of those with fewest values."""
    few = {name: count for name, count in counts.items() if count and 2 <= count <= _FEW_VALUES}
    last = next(reversed(counts), None)
    return min(few, key=lambda name: (name.lower() not in _TARGET_NAMES, name != last, few[name]), default=None)
