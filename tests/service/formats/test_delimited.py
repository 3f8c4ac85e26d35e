import gzip
import random

import numpy as np
import pytest

from models.errors import LimitError
from models.tables.columns import as_cells
from models.tables.numbers import Notation
from models.tables.values import as_numbers
from service.formats.files import delimited

CLEAN = 'Größe,Stadt,Kauf\n0.5,"Zürich, Nord",no\n1250.25,Köln,yes\n-2,Köln,no\n'
GERMAN = "Größe;Stadt;Kauf\r\n0,5;Zürich, Nord;no\r\n1.250,25;Köln;yes\r\n-2;Köln;no\r\n"
TABS = "Größe\tStadt\tKauf\n0.5\tZürich, Nord\tno\n1250.25\tKöln\tyes\n-2\tKöln\tno\n"
TABLE = {"Größe": [0.5, 1250.25, -2], "Stadt": ["Zürich, Nord", "Köln", "Köln"], "Kauf": ["no", "yes", "no"]}

SAME = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": TABS.encode("utf-16"),
    "UTF-16 unmarked": TABS.encode("utf-16-le"),
    "UTF-32": TABS.encode("utf-32"),
    "German Excel": GERMAN.encode("cp1252"),
    "spaces in thousands": GERMAN.replace("1.250", "1\u00a0250"),
    "commas in thousands": CLEAN.replace("1250.25", '"1,250.25"'),
    "quoted decimal commas": CLEAN.replace("1250.25", '"1250,25"').replace("0.5", '"0,5"'),
    "minus sign": CLEAN.replace("-2", "−2"),
    "brackets": CLEAN.replace("-2", "(2)"),
    "trailing minus": CLEAN.replace("-2", "2-"),
    "NUL after a cell": CLEAN.replace("yes", "yes\0"),
    "pipes": TABS.replace("\t", "|"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("yes\n", "yes\r"),
    "no last line end": CLEAN.strip(),
    "sep line": "sep=;\r\n" + GERMAN,
    "title": "Käufe 2026\n\n" + CLEAN,
    "title with a comma": "Käufe, 2026\n" + GERMAN,
    "padded title": "Käufe;;\n;;\n" + GERMAN,
    "title that is the target": "Kauf\n" + CLEAN,
    "export details": "Exported,2026-01-02\nBy,Ann\n\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("yes\n", "yes\n\n  \n,,\n") + ",,,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after each row": CLEAN.replace("no\n", "no,\n").replace("yes\n", "yes,\n"),
    "spaces": 'Größe , Stadt , Kauf\n 0.5 , "Zürich, Nord" , no\n1250.25 , Köln , yes \n-2, "Köln", no\n',
    "all quoted": "".join('"' + line.replace("\t", '","') + '"\n' for line in TABS.splitlines()),
    "gzip": gzip.compress(GERMAN.encode("cp1252")),
}


@pytest.mark.parametrize("hints", [{}, {"target": "kauf"}, {"columns": list(TABLE)}], ids=str)
@pytest.mark.parametrize("kind", SAME)
def test_same_table(cells, kind, hints):
    assert cells(SAME[kind], **hints) == TABLE


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["não", "ação", "São João"]),
        ("cp1252", ["año", "5 €", "£"]),
        ("cp1252", ["Temp °C", "µg/m³", "naïve"]),
        ("cp1252", ["Århus", "Malmö", "Tromsø"]),
        ("cp1252", ["Genève", "Besançon", "à côté"]),
        ("cp1251", ["Москва", "Казань"]),
        ("cp1253", ["Αθήνα", "Πάτρα"]),
        ("cp932", ["名前", "東京", "大阪"]),
    ],
)
def test_windows_encodings(cells, encoding, words):
    assert cells("\n".join(["city", *words]).encode(encoding)) == {"city": words}


@pytest.mark.parametrize(("encoding", "word"), [("cp1250", "Łódź"), ("cp1254", "Muğla"), ("mac_roman", "Köln")])
def test_any_other_encoding_can_be_named(cells, word, encoding):
    assert cells(f"city\n{word}\n".encode(encoding), encoding=encoding) == {"city": [word]}


def test_an_encoding_that_does_not_fit_is_refused(refusal):
    assert "'encoding'" in refusal("a\nKöln\n".encode("cp1252"), encoding="utf-8")
    assert "'encoding'" in refusal("a\nb\n", encoding="rot13")


def test_a_first_accent_beyond_the_sample_is_never_misread(cells, refusal, monkeypatch):
    monkeypatch.setattr("service.formats.files.unpack._SAMPLE_BYTES", 100)
    text = "city\n" + "Paris\n" * 5_000 + "Köln\n"
    assert cells(text)["city"][-1] == "Köln"
    assert "'encoding'" in refusal(text.encode("cp1252"))


def test_pounds_and_a_late_accent_are_western(cells):
    text = "price;city\n" + "£12.50;Paris\n" * 30_000 + "£3.00;Köln\n"
    assert cells(text.encode("cp1252")) == {"price": [12.5] * 30_000 + [3], "city": ["Paris"] * 30_000 + ["Köln"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",a\n0,x\n1,y\n", {"": [0, 1], "a": ["x", "y"]}),
        ("Unnamed: 0,a\n0,x\n", {"": [0], "a": ["x"]}),
        ('"a","b"\n"1",5,"x"\n"2",6,"y"\n', {"": [1, 2], "a": [5, 6], "b": ["x", "y"]}),
        ('"a" "b"\n"r" 5.5 "x y"\n"s" NA NA\n', {"": ["r", "s"], "a": [5.5, None], "b": ["x y", None]}),
        ("a,,b,\n1,2,3,4\n", {"a": [1], "": [2], "b": [3], "column 4": [4]}),
        ("a,b\n1,\n2,\n", {"a": [1, 2], "b": [None, None]}),
        ("a,b\n1\n2,x\n", {"a": [1, 2], "b": [None, "x"]}),
        ("a,b\n", {"a": [], "b": []}),
        ("a\n0,5\n\n1,5\n", {"a": [0.5, 1.5]}),
        ('a\n1\n""\n2\n', {"a": [1, None, 2]}),
        ('a,b\n"x\r\n""y""",1\n', {"a": ['x\n"y"'], "b": [1]}),
        ('a,b\n5" nail,1\n6" nail,2\n', {"a": ['5" nail', '6" nail'], "b": [1, 2]}),
        ("[id],PAR1\nx^,2\n", {"[id]": ["x^"], "PAR1": [2]}),
        ("2020,2021\n1,2\n", {"2020": [1], "2021": [2]}),
        ("a,b\n02134,1\n10115,2\n", {"a": ["02134", "10115"], "b": [1, 2]}),
        ("a\n9007199254740993\n1\n", {"a": ["9007199254740993", "1"]}),
        ("a,b\nNA,NA\n#N/A,N/A\n?,x\n1,y\n", {"a": [None, None, None, 1], "b": [None, "N/A", "x", "y"]}),
        ('"a","b"\n"NA",1\nNA,"NA"\n"DE",2\n', {"a": ["NA", None, "DE"], "b": [1, None, 2]}),
        ("a;b\n1.234;0,5\n", {"a": [1234], "b": [0.5]}),
        ("a;b\n1.234;0.5\n", {"a": [1.234], "b": [0.5]}),
        ("a;b\n1,234;x\n0,5;y\n", {"a": [1.234, 0.5], "b": ["x", "y"]}),
        ("a\tb\n1.234\tx\n", {"a": [1.234], "b": ["x"]}),
        ('a,b\n"1,234",x\n', {"a": [1234], "b": ["x"]}),
    ],
)
def test_cells(cells, text, expected):
    assert cells(text) == expected


def test_categories_keep_their_spelling(read):
    table = read("a;b;c;d\n1.10;1;1,5;NA\n1.1;20;1.234;DE\n", categories=["A", "b", "c"], literal_na=["d"])
    found = [as_cells(table.column(name)) for name in "abcd"]
    assert found == [["1.10", "1.1"], ["1", "20"], ["1,5", "1.234"], ["NA", "DE"]]


def test_kept_columns_are_untouched(read):
    table = read("a,b,c,d\n007,1.50,1, x\n8,NA,,y\n", keep=["A", "b", "c", "d"])
    assert [table.cells(name) for name in "abcd"] == [["007", "8"], ["1.50", "NA"], [1, None], [" x", "y"]]
    np.testing.assert_array_equal(as_numbers(table.column("b")).numbers, [1.5, np.nan])


@pytest.mark.parametrize("hints", [{"columns": ["x"]}, {"excluded": ["remark"]}, {"columns": ["x"], "keep": True}])
def test_an_unused_column_says_nothing_of_the_decimal_mark(read, hints):
    table = read("x\tremark\n1.125\t3,5\n", **hints)
    assert as_numbers(table.column("x")).numbers.tolist() == [1.125]


def test_decimal_settles_what_the_file_leaves_open(cells, refusal):
    assert "'decimal'" in refusal("x\tother\n1.125\t3,5\n")
    assert "'decimal'" in refusal("x\tother\n" + "1.125\t\n" * 150 + "1.125\t3,5\n")
    assert cells("a;b\n1.234;1,234\n", decimal=",") == {"a": [1234], "b": [1.234]}
    assert cells("a;b\n1.234;1,234\n", decimal=".") == {"a": [1.234], "b": [1234]}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("piece_bytes", [8, 1000])
def test_each_row_knows_its_line(read, monkeypatch, end, piece_bytes):
    monkeypatch.setattr(delimited, "PIECE_BYTES", piece_bytes)
    text = 'Title\n\na,b\n1,x\n\n2,"two\nlines"\n,\n3,y'
    assert read(text.replace("\n", end)).lines.tolist() == [4, 6, 9]


@pytest.mark.parametrize(
    "text",
    [
        "5.1,3.5,setosa\n4.9,3.0,setosa\n6.3,2.5,virginica\n",
        "39, State-gov, 77516, <=50K\n50, Private, 83311, <=50K\n",
        "p,x,s\ne,x,s\np,b,s\n",
        "1,?,0\n0,2.5,1\n",
        "2024-01-31;$5\n2024-02-01;$7\n",
    ],
)
def test_a_first_row_of_data_is_not_taken_for_names(read, refusal, text):
    assert "'header'" in refusal(text)
    table = read("\ufeff" + text, header=False)
    assert (table.names[:2], table.rows) == (["x0", "x1"], text.count("\n"))
    assert not str(as_cells(table.column("x0"))[0]).startswith("\ufeff")


@pytest.mark.parametrize(
    ("text", "hints"),
    [("0,1,2\n5,6,7\n", {}), ("400.5,410.5,kind\n1,2,a\n3,4,b\n", {"target": "kind"}), ("g,y\na,y\nb,n\n", {})],
)
def test_names_may_look_like_data(read, text, hints):
    assert read(text, **hints).names == text.split("\n")[0].split(",")


def test_header_gives_the_line(cells, refusal):
    assert cells("a;b\n" * 150 + "5,7\n1,2\n", header=151) == {"5": [1], "7": [2]}
    assert "nothing on that line" in refusal("a,b\n\n1,2\n", header=2)
    assert "nothing on that line" in refusal("a,b\n1,2\n", header=10**30)


def test_total_may_be_a_level(cells):
    assert len(cells("x,damage\n1,Total\n2,Partial\n3,Total\n")["x"]) == 3
    assert len(cells("x,damage\n1,Partial\n2,Partial\n3,Total\n", categories=["damage"])["x"]) == 3


def test_columns_that_are_not_needed_are_listed_and_not_judged(read):
    table = read("a;b\n1;1.234\n", columns=["A"])
    assert (table.names, table.column("a").tolist()) == (["a", "b"], [1])


def test_floats_are_correctly_rounded(cells):
    rng = random.Random(0)
    numbers = [rng.gauss(0, 1) * 10.0 ** rng.randint(-300, 300) for _ in range(2000)]
    assert cells("\n".join(["a", *map(repr, numbers)]))["a"] == numbers


@pytest.mark.parametrize(
    ("last", "a", "b"),
    [
        ("2,5;8", 2.5, 8),
        ("?;8", None, 8),
        ("2,5;007", 2.5, "007"),
        ('2,5; "8"', 2.5, 8),
        ('2,5;"8' + "\n" * 400 + '"', 2.5, 8),
    ],
    ids=["clean", "word", "code", "untidy", "long cell"],
)
def test_a_late_cell_in_a_file_of_many_pieces(cells, monkeypatch, last, a, b):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 300)
    monkeypatch.setattr("service.formats.files.grid._FEW_CELLS", 0)
    usual = "7" if isinstance(b, str) else 7
    found = cells("a;b\n" + "0,5;7\n" * 300 + last + "\n0,5;7\n")
    assert found == {"a": [0.5] * 300 + [a, 0.5], "b": [usual] * 300 + [b, usual]}


@pytest.mark.parametrize(
    ("last", "a", "b"),
    [
        ("NA,NA", None, None),
        ("$2,8", 2, 8),
        ("2.5,007", 2.5, "007"),
        ('2.5,"007"', 2.5, "007"),
        ("2.5,9007199254740993", 2.5, "9007199254740993"),
        ('"1,234.5",?', 1234.5, None),
    ],
)
def test_a_late_cell_among_plain_numbers(cells, monkeypatch, last, a, b):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 300)
    usual = "7" if isinstance(b, str) else 7
    found = cells("a,b\n" + "0.5,7\n" * 300 + last + "\n\n0.5,7\n")
    assert found == {"a": [0.5] * 300 + [a, 0.5], "b": [usual] * 300 + [b, usual]}


def test_many_distinct_texts(cells):
    words = [f"w{number % 11_000}" if number % 7 else None for number in range(30_000)]
    assert cells("a,b\n" + "".join(f"{word or ''},1\n" for word in words))["a"] == words


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        ("", ["empty"]),
        ("t\n\na,b\n1,2\n3,4,5\n6,7\n", ["Line 5", "3 cells"]),
        ("a,b\n1,2\nSmith, J,\n", ["Line 3", "3 cells"]),
        ("a,b\n0,5,no\n1,5,yes\n", ["Line 2"]),
        ("a,b\n1,2,\n3,4,5\n", ["Line 3"]),
        ('a,b\n1,x\n2,"y\n3,z\n', ["Line 3", "quotation mark"]),
        ('a,b\n1,"x \\"q\\" y"\n', ["Line 2", "quotation mark"]),
        ('a,b\n"x",1,2\n', ["Line 2"]),
        ("a,a\n1,2\n", ["'a'", "own name"]),
        ("a;b\n5;x\n1.234;y\n", ["Line 3", "'a'", "'1.234'", "'decimal'"]),
        ("a\tb\n1,234\tx\n", ["'1,234'"]),
        ("a;b\n1.5;x\n2,5;y\n3,5;y\n", ["'1.5'", "another decimal mark"]),
        ("a,b\nx,1\ny,2\nTotal,3\n", ["'Total'"]),
        ("a;b\nx;1,50 €\ny;2,25 €\nSumme;3,75 €\n", ["'Summe'"]),
        ("% Iris\n\n@RELATION iris\n@DATA\n1,2\n", ["ARFF"]),
        (b"$FL2@(#) SPSS DATA FILE", ["SPSS"]),
        (b"<stata_dta><header>", ["Stata"]),
        ("```csv\na,b\n1,2\n```\n", ["code fence"]),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", [".xls"]),
        (bytes(range(256)) * 4, ["known format"]),
        (gzip.compress(CLEAN.encode())[:-12], ["gzip", "damaged"]),
    ],
)
def test_refusals(refusal, content, phrases):
    detail = refusal(content)
    assert [phrase for phrase in phrases if phrase not in detail] == []


def test_a_long_row_is_refused_even_past_the_needed_columns(refusal):
    assert "Line 3" in refusal("a,b\n1,2\n3,4,5\n", columns=["a"])


def test_limits(cells, refusal):
    assert len(cells(CLEAN + "\n\n", max_rows=3)["Kauf"]) == 3
    assert "MAX_ROWS" in refusal(CLEAN, LimitError, max_rows=2)
    assert "MAX_UPLOAD" in refusal(gzip.compress(b"a\n" + b"1\n" * 10**6), LimitError, max_bytes=10**5)
    short_rows = ",".join(f"c{number}" for number in range(200)) + "\n" + "1\n" * 20_000
    assert "MAX_UPLOAD" in refusal(short_rows, LimitError, target="c0", max_bytes=10**5)


def test_a_remark_that_looks_like_a_number_settles_nothing(refusal):
    assert "'decimal'" in refusal("x;remark\n" + "1.125;all well\n" * 5 + "1.125;3,5\n")


@pytest.mark.parametrize(
    ("text", "notation", "value"),
    [
        ("x,z\n5.000 €,1\n", Notation(sign="€", mark=",", points_group=True), 5000),
        ('x,z\n"5,125 €",1\n', Notation(sign="€", mark=","), 5.125),
        ("x;z\n$5,000;0,5\n", Notation(sign="$"), 5000),
    ],
)
def test_a_column_keeps_the_mark_that_training_found(read, text, notation, value):
    assert as_numbers(read(text).column("x"), notation).numbers.tolist() == [value]
