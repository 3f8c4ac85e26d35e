import pytest

from service.registry.store import open_store
from tests.service.registry import buckets


@pytest.fixture(scope="session")
def s3_port(tmp_path_factory):
    with buckets.s3_server(tmp_path_factory.mktemp("s3")) as port:
        yield port


@pytest.fixture
def s3_place(s3_port, monkeypatch):
    buckets.point_at(s3_port, monkeypatch)
    return buckets.new_place()


@pytest.fixture
def link(s3_port, s3_place, monkeypatch):
    """Stands between the S3 server and every client that is made from now on."""
    with buckets.link_to(s3_port) as link:
        buckets.point_at(link.port, monkeypatch)
        yield link


@pytest.fixture
def proxy(s3_port, s3_place, monkeypatch):
    """As `link`, but it understands requests."""
    with buckets.proxy_to(s3_port) as proxy:
        buckets.point_at(proxy.port, monkeypatch)
        yield proxy


@pytest.fixture(params=["disk", "s3"])
def place(request, tmp_path):
    return str(tmp_path / "registry") if request.param == "disk" else request.getfixturevalue("s3_place")


@pytest.fixture
def store(place):
    store = open_store(place)
    store.check()
    return store
