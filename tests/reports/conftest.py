import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture
def browse():
    """Opens a file in Chromium. Playwright has an event loop of its own, so run sweeps first.

    The test fails if the page reaches for the network, logs an error or opens a dialog.
    """
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not chromium:
        pytest.skip("There is no chromium on PATH")
    problems, local = [], ("file:", "data:")

    def open_page(path):
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=chromium)
        page = browser.new_page()
        page.on("request", lambda one: one.url.startswith(local) or problems.append(one.url))
        page.on("console", lambda one: one.type == "error" and problems.append(one.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.goto(path.resolve().as_uri())
        return page

    with ExitStack() as stack:
        yield open_page
    assert problems == []
