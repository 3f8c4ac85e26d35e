"""What the production tests share."""

import contextlib
import json
import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.servers import TINY, Server, post, wait_until
from tests.service.faults import VARIABLE, Faults

BACKGROUND = {"prefer": "respond-async"}


@contextlib.contextmanager
def faulty_server(folder, *arguments, **settings):
    faults = Faults(folder / "faults")
    command = (sys.executable, str(Path(__file__).with_name("launcher.py")), *arguments)
    env = {VARIABLE: str(faults.folder), "OPENBLAS_NUM_THREADS": "1"}
    with Server(folder, command=command, env=env, **settings) as server:
        server.faults = faults
        try:
            yield server
        finally:
            faults.release_fits()


def fit_request(name, **fields):
    return {"name": name, "data": TINY, "target": "y", **fields}


def equation(intercept=0.0):
    return {"algorithm": "logistic", "classes": ["no", "yes"], "coefficients": {"(Intercept)": intercept, "x": 1}}


def add_equation(client, name, intercept=0.0, **fields):
    return post(client, "/models", 201, name=name, model=equation(intercept), **fields)


def start_job(client, name, headers=None, **fields):
    """The place of a new background fit."""
    response = client.post("/train", json=fit_request(name, **fields), headers=BACKGROUND | (headers or {}))
    assert response.status_code == 202, response.text
    return response.headers["location"]


def job_once(client, place, condition):
    return wait_until(lambda: condition(job := client.get(place).json()) and job, 90)


def ended(client, place):
    return job_once(client, place, lambda job: job["state"] not in ("queued", "running"))


def held(server, count=1):
    """The processes of the held fits, once there are so many."""
    wait_until(lambda: len(server.faults.held()) >= count, 90)
    return [psutil.Process(pid) for pid in server.faults.held()]


def assert_scores_tiny(client, ref):
    answer = post(client, "/proba", model=ref, data={"x": [0, 1]})
    assert [row[1] for row in answer["probabilities"]] == pytest.approx([0.25, 0.75])


def refusal(response):
    assert response.headers["content-type"] == "application/problem+json", response.text
    return response.status_code, response.json()["code"]


def together(function, items):
    items = list(items)
    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(function, items))


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def events(server, name):
    lines = (json.loads(line) for line in server.log.read_text().splitlines() if line.startswith("{"))
    return [line for line in lines if line["event"] == name]


def figures(client):
    """Prometheus' samples, by name and labels as they are written."""
    samples = re.findall(r"(?m)^([^#].*) (\S+)$", client.get("/metrics").text)
    return {series: float(value) for series, value in samples}


@contextlib.contextmanager
def raw_request(server, path, headers, body=b""):
    """A POST whose body may be unfinished; leaving the block disconnects."""
    lines = [f"POST {path} HTTP/1.1", "host: 127.0.0.1", *(f"{name}: {value}" for name, value in headers.items())]
    with socket.create_connection(("127.0.0.1", server.settings["port"]), timeout=90) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        yield connection


def patched_command(folder, *lines):
    """A command for `Server` that runs these lines first, also in each worker."""
    script = folder / "patched.py"
    script.write_text("\n".join([*lines, "from service import cli", "if __name__ == '__main__': cli.main()"]))
    return sys.executable, str(script)
