import re

import pytest

from service.settings import Settings
from tests.servers import post
from tests.service.helpers import equation


def test_a_sub_path_works_whether_or_not_the_proxy_strips_it(start_server):
    client = start_server(root_path="/ml/").client
    for prefix, version in (("", 1), ("/ml", 2)):
        stored = client.post(f"{prefix}/models", json={"name": "m", "model": equation()})
        assert stored.headers["location"] == f"/ml/models/m@{version}"
        for _ in range(2):
            assert post(client, f"{prefix}/proba", model="m", data=[0])["probabilities"] == [[0.5, 0.5]]
        assert client.get(f"{prefix}/docs/?a=1").headers["location"] == "/ml/docs?a=1"
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", client.get("/ml/docs").text)
    assert len(links) == 4 and all(link.startswith("/ml/") and client.get(link).is_success for link in links)
    assert client.get("/ml/openapi.json").json()["servers"] == [{"url": "/ml"}]


@pytest.mark.parametrize(
    ("path", "allowed"),
    [("/models", "GET, POST"), ("/models/m", "DELETE, GET"), ("/metrics", "GET, POST"), ("/proba", "POST")],
)
def test_allow_lists_every_method(client, path, allowed):
    response = client.patch(path)
    assert (response.status_code, response.headers["allow"]) == (405, allowed)


def test_a_kubernetes_service_link_is_not_a_port(monkeypatch):
    monkeypatch.setenv("ODDSMITH_PORT", "tcp://10.96.0.7:80")
    assert Settings().port == 8000
