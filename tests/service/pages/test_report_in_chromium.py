import csv
import io
import math
import re
import sqlite3

import openpyxl
import pytest

from tests.servers import TINY, post, train, wait_until
from tests.service.pages.browsing import TABLE, csv_text, drop, file, press
from tests.service.pages.documents import BY_FOLD, HOSTILE, TWICE, dated, hostile_table, long_named, mixed

pytestmark = pytest.mark.outside

PRINTABLE_PIXELS = 680  # A4 within its margins.


@pytest.fixture
def open_report(page, server, name):
    def train_and_open(*data, **fields):
        train(server.client, name, *data, **fields)
        page.goto(f"{server.url}/models/{name}/report")

    return train_and_open


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def scored_file(page):
    with page.expect_download() as download:
        press(page, "Score this file")
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_the_threshold_moves_the_matrix_and_can_be_saved(page, expect, open_report, server, name):
    open_report(TWICE, validation=BY_FOLD)
    cells, dot = page.locator("#confusion tbody td"), page.locator("#roc .hook-dot use")
    page.get_by_role("slider").scroll_into_view_if_needed()
    drawn = middle(dot)
    page.get_by_role("slider").press("Home")
    expect(cells).to_have_text(["0", "8", "0", "8"])
    expect(page.locator("[data-rate=recall]")).to_have_text("100.0%")
    right, top = middle(dot)
    page.get_by_label("Exact threshold").fill("0,8")
    expect(cells).to_have_text(["8", "0", "8", "0"])
    expect(page.locator("[data-rate=precision]")).to_have_text("–")
    left, bottom = middle(dot)
    assert drawn == pytest.approx((left + (right - left) / 4, bottom + (top - bottom) * 3 / 4), abs=1)

    page.get_by_label("Exact threshold").fill("80")
    expect(page.locator("#threshold .error")).to_contain_text("from 0 to 1")
    expect(page.locator("#save-threshold")).to_be_disabled()
    page.get_by_label("Exact threshold").fill("0.2")
    press(page, "Save this threshold")
    page.wait_for_url(f"**/models/{name}@2/report")
    assert server.client.get(f"/models/{name}").json()["threshold"] == 0.2
    expect(page.locator("#history tbody tr").first).to_contain_text("Version 2 was")


def test_a_printed_threshold_gives_the_matrix_shown(page, expect, open_report, server, name):
    """Classes so far apart that every event scores within a millionth of 1."""
    x = [i % 20 / 10 + 3.6 * (i >= 100) for i in range(200)]
    open_report({"x": x, "y": ["no"] * 100 + ["yes"] * 100}, algorithm="lda")
    press(page, "90% recall")
    expect(page.locator("#shown-threshold")).to_contain_text("0.999")
    threshold = float(page.locator("#shown-threshold").inner_text())
    (_, (missed, caught)) = post(server.client, "/metrics", model=name, threshold=threshold)["confusion_matrix"]
    assert 90 <= caught < 100
    expect(page.locator("#confusion tbody td")).to_have_text(["100", "0", str(missed), str(caught)])


def test_a_scored_file_keeps_its_columns_and_its_dialect(page, expect, open_report):
    open_report()
    assert drop(page, "h1", "new.csv", "id;unused;x\n007;1.500;0\n008;2.500;1,0\n009;é;oops\n")
    saved_as, content = scored_file(page)
    assert saved_as == "new-scored.csv" and content.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(content.decode("utf-8-sig").splitlines(), delimiter=";"))
    kept = [(row["id"], row["unused"], row["prediction"]) for row in rows]
    assert kept == [("007", "1.500", "no"), ("008", "2.500", "yes"), ("009", "é", "")]
    assert re.match("0,2(5|49999)", rows[0]["probability_yes"]) and "oops" in rows[2]["problem"]
    expect(page.locator("#batch [role=status]")).to_contain_text("Scored 2 of 3 rows")

    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [["id", "x"], ["007", 1]]:
        book.active.append(row)
    larger = book.create_sheet("Larger")
    for row in [["p", "q"], *[[1, 2]] * 20]:
        larger.append(row)
    book.save(content)
    page.set_input_files("#rows-to-score", file("book.xlsx", content.getvalue()))
    saved_as, content = scored_file(page)
    header, row = openpyxl.load_workbook(io.BytesIO(content)).active.values
    assert (saved_as, header[:3], row[0], row[2]) == ("book-scored.xlsx", ("id", "x", "prediction"), "007", "yes")
    expect(page.locator("#batch [role=status]")).to_contain_text("Scored 1 row,")


def test_the_row_form_reads_what_was_typed(page, expect, open_report):
    open_report()
    field, result = page.locator("[data-feature=x]"), page.locator("#result")
    field.fill("1,5")
    field.press("Enter")
    expect(result).to_contain_text(f"yes{9 / 10:.1%}")  # Odds of 1/3 × 9^1.5.
    field.fill("1,500")
    expect(result).not_to_contain_text("Prediction")
    field.press("Enter")
    expect(page.locator("#row .error")).to_have_text("In x, 1,500 could be 1500 or 1.500. Write one of those.")
    field.fill("many")
    field.press("Enter")
    expect(page.locator("#row .error")).to_contain_text("x: 'many' is not a number")
    expect(page.locator("#row .error")).not_to_contain_text("invalid")


def test_dates_in_the_row_form(page, expect, open_report, server, name):
    open_report(dated())
    page.locator("[data-feature=day][type=date]").fill("2021-03-04")
    press(page, "Score this row")
    ((_, share),) = post(server.client, "/proba", model=name, data=[{"day": "2021-03-04"}])["probabilities"]
    expect(page.locator("#result")).to_contain_text(f"yes{share:.1%}")


def test_comparing_versions_and_rolling_back(page, expect, open_report, server, name):
    train(server.client, name, algorithm="null")
    open_report()
    page.set_input_files("#rows-to-assess", file("new.csv", csv_text({key: TINY[key] * 20 for key in TINY})))
    press(page, "Compare")
    loss = -(0.75 * math.log(0.75) + 0.25 * math.log(0.25))
    expect(page.locator("#comparison h3")).to_contain_text("Version 2 has the better log loss")
    expect(page.locator("#comparison tbody tr").first).to_contain_text("0.7500.500+0.250")
    expect(page.locator("#comparison tbody tr").last).to_contain_text(f"{loss:.3f}{math.log(2):.3f}")
    page.set_input_files("#rows-to-assess", file("few.csv", TABLE))
    press(page, "Compare")
    expect(page.locator("#comparison h3")).to_contain_text("cannot tell the two apart")

    page.goto(f"{server.url}/models/{name}@1/report")
    press(page, "Roll back to this version")
    expect(page.locator("h1 .live")).to_be_visible()
    open_report()
    page.goto(f"{server.url}/models/{name}@3/report")
    expect(page.locator("#warnings")).to_contain_text("press “Promote this version”")
    expect(page.locator("#warnings")).not_to_contain_text("PUT")


def test_drift_shows_on_the_report_and_in_the_list(page, expect, server, name):
    table = mixed(2, 400)
    train(server.client, name, table)
    page.goto(f"{server.url}/models/{name}/report")
    press(page, "Score this row")  # A trial, which is no traffic.
    expect(page.locator("#result")).to_contain_text("Prediction")
    post(server.client, "/predict", model=name, data=table | {"c": ["p"] * 400})

    def is_marked():
        return any(line["drifted"] for line in server.client.get("/models").json()["models"] if line["name"] == name)

    wait_until(is_marked, pause=0.5)
    page.goto(server.url)
    page.locator(f"#model-{name}").get_by_role("link", name="Drift in 1 feature").click()
    expect(page.locator("#drift-summary")).to_have_text("400 rows scored. Drifted: c.")
    expect(page.locator("#drift-warning")).to_be_visible()
    first = page.locator("#drifted > div", has=page.get_by_role("heading", name="c", exact=True)).locator("tr").first
    training, live = (first.locator(kind).bounding_box()["width"] for kind in (".training", ".live"))
    assert training / live == pytest.approx(table["c"].count("p") / 400, abs=0.02)


def test_the_sql_can_be_copied_and_run(page, expect, open_report):
    open_report()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_label("Database").select_option("sqlite")
    page.get_by_label("Table", exact=True).fill("loans")
    press(page, "Show the SQL")
    press(page, "Copy")
    expect(page.locator("#copy-sql")).to_have_text("Copied")
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE loans AS SELECT 1.0 AS x")
    row = database.execute(page.evaluate("navigator.clipboard.readText()")).fetchone()
    assert row == (1, "yes", pytest.approx(1 / 4), pytest.approx(3 / 4))


@pytest.mark.parametrize("algorithm", ["gam", "knn"])
def test_hostile_names_stay_text(page, expect, open_report, server, algorithm):
    open_report(hostile_table(), target=HOSTILE[1], algorithm=algorithm)
    press(page, "Score this row")
    expect(page.locator("#result")).to_contain_text(HOSTILE[0])
    expect(page.locator("main img, main script")).to_have_count(0)
    if algorithm == "gam":
        page.goto(server.url)
        quoted = io.StringIO()
        csv.writer(quoted).writerows([hostile_table(), *zip(*hostile_table().values(), strict=True)])
        page.set_input_files("#table", file("hostile.csv", quoted.getvalue()))
        expect(page.locator("#columns")).to_contain_text(HOSTILE[1])
        expect(page.locator("main img, main script")).to_have_count(0)


def test_cut_lists_say_so(page, expect, open_report):
    open_report(mixed(12, 120), algorithm="knn", params={"k": 15})
    press(page, "Score this row")
    expect(page.locator("#result")).to_contain_text("These are the 10 most probable classes of 12.")
    expect(page.locator("#result")).to_contain_text("These are the 10 nearest of ")


@pytest.mark.parametrize(("algorithm", "classes"), [("logistic", 6), ("naive_bayes", 9), ("gam", 3)])
def test_long_names_fit_a_printed_page_and_a_phone(page, open_report, algorithm, classes):
    open_report(long_named(classes), algorithm=algorithm)
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340

    page.set_viewport_size({"width": PRINTABLE_PIXELS, "height": 1000})
    page.emulate_media(media="print")
    overflowing = """tables => tables
        .filter(table => table.getBoundingClientRect().right > table.parentElement.getBoundingClientRect().right + 1)
        .map(table => table.parentElement.ariaLabel)"""
    assert page.locator("table").evaluate_all(overflowing) == []
    colliding = """plots => plots.flatMap(plot => {
        const labels = [...plot.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
        const meet = (a, b) =>
            a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
        return labels.filter(([, a], i) => labels.slice(i + 1).some(([, b]) => meet(a, b))).map(([text]) => text);
    })"""
    assert page.locator("figure > svg").evaluate_all(colliding) == []
