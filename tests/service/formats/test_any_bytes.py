"""Whatever a file holds, the reader gives a table or a reason.

Any exception in a reader becomes the error that calls the file damaged, so these tests look at what caused it.
"""

import gzip
import io
import traceback
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import service
from models.errors import OddsmithError

quick = settings(
    max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
FRAME = pl.DataFrame({"a": [0.5, None, 2.0], "b": ["é", "x,y", None], "y": [True, False, True]})
TOKENS = [*',;\t|"\n\n\r .-0179aé{[', "NA", '"NA"', "true", "1.234", "1,5", "sep=", "y", "\ufeff", "\0"]
HINTS = st.sampled_from([{}, {"target": "y"}, {"keep": ["a"], "categories": ["y"]}, {"header": False}, {"header": 2}])


@pytest.fixture(params=["csv", "gzip", "utf-16", "xlsx", "parquet", "ipc", "ipc_stream", "json", "ndjson"])
def sample(request, workbook):
    if request.param == "xlsx":
        return workbook(data=[FRAME.columns, *FRAME.rows()])
    if request.param == "gzip":
        return gzip.compress(FRAME.write_csv().encode(), mtime=0)
    if request.param == "utf-16":
        return FRAME.write_csv().encode("utf-16")
    out = io.BytesIO()
    getattr(FRAME, f"write_{request.param}")(out)
    return out.getvalue()


def is_our_slip(error):
    """Whether the cause is an exception that our own code ran into, not one that a library or we meant to raise."""
    if error.__cause__ is None:
        return False
    last = traceback.extract_tb(error.__cause__.__traceback__)[-1]
    is_ours = Path(last.filename).is_relative_to(Path(service.__file__).parents[1]) and ".venv" not in last.filename
    return is_ours and isinstance(
        error.__cause__, LookupError | TypeError | AttributeError | ArithmeticError | NameError
    )


def test_a_slip_in_a_reader_would_be_noticed(cells, monkeypatch):
    monkeypatch.setattr("service.formats.files.grid.column_names", lambda header, expected: None)
    with pytest.raises(OddsmithError, match="damaged") as caught:
        cells("a,b\n1,2\n")
    assert is_our_slip(caught.value)


@quick
@given(content=st.binary(max_size=200), hints=HINTS)
def test_arbitrary_bytes(cells, content, hints):
    try:
        cells(content, **hints)
    except OddsmithError as error:
        assert not is_our_slip(error)


@settings(quick, max_examples=300)
@given(content=st.lists(st.sampled_from(TOKENS), max_size=30).map("".join), hints=HINTS)
def test_arbitrary_text_is_read_or_refused_for_a_reason(cells, content, hints):
    try:
        cells(content, **hints)
    except OddsmithError as error:
        assert error.__cause__ is None


def test_a_whole_file_is_read(cells, sample):
    assert cells(sample)["b"] == ["é", "x,y", None]


@settings(quick, max_examples=25)
@given(changes=st.lists(st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=2)), max_size=3), hints=HINTS)
def test_a_damaged_file_is_refused_by_the_library_that_reads_it(cells, sample, changes, hints):
    content = bytearray(sample)
    for share, replacement in changes:
        at = int(share * len(content))
        content[at : at + len(replacement)] = replacement
    try:
        cells(bytes(content), **hints)
    except OddsmithError as error:
        assert not is_our_slip(error)
