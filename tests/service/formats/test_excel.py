import datetime as dt
import io
import zipfile

from models.errors import LimitError

ROWS = [["size", "city", "y"], [0.5, "Köln", True], [1250, "NA", False]]
TABLE = {"size": [0.5, 1250], "city": ["Köln", "NA"], "y": ["true", "false"]}


def test_clean(cells, workbook):
    assert cells(workbook(data=ROWS)) == TABLE


def test_title_and_empty_rows_and_columns(cells, workbook):
    header, first, second = ([None, row[0], None, *row[1:]] for row in ROWS)
    assert cells(workbook(data=[[], ["Sales"], [], header, first, [], second])) == TABLE


def test_every_digit_is_kept(cells, workbook):
    numbers = [0.1234567890123456, 1e-12, 1.234, 1.5e10]
    assert cells(workbook(data=[["a"], *([number] for number in numbers)])) == {"a": numbers}


def test_mixed_cells(cells, workbook):
    columns = {
        "error": [1, 2, "#N/A", 4.5, "#NULL!"],
        "code": [10115, "02134", 1, 2, 3],
        "typed": ["0,5", 1, "2,5", None, "3"],
        "when": [dt.date(2024, 1, 2), dt.datetime(2024, 1, 2, 3, 4, 5), dt.time(3, 4), None, None],
    }
    assert cells(workbook(data=[list(columns), *zip(*columns.values(), strict=True)])) == {
        "error": [1, 2, None, 4.5, None],
        "code": ["10115", "02134", "1", "2", "3"],
        "typed": [0.5, 1, 2.5, None, 3],
        "when": ["2024-01-02", "2024-01-02 03:04:05", "03:04:00", None, None],
    }


def test_a_real_number_is_never_taken_for_grouped_thousands(refusal, workbook):
    assert "decimals or grouped" in refusal(workbook(data=[["a"], [1.234], ["0,5"]]))


def test_sheets(cells, refusal, workbook):
    notes = [["column", "meaning"], *([name, "..."] for name in "abcdefy")]
    assert cells(workbook(empty=[], notes=notes, hidden=ROWS, data=ROWS), target="y") == TABLE
    assert cells(workbook(cover=[["Report"]], data=ROWS)) == TABLE
    assert "'May', 'June'" in refusal(workbook(May=ROWS, June=ROWS))
    assert "no visible sheet" in refusal(workbook(empty=[]))


def test_sheet_and_header_choose_the_table(cells, read, refusal, workbook):
    book = workbook(May=[["a"], [1]], June=[[], ["size", "note", "z"], *ROWS], hidden=ROWS)
    assert cells(book, sheet="june", header=3) == cells(book, sheet="hidden") == TABLE
    table = read(book, sheet="June", header=3)
    assert (table.origin.sheets, table.origin.header_line, table.lines.tolist()) == (["May", "June"], 3, [4, 5])
    assert "'May', 'June'" in refusal(book, sheet="July")
    bare = workbook(data=[[], [1.5, "a"], [2.5, "a"]])
    assert "Line 2" in refusal(bare)
    assert cells(bare, header=False) == {"x0": [1.5, 2.5], "x1": ["a", "a"]}


def test_an_error_cell_is_named_by_its_row(refusal, workbook):
    rows = [["Sales"], [], ["a", "b"], *([number, 1] for number in range(9)), ["#DIV/0!", 1]]
    assert "Line 13, column 'a': '#DIV/0!'" in refusal(workbook(data=rows))


def test_limits(refusal, workbook):
    assert "stray cells" in refusal(workbook(data={1: ["a"], 1_000_000: {16_000: 1}}), LimitError)
    assert "MAX_UPLOAD" in refusal(workbook(data=ROWS), LimitError, max_bytes=10_000)
    assert "MAX_ROWS" in refusal(workbook(data=ROWS), LimitError, max_rows=1)


def test_other_archives(refusal, workbook):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("a.csv", "a\n1\n")
    assert "not an xlsx" in refusal(out.getvalue())
    assert "damaged" in refusal(workbook(data=ROWS)[:-50])
