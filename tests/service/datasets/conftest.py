import pytest

from tests.service.datasets.tables import mixed, parquet, write

ROWS = 60_000


@pytest.fixture(scope="session")
def frame():
    return mixed(ROWS)


@pytest.fixture(scope="session")
def root(tmp_path_factory, frame):
    """A data root that has `frame` in one row group, and as uneven files."""
    root = tmp_path_factory.mktemp("root")
    files = {
        "one.parquet": parquet(frame, row_group_size=ROWS),
        "many/a.parquet": parquet(frame[:45_000], row_group_size=4_000),
        "many/b.parquet": frame[:0],
        "many/c/d.parquet": frame[45_000:45_001],
        "many/e.snappy.parquet": frame[45_001:].select(reversed(frame.columns)),
    }
    write(root, files)
    return root
