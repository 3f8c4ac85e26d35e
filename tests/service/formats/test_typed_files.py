import datetime as dt
import gzip
import io
from decimal import Decimal

import polars as pl
import pyarrow.parquet
import pytest

from models.errors import LimitError
from models.features.feature import UNKNOWN, Feature
from models.tables.values import as_days

WRITERS = {
    "parquet": pl.DataFrame.write_parquet,
    "arrow file": pl.DataFrame.write_ipc,
    "arrow stream": pl.DataFrame.write_ipc_stream,
}
TYPES = {
    "float": (pl.Series([0.5, None]), [0.5, None]),
    "single": (pl.Series([0.1, 2], dtype=pl.Float32), [0.1, 2]),
    "small": (pl.Series([1, None], dtype=pl.Int8), [1, None]),
    "long": (pl.Series([2**53 + 1, 1]), [2**53 + 1, 1]),
    "long with a gap": (pl.Series([2**53 + 1, None]), [2**53 + 1, None]),
    "unsigned": (pl.Series([2**64 - 1, 1], dtype=pl.UInt64), [2**64 - 1, 1]),
    "decimal": (pl.Series([Decimal("1.10"), None]), [1.1, None]),
    "boolean": (pl.Series([True, None]), [True, None]),
    "text": (pl.Series([None, "007"]), [None, "007"]),
    "factor": (pl.Series(["NA", "b"], dtype=pl.Categorical), ["NA", "b"]),
    "bytes": (pl.Series([b"a", None]), ["a", None]),
    "date": (pl.Series([dt.date(2024, 1, 2), None]), ["2024-01-02", None]),
    "stamp": (
        pl.Series([dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 2, 3, 4, 5)]),
        ["2024-01-02", "2024-01-02 03:04:05"],
    ),
    "time": (pl.Series([dt.time(3, 4), None]), ["03:04:00", None]),
    "span": (pl.Series([dt.timedelta(days=1), None]), ["P1D", None]),
    "list": (pl.Series([[1, 2], None]), [[1, 2], None]),
    "struct": (pl.Series([{"on": dt.date(2024, 1, 2)}, None]), [{"on": "2024-01-02"}, None]),
    "^nothing.*$": (pl.Series([None, None]), [None, None]),
}


def saved(columns, kind, **options):
    out = io.BytesIO()
    WRITERS[kind](pl.DataFrame(columns), out, **options)
    return out.getvalue()


@pytest.mark.parametrize("kind", WRITERS)
def test_types(cells, read, kind):
    content = saved({name: series for name, (series, _) in TYPES.items()}, kind)
    expected = {name: values for name, (_, values) in TYPES.items()}
    assert cells(content) == expected
    table = read(content, keep=list(TYPES))
    assert {name: table.cells(name) for name in TYPES} == expected


@pytest.mark.parametrize("kind", WRITERS)
def test_names(cells, kind):
    assert cells(saved({" a ": [5], "*": [6], "__index_level_0__": [7]}, kind)) == {
        "a": [5],
        "*": [6],
        "": [7],
    }
    assert cells(saved({"a": pl.Series(dtype=pl.String)}, kind)) == {"a": []}


@pytest.mark.parametrize("kind", WRITERS)
def test_limits_hold_before_decoding(cells, refusal, kind):
    texts = [f"{number}{'x' * 10_000}" for number in range(100)]
    content = saved({"a": texts}, kind, compression="zstd")
    assert len(content) < 100_000
    assert cells(content, max_rows=100) == {"a": texts}
    assert "MAX_UPLOAD" in refusal(content, LimitError, max_bytes=100_000)
    assert "MAX_ROWS" in refusal(content, LimitError, max_rows=99)
    assert "damaged" in refusal(content[: len(content) // 2])


def test_one_huge_arrow_batch_is_refused_before_it_is_unpacked(refusal):
    out, batch = io.BytesIO(), pl.DataFrame({"a": pl.zeros(20_000_000, eager=True)}).to_arrow()
    with pyarrow.ipc.new_stream(out, batch.schema, options=pyarrow.ipc.IpcWriteOptions(compression="zstd")) as stream:
        stream.write(batch)
    assert "at least 1MB" in refusal(out.getvalue(), LimitError, max_bytes=10**6)


def test_a_time_zone_may_be_an_offset(read):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"at": pyarrow.array([86_400], pyarrow.timestamp("s", "+05:30"))}), out)
    table = read(out.getvalue(), keep=["at"])
    assert as_days(table.column("at"), None).numbers.tolist() == [1]
    assert table.cells("at") == ["1970-01-02 00:00:00+00:00"]


def test_only_the_needed_parquet_columns_count(read):
    content = saved({"a": [1] * 1000, "b": [2] * 1000}, "parquet")
    assert read(content, columns=["a"], max_bytes=10_000).names == ["a", "b"]


@pytest.mark.parametrize(
    "content",
    [
        '[{"a": 1, "b": "é"},\n{"a": 2}]',
        '{"a": [1, 2], "b": ["é", null]}',
        '{"columns": ["a", "b"], "data": [[1, "é"], [2, null]]}',
        '{"schema": {"fields": []}, "data": [{"a": 1, "b": "é"}, {"a": 2}]}',
        '[[1, "é"],\n[2, null]]',
        '{"a": 1, "b": "é"}\r\n\r\n{"a": 2}\r\n',
        '{"a": 1, "b": "é"}\n{"a": 2}'.encode("utf-16"),
        '[1, "é"]\n[2, null]\n'.encode("utf-8-sig"),
        gzip.compress('{"a": 1, "b": "é"}\n{"a": 2}'.encode()),
    ],
)
def test_json(cells, content):
    assert cells(content, features=["a", "b"]) == {"a": [1, 2], "b": ["é", None]}


def test_json_refusals(refusal):
    assert "Line 3" in refusal('{"a": 1}\n{"a": 2}\n{"a": \n')
    assert "not valid JSON" in refusal('[{"a": 1},]')
    assert "MAX_ROWS" in refusal('[{"a": 1}, {"a": 2}]', LimitError, max_rows=1)


def test_a_date_that_was_trained_as_a_category_still_finds_its_level(read, workbook):
    """Models of format 1 hold dates so."""
    feature = Feature(name="on", levels=["2024-01-02", "2024-01-02 03:04:05"])
    moments = [dt.datetime(2024, 1, 2, 3, 4, 5), dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 3)]
    for content in (saved({"on": moments}, "parquet"), workbook(data=[["on"], *([moment] for moment in moments)])):
        assert feature.codes(read(content, categories=["on"]).column("on")).tolist() == [1, 0, UNKNOWN]
