"""How the S3 store fails."""

import subprocess
import sys

import pytest

from service.errors import UnavailableError
from service.registry import s3
from service.registry.store import open_store
from tests.servers import clean_environment, free_port, train
from tests.service.helpers import assert_scores_tiny, ended, start_job
from tests.service.registry import buckets


def refusal(place, prelude=""):
    """What a server that will not start says."""
    program = f"{prelude}from service.cli import main; main()"
    command = [sys.executable, "-c", program, "serve", "--registry", place, "--port", str(free_port())]
    done = subprocess.run(command, env=clean_environment(), capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_a_server_that_ignores_conditions_is_refused(monkeypatch):
    with buckets.moto(conditional=False) as port:
        buckets.point_at(port, monkeypatch)
        assert "ignores conditional writes" in refusal(buckets.new_place())


def test_the_missing_extra_is_named(s3_place):
    assert "oddsmith[s3]" in refusal(s3_place, "import sys; sys.modules['obstore'] = None; ")


@pytest.mark.parametrize("place", ["s3://", "s3:///prefix", "s3://oddsmith/a/../b"])
def test_a_malformed_place_is_refused(s3_place, place):
    with pytest.raises(UnavailableError, match="s3://bucket/prefix"):
        open_store(place).check()


def test_an_outage_is_never_taken_for_an_absent_key(link, s3_place, monkeypatch):
    monkeypatch.setattr(s3, "WRITE_SECONDS", 0)
    store = open_store(s3_place)
    store.create("a/b", b"1")
    link.state = "broken"
    for call in (store.read, store.exists, store.files, lambda key: store.create(key, b"2")):
        with pytest.raises(UnavailableError) as caught:
            call("a/b")
        assert not any(secret in str(caught.value) for secret in (buckets.KEY, buckets.SECRET, "127.0.0.1"))
    link.state = "up"
    assert store.read("a/b") == b"1"


FAULTS = {
    "a conflict that means try again": {"status": 409},
    "an error": {"status": 500, "times": 5},
    "a write that landed, reported as an error": {"status": 500, "landed": True},
    "a write that landed, reported as a conflict": {"status": 412, "landed": True},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_what_the_key_holds_decides_a_write(proxy, s3_place, fault, monkeypatch):
    monkeypatch.setattr(s3, "_LONGEST_PAUSE_SECONDS", 0)
    store = open_store(s3_place)
    proxy.fail("PUT", "tmp/", **FAULTS[fault])
    store.check()
    for data, is_first in ((b"ours", True), (b"a rival's", False)):
        proxy.fail("PUT", "a/b", **FAULTS[fault])
        assert store.create("a/b", data) is is_first
        assert store.read("a/b") == b"ours"


@pytest.mark.parametrize(("reads_fail", "code"), [(0, "store_unavailable"), (100, "write_unconfirmed")])
def test_a_write_that_keeps_failing_says_whether_it_may_have_landed(proxy, s3_place, monkeypatch, reads_fail, code):
    monkeypatch.setattr(s3, "WRITE_SECONDS", 0)
    proxy.fail("PUT", "a/b", 500, times=100)
    proxy.fail("GET", "a/b", 400, times=reads_fail)
    with pytest.raises(UnavailableError) as caught:
        open_store(s3_place).create("a/b", b"1")
    assert caught.value.code == code


def test_passing_faults_lose_no_fit_and_make_no_second_version(proxy, s3_place, start_server):
    client = start_server(registry=s3_place).client
    slow = {"status": 500, "seconds": s3.RETRY_SECONDS + 0.1}
    for version, faults in enumerate([FAULTS["a conflict that means try again"], slow, slow | {"landed": True}], 1):
        for part in ("/files/", "/log/"):
            proxy.fail("PUT", part, **faults)
        assert train(client, "m")["version"] == version
        assert not proxy.faults
        assert_scores_tiny(client, f"m@{version}")

    proxy.fail("PUT", "/jobs/", 500, landed=True)
    assert ended(client, start_job(client, "m", {"idempotency-key": "k"}))["model"]["version"] == 4
    assert not proxy.faults
