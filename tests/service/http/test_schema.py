import subprocess
import sys

import pytest

from service.example import loans
from tests.servers import train
from tests.service.helpers import start_job

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.outside
def test_schemathesis_finds_no_500_and_no_answer_that_departs_from_the_schema(start_server, tmp_path):
    server = start_server()
    job = start_job(server.client, "tiny").removeprefix("/jobs/")
    (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.id" = "{job}"\n')
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--checks", CHECKS]
    command += ["--seed", "1", "--max-examples", "25", "--phases", "examples,coverage,fuzzing", "--no-color"]
    command += ["--generation-database", "none", "--request-timeout", "120", "--suppress-health-check", "all"]
    for methods in ("--exclude-method", "--include-method"):  # Deletes come last, so that the rest meet a model.
        train(server.client, "docs-example", loans(), target="default", promote=True)
        run = subprocess.run([*command, methods, "DELETE"], cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert run.returncode == 0, run.stdout + run.stderr
