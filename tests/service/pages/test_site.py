import subprocess
import sys

import httpx

from tests.servers import train
from tests.service.pages.documents import BY_FOLD, HTML, TWICE, by_id, parse, rows, text


def test_the_front_page_lists_versions(client, name):
    for _ in range(3):
        train(client, name, TWICE, validation=BY_FOLD)
    client.put(f"/models/{name}/live", json={"version": 2})
    versions = rows(by_id(parse(client.get("/")), f"versions-{name}"))
    assert [(row[0], row[4], row[1]) for row in versions] == [
        ("Version 3", "0.750", "Promote"),
        ("Version 2", "0.750", "Live"),
        ("Version 1", "0.750", "Roll back"),
    ]
    assert "Predicts y = yes" in text(by_id(parse(client.get("/")), f"model-{name}"))


def test_pages_allow_only_their_own_files(client):
    response = client.get("/")
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "script-src 'self';" in policy and "unsafe" not in policy
    page = parse(response)
    for element in [*page.iter("link"), *page.iter("script"), *page.iter("img")]:
        assert client.get(response.url.join(element.get("href") or element.get("src"))).status_code == 200
    assert client.get("/static/loans.csv").text.startswith("balance,income,student,default\n")
    assert client.get("/static/assets.py").status_code == 404


def test_with_a_key_nothing_is_shown_without_it(start_server):
    server = start_server(api_key="admin-key-0123456789", scoring_key="scoring-key-0123456789")
    assert by_id(parse(server.client.get("/")), "example") is not None
    train(server.client, "secret")
    assert "secret" in text(parse(server.client.get("/")))
    for key, status in [("", 401), ("wrong", 401), ("scoring-key-0123456789", 403)]:
        headers = {"authorization": f"Bearer {key}"} if key else {}
        with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as visitor:
            answers = visitor.get("/"), visitor.get("/models/secret/report", headers=HTML)
            for response, expected in zip(answers, (200, status), strict=True):
                assert by_id(parse(response, expected), "sign-in") is not None
                assert "secret" not in response.text and "set-cookie" not in response.headers
            assert visitor.get("/models/secret/report").json()["status"] == status
            assert visitor.post("/columns", json={"data": TWICE}).status_code == status
            assert visitor.get("/static/main.js").status_code == 200


def test_the_server_starts_without_the_page_libraries():
    code = "import sys, service.app; assert not {'matplotlib', 'jinja2'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
