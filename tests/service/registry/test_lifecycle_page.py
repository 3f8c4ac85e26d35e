import pytest

from tests.test_docs import blocks, run


@pytest.mark.outside
def test_a_models_life_prints_what_it_shows(start_server, tmp_path):
    script, shown = ("".join(blocks("docs/lifecycle.md", language)) for language in ("bash", "text"))
    assert run(script, start_server(), tmp_path) == shown
