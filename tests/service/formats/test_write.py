import csv
import datetime as dt
import io

import numpy as np
import openpyxl
import polars as pl

from models.tables.columns import Coded
from service.formats.files.write import write_table
from service.formats.json_tables import table_from_json

ARROW = "application/vnd.apache.arrow.stream"
RESULTS = {
    "prediction": Coded(["yes", None], np.array([0, 1], np.int32)),
    "probability_yes": np.array([[0.9, 0.1], [np.nan, np.nan]])[:, 1],
    "problem": Coded([None, "No, not that."], np.array([0, 1], np.int32)),
}


def written(source, keep, results=RESULTS, media_type="text/csv"):
    out = io.BytesIO()
    write_table(out, media_type, source, keep, results)
    return out.getvalue()


def test_csv(read):
    source = read("id,price\n007,1.50\n8,-2\n", keep=["id", "price"])
    assert written(source, ["id", "price"]).decode().splitlines() == [
        "id,price,prediction,probability_yes,problem",
        "007,1.50,yes,0.1,",
        '8,-2,,,"No, not that."',
    ]


def test_arrow(read):
    source = read(",id\n0,007\n1,=8\n", keep=["", "id"])
    frame = pl.read_ipc_stream(written(source, ["", "id"], media_type=ARROW))
    assert frame.columns == ["", "id", *RESULTS]
    assert frame.rows() == [(0, "007", "yes", 0.1, None), (1, "=8", None, None, "No, not that.")]


def test_text_cannot_become_a_formula():
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "\r=1"]
    safe = ["-2", "-1,5", "+1e-3", "a=b"]
    cells = risky + safe
    results = {"prediction": Coded(["=yes"], np.zeros(len(cells), np.int32))}
    text = written(table_from_json({"=a": cells}), ["=a"], results).decode()
    expected = [["'=a", "prediction"]] + [["'" * (cell in risky) + cell, "'=yes"] for cell in cells]
    assert list(csv.reader(io.StringIO(text, newline=""))) == expected


def test_a_kept_name_that_is_taken():
    source = table_from_json({"prediction": [1, 2], "kept_prediction": [3, 4]})
    lines = written(source, source.names).decode().splitlines()
    assert lines[0].startswith("kept_kept_prediction,kept_prediction,prediction,")
    assert lines[1].startswith("1,3,yes,")


def test_json_cells_of_any_type():
    source = table_from_json({"a": [1, "x"], "b": [[1], {"k": True}], "c": [2**70, None], "d": [1, 0.5]})
    frame = pl.read_ipc_stream(written(source, source.names, {}, ARROW))
    assert frame.rows() == [("1", "[1]", str(2**70), 1.0), ("x", '{"k":true}', None, 0.5)]


def test_typed_columns_stay_typed_in_arrow_and_become_text_in_csv(read):
    frame, out = pl.DataFrame({"day": [dt.date(2024, 1, 2)], "tags": [["a"]]}), io.BytesIO()
    frame.write_parquet(out)
    source = read(out.getvalue(), keep=frame.columns)
    assert pl.read_ipc_stream(written(source, frame.columns, {}, ARROW)).equals(frame)
    assert written(source, frame.columns, {}) == b'day,tags\n2024-01-02,"[""a""]"\n'


def test_no_rows(read):
    results = {"prediction": Coded(["a"], np.empty(0, np.int32))}
    assert written(read("id\n", keep=["id"]), ["id"], results) == b"id,prediction\n"


def for_spreadsheet(source):
    out = io.BytesIO()
    return write_table(out, "text/csv", source, source.names, RESULTS, spreadsheet=True), out.getvalue()


def test_a_text_file_goes_back_as_its_excel_wrote_it(read):
    _, content = for_spreadsheet(read("Größe;b\n1,5;007\n2;=1\n".encode("cp1252"), keep=True))
    assert content.decode().splitlines()[:2] == [
        "\ufeffGröße;b;prediction;probability_yes;problem",
        "1,5;007;yes;0,1;",
    ]


def test_a_workbook_goes_back_as_a_workbook_whose_text_stays_text(read, workbook):
    source = read(workbook(data=[["a", "b", "c"], [1.5, "007", "1" * 17], [2, "+A1", "2" * 17]]), keep=True)
    kind, content = for_spreadsheet(source)
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    assert kind.endswith(".sheet")
    assert list(sheet.values)[1:] == [
        (1.5, "007", "1" * 17, "yes", 0.1, None),
        (2, "+A1", "2" * 17, None, None, "No, not that."),
    ]


def test_pieces_follow_one_another(read):
    pieces = [{"p": np.array([0.1]), "problem": [None]}, {"p": np.array([0.2]), "problem": ["bad"]}]
    source = read("id\na\nb\n", keep=True)
    assert written(source, ["id"], pieces) == b"id,p,problem\na,0.1,\nb,0.2,bad\n"
    assert pl.read_ipc_stream(written(source, ["id"], pieces, ARROW)).rows() == [("a", 0.1, None), ("b", 0.2, "bad")]
