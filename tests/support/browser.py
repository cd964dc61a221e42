"""What a person does in the console."""

import json
import os
import subprocess

from playwright.sync_api import expect


def press(page, label):
    page.locator("button:visible, a.button", has_text=label).first.click()


def follow(page, label):
    page.get_by_role("link", name=label, exact=True).click()


def sees(page, text):
    expect(page.locator("main")).to_contain_text(text)


def as_file(text, name="table.csv"):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def upload(page, url, text):
    page.goto(url)
    page.set_input_files("[type=file]", as_file(text))


def sign_in(page, key):
    page.get_by_label("Key").fill(key)
    page.keyboard.press("Enter")


def run_copied(page, **variables):
    """Copy the first command on the page, and give it to a shell."""
    press(page, "Copy")
    sees(page, "Copied")
    command = page.evaluate("navigator.clipboard.readText()")
    environment = {"PATH": os.environ["PATH"], **variables}
    return json.loads(subprocess.check_output(["sh", "-c", command], env=environment, timeout=60))


def type_into(page, label, text):
    """With real keystrokes, over what the field holds."""
    page.get_by_label(label).first.click(click_count=3)
    page.keyboard.type(text)


def choose_file(page, file, prompt=""):
    with page.expect_file_chooser() as chooser:
        page.locator(".drop:visible", has_text=prompt).locator("input").first.click()
    chooser.value.set_files(file)
