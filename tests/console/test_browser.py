"""The console as people use it, in headless Chromium."""

import csv
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import as_file, follow, press, run_copied, sees, sign_in, upload, wait_for_traffic
from tests.support.calls import SUNGLASSES, line, predict, succeeded, train

HOSTILE = "<script>alert(1)</script> $x$ \"q\" 'a' $(echo b)"
LEVEL = "<img src=x onerror=alert(2)> it's"
PHONE = {"width": 360, "height": 700}


def assert_plots_drawn(page, count):
    expect(page.locator(".plot")).to_have_count(count)
    for plot in page.locator(".plot").all():
        plot.scroll_into_view_if_needed()
        expect(plot).to_have_class(re.compile("drawn"))
    expect(page.locator(".plot.failed")).to_have_count(0)


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url


def tab_to(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"Tab never reaches {selector}")


def test_the_whole_journey_with_a_key_behind_a_proxy(page, closed, name):
    api, key = closed.server.api, closed.keys["admin"]
    assert page.goto(f"{closed.url}/").status == 401
    sign_in(page, "wrong")
    sees(page, "unknown or revoked")
    sign_in(page, key)

    page.set_input_files("[type=file]", SUNGLASSES)
    sees(page, "200 rows · 5 columns")
    expect(page.get_by_label("Column to predict")).to_have_value("sales")
    expect(page.get_by_label("Model name")).to_have_value("sunglasses")
    page.get_by_label("Model name").fill(name)
    press(page, "Train")
    expect(page.locator(".board .chosen")).to_have_count(1)
    assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
    r2 = succeeded(api.get(f"/models/{name}/metrics"))["validation"]["sales"]["r2"]
    sees(page, f"It explains {r2:.0%} of the variation in sales.")
    sees(page, "The levels of region are compared with")
    assert_plots_drawn(page, 6)

    follow(page, "Drift")
    sees(page, "No predictions in this period.")
    follow(page, "Predict")
    row = {"age": 30, "population": 40000, "sunshine": 2000}
    for column, value in row.items():
        page.get_by_label(column, exact=True).fill(str(value))
    page.get_by_label("region").select_option("south")
    press(page, "Predict")
    expected = predict(api, name, [row | {"region": "south"}], interval=0.9, explain=True)
    expect(page.locator(".answer")).to_have_text(f"{expected['predictions'][0]:,.0f}")
    sees(page, f"Between {expected['lower'][0]:,.0f} and {expected['upper'][0]:,.0f}")
    expect(page.locator(".why .bar")).to_have_count(4)
    assert run_copied(page, ORDINATE_API_KEY=key, CURL_CA_BUNDLE=closed.certificate) == expected
    assert "odd" not in page.content()

    follow(page, "Score a file")
    page.get_by_label("Drop the rows to predict for").set_input_files(SUNGLASSES)
    with page.expect_download() as download:
        press(page, "Download predictions")
    sees(page, "Saved 200 predictions")
    saved = csv.DictReader(download.value.path().read_text().splitlines())
    direct = predict(api, name, SUNGLASSES.read_bytes())["predictions"]
    assert [float(each["prediction"]) for each in saved] == pytest.approx(direct)
    page.get_by_label("Drop rows with true values").set_input_files(SUNGLASSES)
    press(page, "Check the model")
    sees(page, "Latest check · 200 rows")

    predict(api, name, [row | {"age": 90, "region": "south"}] * 1000)
    wait_for_traffic(api, name, 1000)
    follow(page, "Drift")
    sees(page, "Recent rows differ from the training data in age")

    sees(page, "Training")
    expect(page.locator(".drift[open] .bar").first).to_be_visible()

    follow(page, "Train again")
    page.get_by_label("Leave out age").check()
    page.locator("[name=algorithm]").select_option("tree")
    page.get_by_text("Decision tree parameters").click()
    page.locator("[name='tree.max_depth']").fill("2, 3")
    page.get_by_text("More options").click()
    page.get_by_label("Promote").select_option("never")
    press(page, "Train")
    sees(page, "This version did not go live.")
    page.get_by_label("Depth").select_option("2")
    assert_plots_drawn(page, 5)
    second = succeeded(api.get(f"/models/{name}/versions/2"))
    assert second["params"]["max_depth"] in (2, 3)
    assert "age" not in [feature["name"] for feature in second["features"]]

    follow(page, "Versions")
    press(page, "Compare")
    page.wait_for_url("**/compare?*")
    expect(page.get_by_role("row", name="R²").locator("td").first).to_contain_text(f"{r2:.3f} better")
    follow(page, "Make live: version 2")
    sees(page, f"Make version 2 of {name} live?")
    press(page, "Make live")
    sees(page, "Callers get version 2.")
    follow(page, "Roll back to version 1")
    page.get_by_label("Reason").press_sequentially("It was worse.\n")
    sees(page, "Rolled back from version 2 to 1. It was worse.")
    assert succeeded(api.get(f"/models/{name}"))["aliases"] == {"live": 1}

    follow(page, "Delete model")
    press(page, "Delete the model")
    expect(page).to_have_url(f"{closed.url}/")
    assert api.get(f"/models/{name}").status_code == 404
    press(page, "Sign out")
    sees(page, "This server needs a key.")
    assert page.context.cookies() == []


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
