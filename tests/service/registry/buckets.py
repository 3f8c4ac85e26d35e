"""S3 servers on loopback, and a link to one that can be cut.

The server is moto's. With SEAWEEDFS set to the path of a `weed` program, it is SeaweedFS.
"""

import contextlib
import http.client
import http.server
import json
import logging
import os
import select
import socket
import socketserver
import subprocess
import threading
import time
import uuid

from tests.servers import answers, free_port, wait_until

KEY, SECRET, BUCKET = "test-key-id", "test-secret-value", "oddsmith"


def variables(port):
    """Static keys and a region, so that no client looks for them elsewhere."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "NO_PROXY": "127.0.0.1",
    }


def point_at(port, monkeypatch):
    """Have this process, and those that it starts, use this server and no other."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in variables(port).items():
        monkeypatch.setenv(name, value)


def new_place():
    return f"s3://{BUCKET}/{uuid.uuid4().hex}/nested"


@contextlib.contextmanager
def s3_server(folder):
    """The port of a server that has BUCKET."""
    with seaweedfs(os.environ["SEAWEEDFS"], folder) if os.environ.get("SEAWEEDFS") else moto() as port:
        yield port


@contextlib.contextmanager
def moto(conditional=True):
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    app, lock = create_backend_app("s3"), threading.Lock()

    def one_at_a_time(environ, start_response):
        """moto tests a condition and then writes, without a lock."""
        if not conditional:
            environ.pop("HTTP_IF_NONE_MATCH", None)
        with lock:
            return app(environ, start_response)

    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
    with _serving(make_server("127.0.0.1", 0, one_at_a_time, threaded=True)) as port:
        _make_bucket(port)
        yield port


@contextlib.contextmanager
def seaweedfs(program, folder):
    identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = {
        f"{part}.{port}": free_port() for part in ("master", "volume", "filer", "s3") for port in ("port", "port.grpc")
    }
    options |= {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false", "s3.port.iceberg": 0}
    options |= {"dir": folder, "s3": "true", "s3.config": folder / "s3.json", "master.volumeSizeLimitMB": 64}
    options |= {"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock"}
    command = [program, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("wb") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process:
        try:
            wait_until(lambda: answers(f"http://127.0.0.1:{options['s3.port']}/status"), 60, 0.2)
            client = _make_bucket(options["s3.port"])
            for number in range(20):  # A new server stalls some early write for 15 s, while it makes its volumes.
                client.put_object(Bucket=BUCKET, Key=f"warm/{number}/file", Body=b"x" * 10_000)
            yield options["s3.port"]
        finally:
            process.kill()


def _make_bucket(port):
    import boto3
    from botocore.config import Config

    keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET, "region_name": "us-east-1"}
    config = Config(proxies={}, defaults_mode="legacy")
    client = boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}", config=config, **keys)
    client.create_bucket(Bucket=BUCKET)
    return client


@contextlib.contextmanager
def _serving(server):
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server.server_address[1]
    finally:
        server.shutdown()
        server.server_close()


class Link(socketserver.ThreadingTCPServer):
    """Passes bytes to a server while `state` is "up", swallows them when "silent", and hangs up when "broken"."""

    daemon_threads, request_queue_size = True, 128

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.target, self.port, self.state, self.swallowed = port, self.server_address[1], "up", 0

    def finish_request(self, near, address):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as far:
            while True:
                side = select.select([near, far], [], [])[0][0]
                data = side.recv(65_536)
                if not data or self.state == "broken":
                    return
                if self.state == "up":
                    (far if side is near else near).sendall(data)
                else:
                    self.swallowed += 1


@contextlib.contextmanager
def link_to(port):
    link = Link(port)
    with _serving(link):
        yield link


class Proxy(http.server.ThreadingHTTPServer):
    """Passes requests to a server and lists them in `seen`, but for those that a test has asked to fail."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target, self.port, self.seen, self.faults = port, self.server_address[1], [], []

    def fail(self, method, part, status, *, landed=False, seconds=0, times=1):
        """Answer so to the next requests with `part` in their path; if `landed`, after passing them on."""
        self.faults += [(method, part, status, landed, seconds)] * times

    def fault_for(self, method, path):
        self.seen.append((method, path))
        for fault in self.faults:
            if fault[0] == method and fault[1] in path:
                self.faults.remove(fault)
                return fault[2:]
        return None, True, 0


class _Relay(http.server.BaseHTTPRequestHandler):
    def relay(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        status, landed, seconds = self.server.fault_for(self.command, self.path)
        if landed:
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.target)) as far:
                far.request(self.command, self.path, sent, dict(self.headers))
                answer = far.getresponse()
                headers, body = answer.getheaders(), answer.read()
        if status:
            headers, body = [("content-length", "0")], b""
        time.sleep(seconds)
        self.send_response_only(status or answer.status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@contextlib.contextmanager
def proxy_to(port):
    proxy = Proxy(port)
    with _serving(proxy):
        yield proxy
