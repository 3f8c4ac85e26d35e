"""The main flow in the stock Firefox, which Playwright cannot drive."""

import shutil

import pytest

from tests.servers import free_port, wait_until
from tests.service.pages.browsing import TABLE

pytestmark = pytest.mark.outside

# Marionette's own profile turns off telemetry and updates. With no names looked up, only an address can be reached.
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}


@pytest.fixture
def firefox(tmp_path):
    from marionette_driver.marionette import Marionette

    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "This test needs firefox or firefox-esr on PATH."
    downloads = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    log = str(tmp_path / "firefox.log")
    running = Marionette(
        "127.0.0.1", port=free_port(), bin=path, headless=True, gecko_log=log, prefs=OFFLINE | downloads
    )
    try:
        running.start_session()
        yield running
    finally:
        running.cleanup()


def test_from_a_file_to_a_saved_threshold(server, firefox, name, tmp_path):
    def element(selector):
        return firefox.find_element("css selector", selector)

    def wait_for(selector, text):
        script = "return document.readyState === 'complete' && document.querySelector(arguments[0])?.innerText"
        wait_until(lambda: text in " ".join((firefox.execute_script(script, [selector]) or "").split()), 60, 0.2)

    def retype(selector, text):
        element(selector).clear()
        element(selector).send_keys(text)

    path = tmp_path / f"{name}.csv"
    path.write_text(TABLE)
    firefox.navigate(server.url)
    element("#table").send_keys(str(path))
    wait_for("#table-size", "16 rows, 2 columns.")
    element("[name=algorithm] [value=logistic]").click()
    element("#train button.primary").click()
    wait_for("h1", f"{name} Version 1")

    retype("[data-feature=x]", "1,5")
    element("#row button").click()
    wait_for("#result", "yes 90.0%")  # Odds of 1/3 × 9^1.5.
    element("#rows-to-score").send_keys(str(path))
    element("#batch button").click()
    scored = tmp_path / f"{name}-scored.csv"
    wait_until(lambda: scored.exists() and len(scored.read_text().splitlines()) == 17)

    retype("#threshold [type=text]", "0.01")
    wait_for("#confusion tbody", "no 0 8 yes 0 8")
    wait_until(element("#save-threshold").is_enabled)
    element("#save-threshold").click()
    wait_for("h1", f"{name} Version 2")
