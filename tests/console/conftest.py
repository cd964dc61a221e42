import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import PATIENCE_SECONDS

# Playwright's own way to accept the test proxy's certificate fails each connection once, and then retries.
FLAGS = ["--disable-gpu", "--disable-quic", "--ignore-certificate-errors"]
DESKTOP = {"width": 1280, "height": 720}


# Not for the session: while Playwright runs, its event loop is in the way of other tests.
@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture(scope="module")
def tab(browser):
    """A module's tests share one, since opening it takes longer than most of them do."""
    tab = browser.new_page(
        viewport=DESKTOP,
        permissions=["clipboard-read", "clipboard-write"],
        reduced_motion="reduce",
    )
    tab.set_default_timeout(PATIENCE_SECONDS * 1000)
    # Playwright starts to intercept choosers a moment after it is asked to, so a click could beat it.
    tab.on("filechooser", lambda _: None)
    return tab


@pytest.fixture(scope="module")
def faults(tab):
    """Script errors, breaches of the content policy, and alerts."""
    faults = []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    tab.on("dialog", lambda dialog: (faults.append(dialog), dialog.accept()))
    return faults


@pytest.fixture
def page(tab, faults):
    faults.clear()
    yield tab
    tab.unroute_all(behavior="ignoreErrors")
    tab.context.set_offline(False)
    tab.set_viewport_size(DESKTOP)
    assert not faults
