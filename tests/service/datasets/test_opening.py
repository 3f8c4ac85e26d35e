"""Which files a source takes, on a disk and on S3, and which it refuses."""

import datetime
import os
import pickle

import polars as pl
import pytest

from models.errors import OddsmithError
from models.tables.columns import as_cells
from service.datasets.opening import open_source
from service.errors import problem
from service.formats.files.hints import Hints
from service.formats.files.read import read_file
from service.registry.store import open_store
from service.settings import Settings
from tests.service.datasets.tables import parquet, write
from tests.service.registry import buckets

ONE, TWO = pl.DataFrame({"x": [1]}), pl.DataFrame({"x": [2]})


class Root:
    def __init__(self, place):
        self.place = str(place)

    def put(self, files):
        for name, content in files.items():
            open_store(self.place).replace(name, content if isinstance(content, bytes) else parquet(content))

    def open(self, source, memory=10**9):
        return open_source(Settings(data_root=self.place, fit_memory=memory), source)

    def read(self, source, **options):
        """The columns, which must be the same whole as in parts."""
        with self.open(source, **options) as table:
            whole = {name: as_cells(table.column(name)) for name in table.names}
            parts = [pickle.loads(pickle.dumps(part)).columns(table.names) for _, part in table.pieces()]
            assert list(whole.values()) == [
                [cell for piece in pieces for cell in as_cells(piece)] for pieces in zip(*parts, strict=True)
            ]
        return whole

    def refusal(self, source, **options):
        with pytest.raises(OddsmithError) as caught:
            self.read(source, **options)
        body = problem(caught.value)
        assert 400 <= body["status"] < 500
        assert self.place not in body["detail"]
        return f"{body['code']}: {body['detail']}"


@pytest.fixture(scope="module")
def s3_port(tmp_path_factory):
    with buckets.s3_server(tmp_path_factory.mktemp("s3")) as port:
        yield port


@pytest.fixture
def disk(tmp_path):
    write(tmp_path, {"root/in/a.parquet": ONE, "root-secret/b.parquet": TWO})
    return Root(tmp_path / "root")


@pytest.fixture(params=["disk", "s3"])
def place(request, monkeypatch):
    if request.param == "disk":
        return request.getfixturevalue("disk")
    buckets.point_at(request.getfixturevalue("s3_port"), monkeypatch)
    root = Root(buckets.new_place())
    root.put({"in/a.parquet": ONE})
    Root(f"{root.place}-secret").put({"b.parquet": TWO})
    return root


def test_a_file_a_folder_or_the_root(place):
    assert [place.read(source) for source in ("in/a.parquet", "in", "./in/", ".")] == [{"x": [1]}] * 4
    place.put({"[a]*? %41#é.parquet": TWO})
    assert place.read("[a]*? %41#é.parquet") == {"x": [2]}


def test_no_path_leads_out(place):
    for source in ("../root-secret", "in/../..", f"{place.place}-secret", "", "a\0b", "\ud800", "a" * 5_000):
        assert place.refusal(source).startswith("invalid_source")
    for source in ("*", "in/*.parquet", "i", "%2e%2e/root-secret", "..\\root-secret", "in/a.parquet/x", "~"):
        assert place.refusal(source).startswith("source_not_found")


@pytest.mark.parametrize("target", ["root-secret", "root-secret/b.parquet", "absent"])
def test_no_link_leads_out(disk, tmp_path, target):
    (tmp_path / "root/in/link.parquet").symlink_to(tmp_path / target)
    for source in ("in", "in/link.parquet", "in/link.parquet/b.parquet"):
        assert "leads out" in disk.refusal(source)


def test_a_loop_of_links_hides_no_way_out(disk, tmp_path):
    (tmp_path / "root/loop").symlink_to("loop")
    (tmp_path / "root/out").symlink_to("../root-secret")
    (tmp_path / "root/trick").symlink_to("loop/../out/b.parquet")
    disk.refusal("trick"), disk.refusal("loop")


def test_links_within_the_root_count_once(disk, tmp_path):
    (tmp_path / "root/latest").symlink_to("in")
    (tmp_path / "root/in/again").symlink_to(".")
    os.mkfifo(tmp_path / "root/in/pipe.parquet")
    assert disk.read("latest") == disk.read(".") == {"x": [1]}
    disk.refusal("in/pipe.parquet")


def test_a_writers_own_files_are_passed_over(place):
    extras = {"_SUCCESS": b"", ".a.parquet.crc": b"x", "notes.txt": b"x", "_temporary/0/a.parquet": TWO}
    place.put({f"{folder}/{name}": content for name, content in extras.items() for folder in ("in", "empty")})
    place.put({"in/b_000000": TWO})
    assert place.read("in") == {"x": [1, 2]}
    assert place.refusal("empty").startswith("source_not_found")
    place.put({"in/_delta_log/0.json": b"{}"})
    assert "Delta" in place.refusal("in")


def test_hive_folders_are_columns(place):
    place.put({"h/n=1/t=a%2Fb/0.parquet": ONE, "h/n=20/t=__HIVE_DEFAULT_PARTITION__/0.parquet": TWO})
    assert place.read("h") == {"x": [1, 2], "n": [1, 20], "t": ["a/b", None]}


def test_files_may_differ_in_types_but_not_in_columns(place):
    first = pl.DataFrame({"x": [1], "big": [2**53 + 1], "t": [None], "b": [True]})
    second = pl.DataFrame({"b": [1], "t": ["a"], "big": pl.Series([None], dtype=pl.Int64), "x": [0.5]})
    place.put({"d/0.parquet": first, "d/1.parquet": second})
    assert repr(place.read("d")) == repr({"x": [1.0, 0.5], "big": [2**53 + 1, None], "t": [None, "a"], "b": [True, 1]})
    place.put({"d/2.parquet": first.drop("big")})
    assert "'d/2.parquet' has the column(s) 'big'" in place.refusal("d")


def test_a_damaged_file_is_named(place):
    whole = parquet(pl.DataFrame({"x": range(1_000)}))
    for damaged in (b"", b"PAR1", b"x\n1\n", whole[:-20], whole[-60:], whole[:4] + b"\xff" * 200 + whole[204:]):
        place.put({"in/b.parquet": damaged})
        assert place.refusal("in").startswith("unreadable_file: 'in/b.parquet'")


def test_a_file_that_changes_fails_the_work(place):
    with place.open("in"):
        place.put({"in/added.parquet": TWO})
    with pytest.raises(OddsmithError, match="changed while"), place.open("in"):
        place.put({"in/a.parquet": pl.concat([ONE, TWO])})


def test_cells_are_those_of_an_upload(disk, tmp_path):
    frame = pl.DataFrame(
        {
            " f32 ": pl.Series([0.1, None], dtype=pl.Float32),
            "^a.*$": [datetime.datetime(2026, 1, 2), datetime.datetime(2026, 1, 2, 3)],
            "list": [[1], [2, 3]],
            "code": ["007", None],
            "__index_level_0__": [5, 6],
        }
    )
    disk.put({"t.parquet": frame, "d/0.parquet": frame[:1], "d/1.parquet": frame[1:]})
    uploaded = read_file(tmp_path / "root/t.parquet", Hints())
    assert disk.read("t.parquet") == disk.read("d") == {name: uploaded.cells(name) for name in uploaded.names}


def test_a_huge_row_group_is_cut_to_fit(place):
    frame = pl.DataFrame({f"x{n}": range(n, n + 1_000) for n in range(10)})
    place.put({"t.parquet": parquet(frame, row_group_size=1_000)})
    with place.open("t.parquet", memory=200_000) as table:
        assert max(rows.stop - rows.start for rows in table.parts) * 80 <= 200_000 / 8
    assert place.read("t.parquet", memory=200_000) == frame.to_dict(as_series=False)


def test_what_cannot_be_held_is_refused(disk):
    disk.put({"t.parquet": pl.DataFrame({"name": map(str, range(1_000))})})
    assert "1,000 rows" in disk.refusal("t.parquet", memory=30_000)
    assert "'name' has at least 1,000 distinct" in disk.refusal("t.parquet", memory=100_000)
