"""How the S3 store fails."""

import subprocess
import sys

import pytest

from service.errors import UnavailableError
from service.registry.store import open_store
from tests.servers import clean_environment, free_port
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


def test_an_outage_is_never_taken_for_an_absent_key(link, s3_place):
    store = open_store(s3_place)
    store.create("a/b", b"1")
    link.state = "broken"
    for call in (store.read, store.exists, store.files, lambda key: store.create(key, b"2")):
        with pytest.raises(UnavailableError) as caught:
            call("a/b")
        assert not any(secret in str(caught.value) for secret in (buckets.KEY, buckets.SECRET, "127.0.0.1"))
    link.state = "up"
    assert store.read("a/b") == b"1"
