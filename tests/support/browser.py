"""What a person does in the console."""

import json
import os
import re
import subprocess

from playwright.sync_api import expect

from tests.support.calls import succeeded
from tests.support.server import eventually

# Only a failure waits this long. Fits run at low priority, so a busy machine makes them many times slower.
PATIENCE_SECONDS = 120


def press(page, label):
    page.locator("button:visible", has_text=label).first.click()


def follow(page, label):
    """Returns when the next page's script has run; its text is there sooner."""
    link = page.get_by_role("link", name=label, exact=True)
    address = link.evaluate("link => link.href")
    link.click()
    page.wait_for_url(lambda url: url == address)


def wait_for_training(page):
    """Until the version's own page has taken the place of the progress bar."""
    expect(page.get_by_role("link", name="Overview")).to_have_attribute("aria-current", "page")


def wait_for_traffic(api, name, row_count):
    """A busy server may show drift before it has stored its latest counts."""
    drift = f"/models/{name}/drift?hours=168"
    eventually(lambda: succeeded(api.get(drift))["row_count"] >= row_count, PATIENCE_SECONDS)


def sees(page, text):
    expect(page.locator("main")).to_contain_text(text)


def assert_plots_drawn(page, count):
    expect(page.locator(".plot")).to_have_count(count)
    for plot in page.locator(".plot").all():
        plot.scroll_into_view_if_needed()
        expect(plot).to_have_class(re.compile("drawn"))
    expect(page.locator(".plot.failed")).to_have_count(0)


def skip_plots(page):
    """Drawing them takes most of the time that a version's page costs."""
    page.route("**/plots/*", lambda route: route.abort())


def as_file(text, name="table.csv"):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def upload(page, url, text):
    page.goto(url)
    page.set_input_files("[type=file]", as_file(text))


def sign_in(page, key):
    page.get_by_label("Key").fill(key)
    with page.expect_event("load"):
        page.keyboard.press("Enter")


def run_copied(page, **variables):
    """Copy the first command on the page, and give it to a shell."""
    press(page, "Copy")
    sees(page, "Copied")
    command = page.evaluate("navigator.clipboard.readText()")
    environment = {"PATH": os.environ["PATH"], **variables}
    printed = subprocess.check_output(["sh", "-c", command], env=environment, timeout=PATIENCE_SECONDS)
    return json.loads(printed)


def type_into(page, label, text):
    """With real keystrokes, over what the field holds."""
    page.get_by_label(label).first.click(click_count=3)
    page.keyboard.type(text)


def choose_file(page, file, prompt=""):
    with page.expect_file_chooser() as chooser:
        page.locator(".drop:visible", has_text=prompt).locator("input").first.click()
    chooser.value.set_files(file)
