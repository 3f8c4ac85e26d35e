"""Peers' servers, and load from wrk. A server under load has the first core and wrk the second."""

import contextlib
import json
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx

from tests.servers import answers, clean_environment, wait_until

PEERS = Path(__file__).with_name("peers")
ONE_CORE = ("taskset", "-c", "0")
OURS = (sys.executable, "-m", "service")
KEY = "benchmark"  # Sent to every server; the peers do not look at it.
_UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1}


@contextlib.contextmanager
def peer(command, port, health="/health", env=None):
    """A client for a peer's server, with its `process` and the time at which it `started`."""
    started, quiet = time.perf_counter(), subprocess.DEVNULL
    environment = clean_environment() | {"OTEL_SDK_DISABLED": "true", "DO_NOT_TRACK": "1"} | (env or {})
    process = subprocess.Popen(list(map(str, command)), env=environment, stdout=quiet, stderr=quiet)
    try:
        url = f"http://127.0.0.1:{port}"
        wait_until(lambda: process.poll() is not None or answers(url + health), 60)
        assert process.poll() is None, f"{command} did not start"
        with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
            client.process, client.started = process, started
            yield client
    finally:
        process.terminate()
        process.wait(60)


def wrk_command(folder, url, body, connections, seconds):
    script = Path(folder) / "request.lua"
    headers = 'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n'
    headers += f'wrk.headers["Authorization"] = "Bearer {KEY}"\n'
    script.write_text(f"{headers}wrk.body = [==[{json.dumps(body)}]==]\n")
    return ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency", "--timeout", "10s", "-s", script, str(url)]


def read_wrk(report):
    """Requests a second, and the median, 99th percentile and longest latency."""
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    patterns = {"p50": r"50%\s+", "p99": r"99%\s+", "max": r"Latency\s+\S+\s+\S+\s+"}
    found = {name: re.search(start + r"([\d.]+)([a-z]+)", report) for name, start in patterns.items()}
    latencies = {name: float(match[1]) * _UNITS[match[2]] for name, match in found.items()}
    return latencies | {"rate": float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1])}


def load(folder, url, body, connections, seconds=2):
    command = ["taskset", "-c", "1", *wrk_command(folder, url, body, connections, seconds)]
    return read_wrk(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
