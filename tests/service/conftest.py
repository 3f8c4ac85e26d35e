import contextlib

import pytest

from tests.service.helpers import faulty_server


@pytest.fixture
def start_faulty(tmp_path):
    """As `start_server`, with `faults` on the server to steer it by."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(faulty_server(tmp_path, *arguments, **options))
