import io

import numpy as np
import openpyxl
import pytest

from models.errors import InvalidInputError
from models.features.quantities import QuantityReader
from models.tables.columns import as_cells
from service.formats.files.hints import Hints
from service.formats.files.read import read_file


def understood(name, column):
    """Numbers as numbers, and any other cell as it is written, with None for a gap."""
    quantity = QuantityReader(name, column, np.ones(len(column), bool), []).read()
    cells = as_cells(column)
    is_long = any(str(cell).isdigit() and int(cell) >= 2**53 for cell in cells)
    if quantity and not quantity.feature.is_date and not is_long:
        return as_cells(quantity.numbers)
    return [cell.strip() if isinstance(cell, str) else cell for cell in cells]


@pytest.fixture
def read(tmp_path):
    """The table in some bytes or text. Nothing may be left beside the file."""

    def run(content, **hints):
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        try:
            return read_file(path, Hints(**hints))
        finally:
            assert list(tmp_path.iterdir()) == [path]

    return run


@pytest.fixture
def cells(read):
    """Every column's cells by name, as training understands them."""

    def run(content, **hints):
        table = read(content, **hints)
        with table.located():
            columns = {name: understood(name, table.column(name)) for name in table.names}
        assert all(len(column) == table.rows for column in columns.values())
        return columns

    return run


@pytest.fixture
def refusal(cells):
    """The message that some content is refused with."""

    def run(content, error=InvalidInputError, **hints):
        with pytest.raises(error) as caught:
            cells(content, **hints)
        return caught.value.detail

    return run


@pytest.fixture(scope="session")
def workbook():
    """An xlsx file from each sheet's rows; a row may be {column number: value}."""

    def build(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "hidden" else "visible"
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows, 1):
                for column, value in row.items() if isinstance(row, dict) else enumerate(row, 1):
                    sheet.cell(number, column, value)
        out = io.BytesIO()
        book.save(out)
        return out.getvalue()

    return build
