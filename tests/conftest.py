import contextlib
import os
import uuid

import pytest
from hypothesis import settings

from tests.servers import Server

# As the service does, and before numpy loads: on a busy machine, BLAS's own threads make small fits crawl.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with default settings, shared by the tests that do not disturb it."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture
def name():
    return f"m-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def start_server(tmp_path):
    """Starts a server of the test's own, with settings as keywords, and stops it afterwards."""
    with contextlib.ExitStack() as stack:
        yield lambda folder=tmp_path, **options: stack.enter_context(Server(folder, **options))
