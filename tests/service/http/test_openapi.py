"""The schema describes everything, and its examples run in the order of the page."""

import json
import re


def test_the_examples_run_from_the_top(start_server):
    client, ran = start_server().client, []
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            examples = (
                operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("examples", {})
            )
            url = path.format(name="docs-example", ref="docs-example", version=1, id="")
            for example in examples.values():
                response = client.request(method, url, json=example["value"])
                assert str(response.status_code) in operation["responses"], (path, response.text)
                ran.append(path)
    assert ran[0] == "/train" and {"/predict", "/proba", "/explain", "/metrics", "/models"} <= set(ran)


def test_every_field_has_a_description(client):
    for name, schema in client.get("/openapi.json").json()["components"]["schemas"].items():
        assert schema.get("description"), name
        for field, description in schema.get("properties", {}).items():
            assert description.get("description"), (name, field)


def test_the_page_needs_nothing_from_elsewhere(client):
    assets = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert len(assets) == 3
    for asset in assets:
        assert asset.startswith("/") and client.get(asset).status_code == 200


def test_no_example_is_a_default_and_every_array_has_items(client):
    def check(part):
        assert part.get("default", "") not in (None, "docs-example")
        assert part.get("type") not in ("array", ["array", "null"]) or "items" in part

    json.loads(client.get("/openapi.json").content, object_hook=lambda part: check(part) or part)
