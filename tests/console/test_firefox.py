"""The form for one row in Firefox, whose inputs treat typed text in ways of their own."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from tests.support.browser import PATIENCE_SECONDS
from tests.support.calls import predict
from tests.support.typed_cells import TYPED, train_on_written_cells

pytestmark = pytest.mark.slow


@pytest.fixture
def firefox():
    browser, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (browser and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firefox or geckodriver is not on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as running:
        running.implicitly_wait(PATIENCE_SECONDS)
        yield running


def test_typed_cells_mean_what_they_do_in_a_file(firefox, api, server_url):
    name = train_on_written_cells(api)
    firefox.get(f"{server_url}/console/models/{name}/versions/1/predict")
    for column, (text, _) in TYPED.items():
        field = firefox.find_element(By.XPATH, f"//label[starts-with(span, '{column}')]/input")
        field.send_keys(Keys.CONTROL, "a")
        field.send_keys(text)
    day = firefox.find_element(By.CSS_SELECTOR, "[type=date]").get_attribute("value")
    field.send_keys(Keys.ENTER)
    shown = float(firefox.find_element(By.CLASS_NAME, "answer").get_attribute("title"))
    row = {column: value for column, (_, value) in TYPED.items()} | {"day": day}
    assert shown == pytest.approx(predict(api, name, [row])["predictions"][0], rel=1e-12)
