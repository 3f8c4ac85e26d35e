"""Whatever a file holds, the reader gives a table or one of our errors."""

import contextlib
import gzip
import io

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from models.errors import OddsmithError

quick = settings(
    max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
FRAME = pl.DataFrame({"a": [0.5, None, 2.0], "b": ["é", "x,y", None], "y": [True, False, True]})
TOKENS = [*',;\t|"\n\n\r .-0179aé{[', "NA", '"NA"', "true", "1.234", "1,5", "sep=", "y", "\ufeff", "\0"]
HINTS = st.sampled_from([{}, {"target": "y"}, {"keep": ["a"], "numbers": ["a"], "categories": ["y"]}])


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


@quick
@given(content=st.binary(max_size=200))
def test_arbitrary_bytes(cells, content):
    with contextlib.suppress(OddsmithError):
        cells(content)


@settings(quick, max_examples=300)
@given(tokens=st.lists(st.sampled_from(TOKENS), max_size=30), hints=HINTS)
def test_arbitrary_text_is_read_or_refused_for_a_reason(cells, tokens, hints):
    try:
        cells("".join(tokens), **hints)
    except OddsmithError as error:
        assert error.__cause__ is None


@settings(quick, max_examples=40)
@given(changes=st.lists(st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=2)), max_size=3), hints=HINTS)
def test_damaged_files(cells, sample, changes, hints):
    content = bytearray(sample)
    for share, replacement in changes:
        at = int(share * len(content))
        content[at : at + len(replacement)] = replacement
    with contextlib.suppress(OddsmithError):
        cells(bytes(content), **hints)
