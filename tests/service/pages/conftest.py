import shutil

import pytest

QUIET = "--disable-background-networking --disable-component-update --disable-sync --no-first-run --disable-quic"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        running = playwright.chromium.launch(executable_path=path, args=QUIET.split())
        yield running
        running.close()


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect


@pytest.fixture
def page(browser):
    """A tab that fails its test on any console error, or any request that would leave this machine.

    Chromium logs each refused request, so a test lists the statuses that it means to provoke in `page.refusals`.
    """
    context, faults = browser.new_context(), []
    tab = context.new_page()
    tab.refusals = []

    def on_message(message):
        if message.type == "error" and not any(f"status of {status}" in message.text for status in tab.refusals):
            faults.append(message.text)

    def on_outside_request(route):
        faults.append(route.request.url)
        route.abort()

    tab.on("console", on_message)
    tab.on("pageerror", faults.append)
    context.route(lambda url: not url.startswith("http://127.0.0.1:"), on_outside_request)
    yield tab
    context.close()
    assert faults == []
