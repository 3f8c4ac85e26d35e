import csv
import json
import math
import re

import pytest

from tests.servers import train
from tests.service.pages.documents import BY_FOLD, HOSTILE, TWICE, hostile_table, mixed

pytestmark = pytest.mark.outside

TABLE = "x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(TWICE["x"], TWICE["y"], strict=True))


def file(name, content):
    return {"name": name, "mimeType": "text/csv", "buffer": content.encode()}


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_from_a_file_to_a_scored_row(page, expect, server, name):
    page.goto(server.url)
    page.set_input_files("#table", file(f"{name}.csv", TABLE))
    expect(page.get_by_label("Column to predict")).to_have_value("y")
    page.get_by_role("button", name="Train", exact=True).click()
    page.wait_for_url(f"**/models/{name}@1/report")

    page.get_by_role("slider").press("Home")
    expect(page.locator("#confusion tbody td")).to_have_text(["0", "8", "0", "8"])

    page.fill("[data-feature=x]", "1")
    page.keyboard.press("Enter")
    expect(page.locator("#result h3").first).to_have_text("Prediction: yes")
    expect(page.locator("#result tr")).to_have_text(["yes75.0%", "no25.0%", f"x+{math.log(3):.2f}"])
    expect(page.locator("#curl")).to_contain_text(f"""-d '{{"model":"{name}@1","data":[{{"x":1}}]}}'""")


def test_the_slider_moves_the_matrix_the_rates_and_the_dot(page, expect, server, name):
    train(server.client, name, TWICE, validation=BY_FOLD)
    page.goto(f"{server.url}/models/{name}/report")
    cells, dot = page.locator("#confusion tbody td"), page.locator("#roc .hook-dot use")
    drawn = middle(dot)
    page.get_by_role("slider").fill("0.2")
    expect(cells).to_have_text(["0", "8", "0", "8"])
    expect(page.locator("[data-rate=recall]")).to_have_text("100.0%")
    right, top = middle(dot)
    page.get_by_label("Exact threshold").fill("0.8")
    expect(cells).to_have_text(["8", "0", "8", "0"])
    expect(page.locator("[data-rate=precision]")).to_have_text("–")
    left, bottom = middle(dot)
    assert drawn == pytest.approx((left + (right - left) / 4, bottom + (top - bottom) * 3 / 4), abs=1)
    page.get_by_role("button", name="Best F1").click()
    expect(cells).to_have_text(["6", "2", "2", "6"])
    expect(page.get_by_role("slider")).to_have_value("0.75")


def test_a_scored_file_keeps_its_columns(page, server, name):
    train(server.client, name)
    page.goto(f"{server.url}/models/{name}/report")
    page.set_input_files("#batch input", file("new.csv", "id,x\n007,0\n008,1\n009,oops\n"))
    with page.expect_download() as download:
        page.get_by_role("button", name="Score this file").click()
    assert download.value.suggested_filename == "new-scored.csv"
    scored = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [(row["id"], row["prediction"]) for row in scored] == [("007", "no"), ("008", "yes"), ("009", "")]
    assert [float(row["probability_yes"]) for row in scored[:2]] == pytest.approx([1 / 4, 3 / 4])
    assert "oops" in scored[2]["problem"]


def test_a_dropped_file_that_cannot_be_trained(page, expect, server):
    page.goto(server.url)
    table = "x,size\n" + "".join(f"{i % 2},{i}.5\n" for i in range(40))
    dropped = page.evaluate_handle(
        "text => { const t = new DataTransfer(); t.items.add(new File([text], 'My sizes (1).csv')); return t }", table
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    expect(page.locator("[name=name]")).to_have_value("My-sizes-1")
    page.get_by_label("Column to predict").select_option("size")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.locator("#train .error")).to_contain_text("'size' looks like a measurement")


def test_rolling_back_and_promoting(page, expect, server, name):
    for _ in range(2):
        train(server.client, name)
    page.goto(server.url)
    page.click(f"#versions-{name} summary")
    page.get_by_role("button", name=f"Roll back: {name} version 1").click()
    expect(page.get_by_role("button", name=f"Promote: {name} version 2")).to_be_visible()
    assert server.client.get(f"/models/{name}").json()["version"] == 1
    page.goto(f"{server.url}/models/{name}@2/report")
    page.get_by_role("button", name="Promote this version").click()
    expect(page.locator("h1 .live")).to_be_visible()
    assert server.client.get(f"/models/{name}").json()["version"] == 2


def test_with_a_key_from_the_example_to_signing_out(page, expect, start_server):
    key, page.refusals = "admin-key-0123456789", [401]
    page.goto(start_server(api_key=key).url)
    for attempt in ("wrong", "ключ", key):
        page.get_by_label("Admin key").fill(attempt)
        page.keyboard.press("Enter")
        if attempt != key:
            expect(page.get_by_role("alert")).to_have_text("That is not this server's admin key.")
    page.get_by_role("button", name="Train on the example").click()
    expect(page.locator("h1")).to_contain_text("loans")

    page.get_by_role("slider").press("End")
    expect(page.locator("[data-rate=recall]")).to_have_text("0.0%")
    page.select_option("#pair [name=y]", "")
    expect(page.locator("#response h3")).to_have_text("Probability curve")
    page.get_by_role("button", name="Score this row").click()
    expect(page.locator("#result")).to_contain_text("Prediction")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert json.loads(download.value.path().read_text())["classes"] == ["No", "Yes"]
    assert key not in page.content() + page.url and page.context.cookies() == []

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Admin key")).to_be_visible()


@pytest.mark.parametrize("algorithm", ["logistic", "naive_bayes", "knn", "null"])
def test_hostile_names_stay_text(page, expect, server, name, algorithm):
    train(server.client, name, hostile_table(), target=HOSTILE[1], algorithm=algorithm)
    page.goto(f"{server.url}/models/{name}/report")
    page.get_by_role("button", name="Score this row").click()
    expect(page.locator("#result")).to_contain_text(HOSTILE[0])
    expect(page.locator("main img, main script")).to_have_count(0)


def test_a_narrow_screen_does_not_scroll_sideways(page, server, name):
    train(server.client, name, mixed(6, 120))
    page.set_viewport_size({"width": 340, "height": 700})
    for path in ("/", f"/models/{name}/report"):
        page.goto(server.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_the_docs_run_their_own_examples(page, expect, start_server):
    page.goto(f"{start_server().url}/docs")
    for operation, status in [("Train-train", "201"), ("Score-proba", "200")]:
        block = page.locator(f"#operations-{operation}")
        block.locator(".opblock-summary-control").click()
        block.get_by_role("button", name="Try it out").click()
        block.get_by_role("button", name="Execute").click()
        expect(block.locator(".live-responses-table tbody .response-col_status")).to_have_text(re.compile(status))
        block.get_by_label("Request content type").select_option("multipart/form-data")
        expect(block.locator("input[type=file]")).to_be_visible()
