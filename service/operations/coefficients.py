"""A model's coefficient table as a CSV."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from models.errors import InvalidInputError, quote
from models.tables.columns import Column
from models.tables.table import ColumnTable
from service.formats.replies import CSV, Reply

if TYPE_CHECKING:
    from service.work.child import Parent


def coefficients_csv(parent: "Parent", ref: str, folder: Path) -> Reply:
    """One line for each class and term, under the names that the JSON has."""
    from service.formats.files.write import write_table  # It brings polars, which only children load.

    model = parent.model(ref).model
    if not model.account.summary.coefficients:
        detail = f"Only logistic regression has coefficients, and this is {quote(model.algorithm)}. Ask for JSON."
        raise InvalidInputError("no_coefficients", detail)
    entries = [coefficient.model_dump() for coefficient in model.account.summary.coefficients]
    columns: dict[str, Column] = {name: [entry[name] for entry in entries] for name in entries[0]}
    out = io.BytesIO()
    write_table(out, CSV, ColumnTable([], []), [], columns)
    return Reply(out.getvalue(), media_type=CSV).set_aside(folder)
