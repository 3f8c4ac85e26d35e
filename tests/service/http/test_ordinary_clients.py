"""The README's flow from other clients at their defaults. Each prints its three answers."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

CLIENTS = Path(__file__).with_name("clients")
LOANS = Path(__file__).parents[3] / "examples" / "loans.csv"


def run(*command, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    done = subprocess.run(command, cwd=cwd, env=environment | variables, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def assert_flow(printed):
    model, scores, metrics = map(json.loads, printed.splitlines())
    estimates = {row["term"]: row["estimate"] for row in model["summary"]["coefficients"]}
    log_odds = estimates["(Intercept)"] + 1900 * estimates["balance"] + 30_000 * estimates["income"]
    assert scores["probabilities"][0][1] == pytest.approx(1 / (1 + math.exp(-log_odds)))
    assert model["rows"] == 400 and metrics["recall"] >= 0.9


@pytest.mark.parametrize(
    ("program", "script"),
    [
        pytest.param(sys.executable, "flow_urllib.py", id="urllib"),
        pytest.param("java", "Flow.java", marks=pytest.mark.outside),
        pytest.param("node", "flow.mjs", marks=pytest.mark.outside),
        pytest.param("sh", "flow.sh", marks=pytest.mark.outside),
    ],
)
def test_the_flow(server, program, script):
    assert_flow(run(program, CLIENTS / script, server.url, LOANS))


@pytest.mark.outside
def test_the_schema_is_valid_and_a_generated_client_works(server, tmp_path):
    """The generator pins older libraries than the tests', so OPENAPI_TOOLS names the `bin` of its own environment."""
    tools = Path(os.environ.get("OPENAPI_TOOLS", Path(sys.executable).parent)).absolute()
    schema = tmp_path / "openapi.json"
    schema.write_bytes(server.client.get("/openapi.json").content)
    run(tools / "openapi-spec-validator", schema)
    options = ["--path", schema, "--output-path", tmp_path / "generated", "--meta", "none", "--fail-on-warning"]
    run(tools / "openapi-python-client", "generate", *options, PATH=f"{tools}{os.pathsep}{os.environ['PATH']}")
    assert_flow(run(tools / "python", CLIENTS / "flow_generated.py", server.url, LOANS, PYTHONPATH=str(tmp_path)))
