import io
import json
import math
import re

import openpyxl
import pytest

from tests.servers import post, train
from tests.service.pages.browsing import TABLE, csv_text, drop, file, press, train_as_logistic
from tests.service.pages.documents import mixed

pytestmark = pytest.mark.outside


def column(page, name):
    return page.locator(f'#columns tr[data-column="{name}"]')


def test_from_a_file_to_a_scored_row(page, expect, server, name):
    page.goto(server.url)
    page.set_input_files("#table", file(f"{name}.csv", TABLE))
    expect(page.get_by_label("Column to predict")).to_have_value("y")
    expect(page.get_by_label("Algorithm")).to_have_value("auto")
    train_as_logistic(page)
    page.wait_for_url(f"**/models/{name}@1/report")

    page.fill("[data-feature=x]", "1")
    page.keyboard.press("Enter")
    expect(page.locator("#result h3").first).to_have_text("Prediction: yes")
    expect(page.locator("#result tr")).to_have_text(["yes75.0%", "no25.0%", f"x+{math.log(3):.2f}"])
    expect(page.locator("#curl")).to_contain_text(f"""-d '{{"model":"{name}@1","data":[{{"x":1}}]}}'""")


def test_choices_stay_for_a_corrected_file_and_not_for_another(page, expect, server, name, tmp_path):
    path, table = tmp_path / "data.csv", mixed() | {"a": [*range(30), *range(29), "oops"]}
    path.write_text(csv_text(table))
    page.goto(server.url)
    page.set_input_files("#table", path)
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Event class").select_option("k0")
    page.get_by_label("Use: b").uncheck()
    train_as_logistic(page)
    expect(page.locator("#train .error")).to_contain_text("oops")
    expect(page.locator("#train .error")).not_to_contain_text(re.compile("'categorical'|'gaps'"))

    path.write_text(csv_text(mixed()))
    page.set_input_files("#table", path)
    expect(page.locator("#carried")).to_have_text("Your choices are kept.")
    expect(page.locator("#train .error")).to_be_empty()
    press(page, "Train")
    page.wait_for_url(f"**/models/{name}@1/report")
    model = server.client.get(f"/models/{name}").json()
    assert (model["positive"], [feature["name"] for feature in model["features"]]) == ("k0", ["a", "c"])

    page.goto(server.url)
    page.set_input_files("#table", file(f"{name}.csv", csv_text(mixed())))
    expect(page.get_by_label("Event class")).to_have_value("k0")  # The live version's.
    page.get_by_label("Or add a version").select_option("always")
    assert drop(page, "h1", f"{name}.csv", TABLE)
    expect(page.locator("#carried")).to_contain_text("your choices were reset")
    expect(page.get_by_label("Event class")).to_have_value("yes")
    expect(page.get_by_label("Or add a version")).to_have_value("")


def test_a_name_that_is_taken_needs_a_decision(page, expect, server, name):
    page.goto(server.url)
    page.set_input_files("#table", file(f"{name} 顧客.csv", TABLE))
    expect(page.get_by_label("Name", exact=True)).to_have_value(name)
    train(server.client, name.upper(), mixed())  # After the form has looked.
    train_as_logistic(page)
    expect(page.locator("#taken-by")).to_have_text(f"The name “{name.upper()}” is taken by a model that predicts y.")

    page.get_by_label("Or add a version").select_option("if-fit")
    press(page, "Train")
    expect(page.locator("#train .error")).to_contain_text("Under “Name”")
    expect(page.locator("#train .error")).not_to_contain_text("'promote'")
    press(page, f"Name this one {name}-2")
    press(page, "Train")
    page.wait_for_url(f"**/models/{name}-2@1/report")
    assert len(server.client.get(f"/models/{name}/versions").json()["versions"]) == 1


def test_the_columns_can_be_used_retyped_and_given_gap_codes(page, expect, server, name):
    table = {
        "RowNumber": range(1, 61),
        "age": ["unknown" if i % 10 == 0 else 20 + i % 37 for i in range(60)],
        "b": [i * 5 % 3 for i in range(60)],
        "day": [f"2024-{1 + i // 28:02}-{1 + i % 28:02}" for i in range(60)],
        "paid": ["no" if i % 4 < 2 else "yes" for i in range(60)],
        "kind": ["pq"[i // 7 % 2] for i in range(60)],
    }
    page.goto(server.url)
    page.set_input_files("#table", file(f"{name}.csv", csv_text(table)))
    expect(page.locator("#table-size")).to_have_text("60 rows, 6 columns.")
    expect(page.get_by_label("Use: RowNumber")).not_to_be_checked()
    expect(page.locator("#columns-faulty button")).to_have_text(["age"])
    expect(column(page, "age")).to_contain_text("under “Gap codes”")

    page.get_by_label("Column to predict").select_option("paid")
    page.get_by_label("Gap codes: age").fill("unknown")
    page.get_by_label("Type: b").focus()
    page.get_by_label("Type: b").select_option("category")
    page.get_by_label("Use: RowNumber").check()
    page.get_by_label("Test on").select_option(label="The latest rows by day")
    expect(column(page, "age").locator(".gaps")).to_have_text("6")
    train_as_logistic(page)
    page.wait_for_url(f"**/models/{name}@1/report")
    model = server.client.get(f"/models/{name}").json()
    types = {feature["name"]: feature["type"] for feature in model["features"]}
    assert types == {"RowNumber": "number", "age": "number", "b": "category", "kind": "category"}
    assert model["validation"]["rows"] == 12


def test_choosing_the_sheet_and_the_header(page, expect, server):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for title, rows in [("Large", [["a", "b"], *[[i, i % 2] for i in range(9)]]), ("Small", [["p", "q"], ["r", "s"]])]:
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.remove(book["Sheet"])
    book.save(content)
    page.goto(server.url)
    page.set_input_files("#table", file("book.xlsx", content.getvalue()))
    names = page.locator("#columns .name")
    expect(names).to_have_text(["a", "b"])
    page.get_by_label("Sheet").select_option("Small")
    expect(names).to_have_text(["p", "q"])
    page.get_by_label("Header row").select_option(label="No header")
    expect(names).to_have_text(["x0", "x1"])
    page.refusals = [422]
    page.set_input_files("#table", file("other.csv", TABLE))
    expect(names).to_have_text(["x", "y"])


def test_a_fit_stays_in_view(page, expect, server, name):
    """The polls are answered here until the end, so the fit seems to last as long as the test needs."""
    for _ in range(2):
        train(server.client, name)
    page.refusals, failing = [502], True

    def poll(route):
        job = {"id": route.request.url.rpartition("/")[2], "state": "running", "stage": "fitting", "progress": 0.5}
        route.fulfill(status=502, body="Bad Gateway") if failing else route.fulfill(json=job)

    page.route("**/jobs/*", poll)
    page.goto(server.url)
    page.set_input_files("#table", file(f"{name}-new.csv", TABLE))
    train_as_logistic(page)
    expect(page.locator("#stage")).to_contain_text("keeps asking")
    failing, remembered = False, page.evaluate("sessionStorage.getItem('oddsmith-job')")
    page.reload()
    expect(page.locator("#stage")).to_have_text(f"Training {name}-new: fitting")

    page.click(f"#versions-{name} summary")
    press(page, f"Roll back: {name} version 1")
    expect(page.get_by_role("button", name=f"Promote: {name} version 2")).to_be_visible()
    assert server.client.get(f"/models/{name}").json()["version"] == 1
    expect(page.locator("#stage")).to_be_visible()
    page.unroute("**/jobs/*")
    page.wait_for_url(f"**/models/{name}-new@1/report")

    page.evaluate("job => sessionStorage.setItem('oddsmith-job', job)", remembered)  # As if it had ended unseen.
    page.goto(server.url)
    expect(page.locator("#finished a")).to_have_text(f"See the report of {name}-new, version 1")


def test_deleting_asks_first(page, expect, server, name):
    for _ in range(2):
        train(server.client, name)
    page.goto(server.url)
    page.once("dialog", lambda dialog: dialog.dismiss())
    press(page, f"Delete model {name}")
    page.on("dialog", lambda dialog: dialog.accept())
    page.click(f"#versions-{name} summary")
    press(page, f"Delete {name} version 1")
    expect(page.locator(f"#versions-{name}")).to_have_count(0)
    post(server.client, "/predict", model=f"{name}@2", data=[{"x": 1}])
    press(page, f"Delete model {name}")
    expect(page.locator(f"#model-{name}")).to_have_count(0)
    assert server.client.get(f"/models/{name}").status_code == 404


def test_with_a_key_under_a_sub_path_from_the_example_to_signing_out(start_server, page, expect):
    key, page.refusals = "admin-key-0123456789", [401, 502]
    url = start_server(api_key=key, root_path="/ml").url
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{url}/ml")

    def sign_in(secret):
        page.get_by_label("Admin key").fill(secret)
        page.keyboard.press("Enter")

    for wrong in ("wrong", "ключ"):
        sign_in(wrong)
        expect(page.get_by_role("alert")).to_have_text("That is not this server's admin key.")
    page.route("**/ml", lambda route: route.fulfill(status=502, body="<main>Bad Gateway</main>"), times=1)
    sign_in("wrong")
    expect(page.get_by_role("alert")).to_contain_text("502")
    assert page.evaluate("sessionStorage.length") == 0
    sign_in(key)
    press(page, "Train on the example")
    expect(page.locator("h1")).to_contain_text("loans")

    page.select_option("#pair [name=y]", "")
    expect(page.locator("#response h3")).to_have_text("Probability curve")
    with page.expect_download() as download:
        press(page, "Export")
    assert json.loads(download.value.path().read_text())["classes"] == ["No", "Yes"]
    assert key not in page.content() + page.url and page.context.cookies() == []
    expect(page.locator("#curl")).to_contain_text(f"curl {url}/ml/proba")
    assert all(each.startswith((f"{url}/ml", "blob:", "data:")) for each in asked)

    page.evaluate("sessionStorage.setItem('oddsmith-key', 'an older key')")
    press(page, "Score this row")
    expect(page.locator("#row .error")).to_contain_text("Reload the page to sign in again.")
    press(page, "Sign out")
    expect(page.get_by_label("Admin key")).to_be_visible()


def test_the_docs_run_their_own_examples_and_leave_real_models_alone(page, expect, server):
    real = train(server.client, "loans")
    page.goto(f"{server.url}/docs")
    for operation, status in [("Train-train", "201"), ("Score-proba", "200")]:
        block = page.locator(f"#operations-{operation}")
        block.locator(".opblock-summary-control").click()
        block.get_by_role("button", name="Try it out").click()
        block.get_by_role("button", name="Execute").click()
        expect(block.locator(".live-responses-table tbody .response-col_status")).to_have_text(re.compile(status))
        block.get_by_label("Request content type").select_option("multipart/form-data")
        expect(block.locator("input[type=file]")).to_be_visible()
    assert server.client.get("/models/loans").json()["version"] == real["version"]
    server.client.delete("/models/loans?all=true")
