"""Real oddsmith processes on loopback, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

# Eight rows whose right answer is arithmetic: P(yes) is 1/4 at x = 0 and 3/4 at x = 1.
TINY = {"x": [0, 0, 0, 0, 1, 1, 1, 1], "y": ["no", "no", "no", "yes", "no", "yes", "yes", "yes"]}

# Tests of other tools run in environments of their own, and name the product's.
COMMAND = (os.environ.get("SERVER_PYTHON", sys.executable), "-m", "service")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30, pause=0.02):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(pause)
    return value


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("ODDSMITH_")}


class Server:
    """`oddsmith serve` with its registry, scratch files and log under `folder`. Keywords are settings."""

    def __init__(self, folder, *, command=COMMAND, env=None, **settings):
        self.folder = Path(folder)
        self.scratch, self.log = self.folder / "scratch", self.folder / "server.log"
        self.scratch.mkdir(parents=True, exist_ok=True)
        self.settings = {"registry": self.folder / "registry", "port": free_port(), **settings}
        self.url = f"http://127.0.0.1:{self.settings['port']}"
        self._command, self._env = command, env or {}

    def start(self):
        env = clean_environment() | {f"ODDSMITH_{name.upper()}": str(v) for name, v in self.settings.items()}
        env |= {"TMPDIR": str(self.scratch), **self._env}
        with self.log.open("ab") as log:
            self.process = subprocess.Popen([*self._command, "serve"], env=env, stdout=log, stderr=log)
        wait_until(lambda: self.process.poll() is not None or answers(f"{self.url}/health"))
        assert self.process.poll() is None, self.log.read_text()
        key = self.settings.get("api_key")
        headers = {"authorization": f"Bearer {key}"} if key else {}
        self.client = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        return self

    def stop(self):
        self.client.close()
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()


def train(client, name, data=TINY, status=201, **fields):
    """The answer to /train, which must have this status."""
    defaults = {} if {"labels", "target"} & fields.keys() else {"target": "y"}
    table = {} if "source" in fields else {"data": data}
    return post(client, "/train", status, name=name, **table, **defaults, **fields)


def post(client, path, status=200, **fields):
    response = client.post(path, json=fields)
    assert response.status_code == status, response.text
    return response.json()
