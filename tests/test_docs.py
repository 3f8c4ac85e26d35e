"""The commands in the README and the walk-through, run as they are written."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from service.example import loans_csv

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run(script, server, folder):
    script = script.replace("localhost:8000", server.url).replace("curl ", "curl --fail-with-body --noproxy '*' ")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_readme_flow(start_server):
    server = start_server()
    commands = "".join(blocks("README.md", "bash")).splitlines()
    summary, proba, explained, table, metrics, best = (run(line, server, ROOT) for line in commands)
    assert summary == blocks("README.md", "text")[0]
    assert next(iter(json.loads(explained)["explanations"][0]["contributions"])) == "balance"
    assert best.startswith("loans@2 (live)")
    assert json.loads(proba)["probabilities"][0][1] > 0.75  # The table's own equation gives 0.91.
    assert table.splitlines()[0] == "balance,prediction" and len(table.splitlines()) == 401
    assert json.loads(metrics)["recall"] >= 0.9


def test_the_walk_through_prints_what_it_shows(start_server, tmp_path):
    script, shown = ("".join(blocks("docs/walkthrough.md", language)) for language in ("bash", "text"))
    assert run(script, start_server(), tmp_path) == shown


def test_the_example_table_is_the_scripts():
    assert (ROOT / "examples" / "loans.csv").read_text() == loans_csv()


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
