"""The console as people use it, in headless Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    as_file,
    assert_plots_drawn,
    follow,
    press,
    run_copied,
    sees,
    skip_plots,
    upload,
)
from tests.support.calls import line, succeeded, train

HOSTILE = "<script>alert(1)</script> $x$ \"q\" 'a' $(echo b)"
LEVEL = "<img src=x onerror=alert(2)> it's"
PHONE = {"width": 360, "height": 700}


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url


def tab_to(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"Tab never reaches {selector}")


def test_users_text_stays_text_on_every_page_of_a_phone(page, api, server_url, name):
    quoted = HOSTILE.replace('"', '""')
    rows = (f"{x},{LEVEL if x % 3 else 'w' * 90},2024-01-{x % 28 + 1:02},{2 * x + x % 3}" for x in range(60))
    table = "\n".join([f'"{quoted}",{"long" * 30},day,"y {quoted}"', *rows])
    page.set_viewport_size(PHONE)
    upload(page, server_url, table)
    sees(page, LEVEL[:15])
    assert_fits(page)
    page.get_by_label("Model name").fill(name)
    page.locator("[name=algorithm]").select_option("linear")
    press(page, "Show as curl")
    assert run_copied(page)["targets"] == [f"y {HOSTILE}"]
    assert succeeded(api.get(f"/models/{name}/versions/1", params={"wait": 100}))["status"] == "ready"
    press(page, "Train")
    press(page, f"Train a new version of {name}")
    sees(page, f"variation in y {HOSTILE}")
    assert_plots_drawn(page, 6)
    assert_fits(page)
    assert page.locator(".stacked").evaluate("table => table.scrollWidth <= table.parentElement.clientWidth")
    assert page.locator(".plot img").first.evaluate("image => image.width / image.naturalWidth") > 0.9

    follow(page, "Predict")
    page.get_by_label(HOSTILE).fill("1000")
    press(page, "Predict")
    sees(page, f"{HOSTILE} has a value far outside the training range")
    assert_fits(page)
    assert [warning["column"] for warning in run_copied(page)["warnings"]] == [HOSTILE]

    succeeded(api.post(f"/models/{name}/evaluate", content=table))
    model = f"{server_url}/console/models/{name}"
    version_pages = (f"{model}/versions/2/{tab}" for tab in ("score", "drift"))
    for url in (
        *version_pages,
        model,
        f"{model}/compare?a=1&b=2",
        f"{server_url}/console/datasets",
        server_url,
    ):
        assert page.goto(url).status == 200
        expect(page.locator("main script, main [onerror]")).to_have_count(0)
        assert_fits(page)


def test_a_model_is_trained_and_asked_by_keyboard_alone(page, server_url, name):
    skip_plots(page)
    page.goto(server_url)
    tab_to(page, "[type=file]")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(as_file("x,y\n" + "".join(f"{x},{3 * x}\n" for x in range(20)), f"{name}.csv"))
    sees(page, "Train a model")
    tab_to(page, "[name=algorithm]")
    page.keyboard.press("ArrowDown")
    tab_to(page, "#train .primary")
    page.keyboard.press("Enter")
    sees(page, "It explains 100%")
    tab_to(page, "[href$='/predict']")
    page.keyboard.press("Enter")
    page.wait_for_url("**/predict")
    sees(page, "No prediction yet")
    tab_to(page, "[name='cell.0']")
    page.keyboard.type("7\n")
    expect(page.locator(".answer")).to_have_text("21")


def numbered(cells):
    return "".join(f"{cell};{position}\n" for position, cell in enumerate(["a", *cells])).replace(";0", ";y")


@pytest.mark.parametrize(
    ("cells", "answer", "read_as"),
    [
        (["1.250", "2.500", "3.750"], "Decimal comma", "1,250 to 3,750"),
        (["1.250", "2.500", "3.750"], "Decimal point", "1.25 to 3.75"),
        (["01/02/2024", "03/04/2024", "05/06/2024"], "Day first", "2024-02-01 to 2024-06-05"),
        (["1-2-2024 9:30:00 PM", "3-4-2024 1:00:00 AM"], "Month first", "2024-01-02 to 2024-03-04"),
        ([*range(20), -999, -999], "means no value", "0 to 19"),
        ([*range(20), -999, -999], "It is a real value", "\N{MINUS SIGN}999 to 19"),
        ([*range(40), "broken"], "means no value", "0 to 39"),
        ([*range(40), "broken"], "as categories", "and 37 more"),
    ],
)
def test_one_click_settles_a_file_that_has_two_readings(page, server_url, cells, answer, read_as):
    upload(page, server_url, numbered(cells))
    press(page, answer)
    expect(page.locator(".columns tbody tr").first).to_contain_text(read_as)


def test_answers_add_up_for_one_file_and_are_forgotten_for_the_next(page, server_url):
    table = "d;x\n01/02/2024;1.250\n03/04/2024;2.500\n"
    upload(page, server_url, table)
    press(page, "Day first")
    sees(page, "Decimal comma")
    page.set_input_files("[type=file]", as_file(table, "next.csv"))
    press(page, "Month first")
    press(page, "Decimal comma")
    sees(page, "2024-01-02 to 2024-03-04")
    sees(page, "1,250 to 2,500")


def test_a_dropped_file_is_read_again_with_another_type(page, server_url):
    page.goto(server_url)
    dragged = page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'a.csv')); return data }",
        '"post ""code""",y\n7,1\n8,2\n7,3\n',
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": dragged})
    page.locator("select[name=types]").first.select_option(label="category")
    expect(page.locator(".columns .text").first).to_have_text("7, 8")


def test_a_refusal_keeps_the_form_and_a_long_training_is_cancelled(page, server_url, name):
    values = np.random.default_rng(0).normal(size=(8000, 4)).round(3)
    upload(page, server_url, "a,b,c,y\n" + "\n".join(",".join(map(str, row)) for row in values))
    page.get_by_label("Model name").fill(name)
    page.locator("[name=algorithm]").select_option("svr")
    page.get_by_text("Support vector regression parameters").click()
    page.locator("[name='svr.C']").fill("-1")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("greater than 0")
    page.locator("[name='svr.C']").fill("1000 3000 10000")
    press(page, "Train")
    expect(page.get_by_role("progressbar", name="Training")).to_be_visible()
    press(page, "Cancel the training")
    sees(page, "The training was cancelled")


def test_a_lost_connection_is_said_in_the_page(page, api, server_url, name):
    train(api, name, **line())
    page.goto(f"{server_url}/console/models/{name}/versions/1/predict")
    page.context.set_offline(True)
    press(page, "Predict")
    sees(page, "The server did not answer.")


def test_a_plot_that_cannot_be_drawn_says_why(page, api, server_url, name):
    train(api, name, {"x": np.arange(30) * 1e200, "y": np.arange(30.0)}, target="y", algorithm="linear")
    page.goto(f"{server_url}/console/models/{name}/versions/1")
    page.get_by_label("Effect of").scroll_into_view_if_needed()
    expect(page.locator(".plot.failed")).to_contain_text("cannot be drawn")
