import asyncio
import re
from pathlib import Path

from pydantic import TypeAdapter

from service.monitoring.telemetry import Telemetry
from service.settings import Settings

PAGE = (Path(__file__).parents[3] / "docs" / "operations.md").read_text()


def test_the_table_has_every_setting_with_its_default():
    table = dict(re.findall(r"(?m)^\| `ODDSMITH_(\w+)` \| (.*?) \|", PAGE))
    assert sorted(table) == sorted(name.upper() for name in Settings.model_fields)
    for name, field in Settings.model_fields.items():
        shown = table[name.upper()]
        if field.default in (None, [], ""):
            assert shown == "none", name
        elif field.default_factory is None:
            assert TypeAdapter(field.annotation).validate_python(shown.strip("`")) == field.default, name


def test_the_table_has_every_prometheus_figure():
    exposed = set(re.findall(r"# TYPE (\w+) (?:counter|histogram|gauge)", asyncio.run(Telemetry().render()).decode()))
    assert set(re.findall(r"(?m)^\| `(oddsmith_\w+)`", PAGE)) == exposed
