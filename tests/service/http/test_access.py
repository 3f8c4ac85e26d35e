import re
import stat
import subprocess
import sys

import httpx
import pytest

from service.http.access import ensure_key
from service.registry.disk import DiskStore
from service.settings import Settings
from tests.servers import Server, clean_environment, post, train, wait_until
from tests.service.helpers import events, fit_request, refusal

ADMIN, SCORER = "admin-3f9a1c77", "scorer-8b2e40d1"
LISTED, FOREIGN = "https://app.example", "https://other.example"
ROW = {"data": {"x": 1}}
TENSOR = {"inputs": [{"name": "x", "shape": [1], "datatype": "FP64", "data": [1]}]}
PREFLIGHT = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    settings = {"api_key": ADMIN, "scoring_key": SCORER, "allowed_origins": f"{LISTED}/", "log_level": "debug"}
    with Server(tmp_path_factory.mktemp("keyed"), **settings) as server:
        train(server.client, "tiny")
        train(server.client, "near", algorithm="knn")
        with httpx.Client(base_url=server.url, trust_env=False, timeout=120) as server.stranger:
            yield server


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def every_route(server):
    for path, methods in server.client.get("/openapi.json").json()["paths"].items():
        yield from ((method.upper(), re.sub(r"{\w+}", "tiny", path.replace("{version}", "1"))) for method in methods)


def oddsmith(*arguments, **env):
    command = [sys.executable, "-m", "service", *arguments]
    return subprocess.run(command, env=clean_environment() | env, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("headers", [{}, bearer("wrong"), bearer(ADMIN[:-1]), {"authorization": f"Basic {ADMIN}"}])
def test_only_health_docs_and_static_pages_need_no_key(keyed, headers):
    answers = {route: keyed.stranger.request(*route, headers=headers) for route in every_route(keyed)}
    open_paths = {path for (_, path), answer in answers.items() if answer.status_code != 401}
    assert open_paths - {"/"} == {"/health", "/v2/health/live", "/v2/health/ready"}
    assert answers["GET", "/models"].headers["www-authenticate"] == "Bearer"
    for path in ("/", "/docs", "/openapi.json", "/docs/assets/swagger-ui.css"):
        assert keyed.stranger.get(path, headers=headers).status_code == 200


def test_the_scoring_key_may_only_score(keyed):
    for method, path in every_route(keyed):
        allowed = path in ("/", "/health", "/predict", "/proba", "/explain") or path.startswith("/v2")
        status = keyed.stranger.request(method, path, headers=bearer(SCORER)).status_code
        assert status != 401 and (status != 403) == allowed, (method, path)
    for path in ("/predict", "/proba", "/explain"):
        assert keyed.stranger.post(path, json={"model": "tiny", **ROW}, headers=bearer(SCORER)).status_code == 200
    assert keyed.stranger.post("/v2/models/tiny/infer", json=TENSOR, headers=bearer(SCORER)).status_code == 200


@pytest.mark.parametrize("accept", ["application/json", "text/csv"])
def test_the_scoring_key_never_sees_training_rows(keyed, accept):
    headers = bearer(SCORER) | {"accept": accept}
    as_json = {"json": {"model": "near", **ROW}}
    as_file = {"data": {"model": "near"}, "files": {"data": b"x\n1\n"}}
    for body in (as_json, as_file):
        assert refusal(keyed.stranger.post("/explain", headers=headers, **body)) == (403, "scoring_key_only")
        assert keyed.stranger.post("/predict", headers=headers, **body).status_code == 200
    assert post(keyed.client, "/explain", model="near", **ROW)["explanations"][0]["neighbors"]


def test_the_docs_offer_to_authorize(keyed):
    schema = keyed.client.get("/openapi.json").json()
    assert schema["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
    assert {"key": []} in schema["paths"]["/train"]["post"]["security"]


def test_keys_and_data_never_reach_the_log(keyed):
    secret, client = "Xanthippe", keyed.client
    table = {f"{secret}_column": [f"{secret}_a", f"{secret}_b"] * 5, "y": [f"{secret}_0"] * 5 + [f"{secret}_1"] * 5}
    train(client, "private", table)
    before = len(events(keyed, "request"))
    answers = [
        client.post("/predict", json={"model": "private", "data": {f"{secret}_column": secret}}),
        client.post("/predict", json={"model": secret, "data": table}),
        client.post("/predict", content=f'{{"{secret}'),
        client.post("/train", json=fit_request("private", target=secret), headers={"idempotency-key": secret}),
        client.post("/train", content=secret, headers={"content-type": "multipart/form-data; boundary=b"}),
        client.post("/train", data={"name": "private", "target": "y"}, files={"data": f"PAR1\0{secret}PAR1".encode()}),
        client.get(f"/{secret}?key={ADMIN}", headers={"user-agent": secret}),
        client.get(f"/models/{secret}", headers=bearer(secret)),
        client.get("/models", headers={"origin": f"https://{secret}.example"}),
        client.get("/models", headers=bearer(SCORER)),
    ]
    assert all(400 <= answer.status_code < 500 for answer in answers)
    wait_until(lambda: len(events(keyed, "request")) >= before + len(answers))
    log = keyed.log.read_text()
    assert all(line.startswith("{") for line in log.splitlines())
    assert not [word for word in (secret, ADMIN, SCORER) if word.lower() in log.lower()]


def test_other_libraries_messages_are_logged_without_their_text():
    script = (
        "import logging, warnings; from service.monitoring import logs; logs.configure('info');"
        " warnings.warn('cell Xanthippe'); logging.getLogger('reader').error('cell %s', 'Xanthippe')"
    )
    log = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr
    assert log.count("library_message") == 2 and "Xanthippe" not in log


@pytest.mark.parametrize("origin", [FOREIGN, "null", "http://127.0.0.1:1"])
def test_a_foreign_origin_is_refused_with_or_without_a_key(client, keyed, name, origin):
    for each in (client, keyed.client):
        sent = each.post("/train", json=fit_request(name), headers={"origin": origin})
        preflight = each.options("/train", headers={"origin": origin, **PREFLIGHT})
        for answer in (sent, preflight):
            assert refusal(answer) == (403, "foreign_origin")
            assert "access-control-allow-origin" not in answer.headers
        assert each.get(f"/models/{name}").status_code == 404


def test_the_servers_own_pages_may_call_it(server):
    assert server.client.get("/models", headers={"origin": server.url}).status_code == 200


def test_a_listed_origin_gets_cors_and_still_needs_the_key(keyed):
    preflight = keyed.stranger.options("/predict", headers={"origin": LISTED, **PREFLIGHT})
    assert preflight.is_success and "authorization" in preflight.headers["access-control-allow-headers"]
    for sender, status in ((keyed.client, 200), (keyed.stranger, 401)):
        answer = sender.post("/predict", json={"model": "tiny", **ROW}, headers={"origin": LISTED})
        assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (status, LISTED)


@pytest.mark.parametrize("host", ["other.example", "127.0.0.1.other.example", "localhost.other.example:80", "["])
def test_a_foreign_host_is_refused_only_while_there_is_no_key(client, keyed, host):
    assert client.get("/models", headers={"host": "localhost:8000"}).status_code == 200
    headers = {"host": host, "origin": f"http://{host}"}
    assert refusal(client.get("/models", headers=headers)) == (403, "foreign_host")
    assert keyed.client.get("/models", headers=headers).status_code == 200


def test_a_listed_host_is_answered(start_server):
    client = start_server(allowed_hosts="Models.Example, second.example").client
    assert client.get("/models", headers={"host": "models.example:8000"}).status_code == 200
    assert client.get("/models", headers={"host": "third.example"}).status_code == 403


def test_a_server_off_loopback_makes_its_key_once_and_keeps_it_private(tmp_path):
    settings, store = Settings(host="0.0.0.0"), DiskStore(str(tmp_path))
    key, is_new = ensure_key(settings, store)
    assert is_new and len(key) >= 32
    assert ensure_key(settings, store) == (key, False)
    assert stat.S_IMODE((tmp_path / "api-key").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "settings", [{}, {"host": "::1"}, {"host": "0.0.0.0", "allow_open": True}, {"host": "0.0.0.0", "api_key": "k"}]
)
def test_no_key_is_made_where_none_is_needed(tmp_path, settings):
    assert ensure_key(Settings(**settings), DiskStore(str(tmp_path))) == (None, False)


def test_a_scoring_key_alone_does_not_leave_the_rest_open(start_server):
    first = start_server(scoring_key=SCORER)
    first.stop()
    key = oddsmith("key", "--registry", str(first.settings["registry"])).stdout.strip()
    second = start_server(scoring_key=SCORER)
    statuses = [second.client.get("/models", headers=h).status_code for h in ({}, bearer(SCORER), bearer(key))]
    assert statuses == [401, 403, 200]
    assert second.log.read_text().count(key) == 1  # Shown at the first start alone.


@pytest.mark.parametrize("keys", [{"API_KEY": " "}, {"API_KEY": ADMIN, "SCORING_KEY": f"{ADMIN}\n"}])
def test_a_blank_or_shared_key_is_refused_at_start(tmp_path, keys):
    run = oddsmith("key", "--registry", str(tmp_path), **{f"ODDSMITH_{name}": key for name, key in keys.items()})
    assert run.returncode == 1 and run.stderr.startswith(f"ODDSMITH_{list(keys)[-1]}") and ADMIN not in run.stderr
