"""What is typed, ticked and chosen is what is predicted and trained, in headless Chromium."""

import csv

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    as_file,
    choose_file,
    follow,
    press,
    sees,
    skip_plots,
    type_into,
    upload,
    wait_for_training,
)
from tests.support.calls import SUNGLASSES, line, predict, slow, submit, succeeded, train
from tests.support.typed_cells import TYPED, train_on_written_cells


@pytest.fixture(scope="module")
def written(api):
    return train_on_written_cells(api)


def coded_table(marker):
    """`marker` makes it a table that no other test has stored."""
    rows = (f"{1000 + row % 3},{row},{row % 7},{1 + row % 2},{2 * row + row % 3 + 1}\n" for row in range(60))
    return f"zip,x,{marker},w,y\n" + "".join(rows)


def request_of(api, name, number):
    return succeeded(api.get(f"/models/{name}/versions/{number}", params={"wait": 60}))["request"]


def test_typed_cells_mean_what_they_do_in_a_file(page, api, server_url, written):
    page.goto(f"{server_url}/console/models/{written}/versions/1/predict")
    expect(page.get_by_label("day")).to_have_attribute("type", "date")
    expect(page.get_by_label("rate %")).to_be_visible()
    for column, (text, _) in TYPED.items():
        type_into(page, column, text)
    page.mouse.wheel(0, 200)
    page.get_by_label("day").fill("2024-01-15")
    page.keyboard.press("Enter")
    row = {column: value for column, (_, value) in TYPED.items()} | {"day": "2024-01-15"}
    expect(page.locator(".answer")).to_be_visible()
    shown = float(page.locator(".answer").get_attribute("title"))
    assert shown == pytest.approx(predict(api, written, [row])["predictions"][0], rel=1e-12)
    sees(page, "rate 6,4%")
    type_into(page, "dose", "much\n")
    expect(page.get_by_role("alert")).to_have_text("dose: 'much' is not a number.")


def test_an_interval_is_not_rounded_away(page, api, server_url, name):
    noise = np.random.default_rng(0).normal(0, 0.05, 200)
    train(api, name, {"x": np.arange(200.0), "y": 1013.2 + noise}, target="y", algorithm="linear")
    page.goto(f"{server_url}/console/models/{name}/versions/1/predict")
    press(page, "Predict")
    expect(page.locator(".answer")).to_contain_text("1,013.2")
    lower, upper = page.locator("#prediction p b").all_inner_texts()
    assert lower < page.locator(".answer").inner_text() < upper


def test_the_button_is_near_with_hundreds_of_features(page, api, server_url, name):
    cells = np.random.default_rng(0).normal(size=(402, 30))
    train(
        api,
        name,
        {f"c{at}": column for at, column in enumerate(cells)},
        target="c0",
        algorithm="tree",
        params={},
    )
    page.goto(f"{server_url}/console/models/{name}/versions/1/predict")
    assert page.get_by_role("button", name="Predict").bounding_box()["y"] < 1200
    press(page, "Predict")
    expect(page.locator(".answer")).to_be_visible()


def test_choices_outlast_reading_again_and_back_and_start_the_next_version(page, api, server_url, name):
    skip_plots(page)
    upload(page, server_url, coded_table(name))
    type_into(page, "Model name", name)
    page.get_by_label(f"Leave out {name}").check()
    page.locator("[name=algorithm]").select_option("linear")
    page.get_by_text("Linear regression parameters").click()
    type_into(page, "alpha", "1,10,100")
    page.get_by_text("Weights, transforms and interactions").click()
    page.get_by_label("Row weights").select_option("w")
    page.get_by_role("group", name="Take the logarithm of").get_by_label("y", exact=True).check()
    page.get_by_label("Interaction 1, column 1").select_option("zip")
    page.get_by_label("Interaction 1, column 2").select_option("x")
    page.get_by_label("Type of zip").select_option(label="category")
    sees(page, "1000, 1001, 1002")
    press(page, "Train")
    wait_for_training(page)
    sees(page, "What was asked for")
    asked = {
        "algorithm": "linear",
        "exclude": [name],
        "weight": "w",
        "transforms": {"y": "log"},
        "interactions": [["zip", "x"]],
        "types": {"zip": "category"},
    }
    first = request_of(api, name, 1)
    assert (first | asked, first["params"]["alpha"]) == (first, [1, 10, 100])
    tables = succeeded(api.get("/datasets", params={"limit": 1000}))["items"]
    assert [table["name"] for table in tables if name in str(table["columns"])] == ["table.csv"]

    page.go_back()
    expect(page.get_by_label("Model name")).to_have_value(name)
    expect(page.locator("[name='linear.alpha']")).to_have_value("1,10,100")
    expect(page.get_by_label(f"Leave out {name}")).to_be_checked()
    page.goto(f"{server_url}/console/models/{name}/versions/1")

    follow(page, "Train again")
    press(page, "Train")
    wait_for_training(page)
    sees(page, "version 2")
    follow(page, "Versions")
    choose_file(page, as_file(coded_table(name) + "1001,60,1,1,122\n"))
    sees(page, "61 rows")
    press(page, "Train")
    sees(page, "version 3")
    for number in (2, 3):
        assert request_of(api, name, number) | {"dataset": None} == first | {"dataset": None}


def test_levels_and_limits_are_typed_and_start_the_next_version(page, api, server_url, name):
    sizes, sides = ["small", "big, not huge", "huge"], ["left", "right"]
    rows = (
        f'"{sizes[row % 3]}",{sides[row % 2]},{10 * (row % 3) + row % 2 + row % 5}\n' for row in range(60)
    )
    typed = {
        "Reference level": ("side", "right"),
        "Order of levels": ("size", "\n".join(sizes)),
        "Lowest prediction": ("y", "none"),
        "Highest prediction": ("y", "20.5"),
    }
    skip_plots(page)
    upload(page, server_url, "size,side,y\n" + "".join(rows))
    type_into(page, "Model name", name)
    page.locator("[name=algorithm]").select_option("linear")
    page.get_by_text("Levels and limits").click()
    for label, (_, text) in typed.items():
        type_into(page, f"{label} 1, value", text)
    press(page, "Train")
    sees(page, "give each row a column of its own")
    for label, (column, _) in typed.items():
        page.get_by_label(f"{label} 1, column").select_option(column)
    press(page, "Train")
    wait_for_training(page)
    follow(page, "Train again")
    press(page, "Train")
    wait_for_training(page)
    asked = {
        "reference": {"side": "right"},
        "order": {"size": sizes},
        "minimum": {"y": None},
        "maximum": {"y": 20.5},
    }
    for number in (1, 2):
        request = request_of(api, name, number)
        assert {field: request[field] for field in asked} == asked


def test_a_training_that_ends_does_not_cancel_a_click_on_a_link(page, api, server_url, name):
    version = submit(api, name, **slow())
    page.goto(f"{server_url}/console{version}")
    observer = "new MutationObserver(() => console.log('ended'))"
    page.evaluate(f"{observer}.observe(document.body, {{childList: true}})")

    def end_the_training_first(route):
        with page.expect_console_message(lambda message: message.text == "ended"):
            succeeded(api.post(f"{version}/cancel"))
        route.continue_()

    page.route("**/console/datasets", end_the_training_first)
    follow(page, "Tables")
    expect(page).to_have_title("Tables · Ordinate")


def test_a_type_is_changed_when_the_browser_no_longer_has_the_file(page, api, server_url, name):
    dataset = succeeded(api.post("/datasets", content=coded_table(name)), 201)["id"]
    form = {"model": name, "target": "y", "algorithm": "linear", "types": "category:zip"}
    api.post(f"/console/datasets/{dataset}/train", files={key: (None, text) for key, text in form.items()})
    assert request_of(api, name, 1)["types"] == {"zip": "category"}
    page.goto(f"{server_url}/console/datasets/{dataset}")
    page.get_by_label("Type of w").select_option(label="category")
    expect(page.locator(".columns .text").nth(3)).to_have_text("1, 2")


def test_the_form_takes_no_change_that_reading_again_would_lose(page, server_url, name):
    was_inert = []

    def look_at_the_form(route):
        was_inert.append(page.locator("#train").evaluate("form => form.inert"))
        route.continue_()

    upload(page, server_url, coded_table(name))
    page.route("**/read", look_at_the_form)
    page.get_by_label("Type of zip").select_option(label="category")
    sees(page, "1000, 1001, 1002")
    assert was_inert == [True]


def test_a_new_model_does_not_replace_a_live_one_unasked(page, api, server_url, name):
    train(api, name, **line())
    page.goto(server_url)
    choose_file(page, as_file(coded_table(name), f"{name}.csv"))
    expect(page.get_by_label("Model name")).to_have_value(f"{name}-2")
    type_into(page, "Model name", "2024-sales\n")
    sees(page, "Start with a letter")
    type_into(page, "Model name", f"{name}\n")
    sees(page, f"There is already a model named {name}")
    assert len(succeeded(api.get(f"/models/{name}/versions"))["items"]) == 1


def test_a_corrected_file_is_read_when_it_is_chosen_again(page, server_url, tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("x,y\n" + "1,2\n" * 30 + "12O,3\n")
    page.goto(server_url)
    choose_file(page, file)
    sees(page, "Line 32")
    file.write_text("x,y\n" + "1,2\n" * 30 + "120,3\n")
    choose_file(page, file)
    sees(page, "31 rows")


def test_the_line_of_the_names_is_picked_by_a_click(page, server_url):
    upload(
        page, server_url, "site,reading\nnorth,height\n" + "".join(f"s{row % 3},h{row}\n" for row in range(9))
    )
    page.get_by_text("Read it differently").click()
    press(page, "Pick the line of the names")
    press(page, "Line 2")
    expect(page.locator(".columns tbody th")).to_have_text(["north", "height"])


def test_a_rollback_from_a_stale_page_moves_nothing(page, api, server_url, name):
    for slope in (1, 2, 3):
        train(api, name, **line(slope))
    page.goto(f"{server_url}/console/models/{name}")
    follow(page, "Roll back to version 2")
    sees(page, "in place of version 3")
    succeeded(api.post(f"/models/{name}/rollback"))
    press(page, "Roll back to version 2")
    sees(page, "it was not moved")
    assert succeeded(api.get(f"/models/{name}"))["aliases"] == {"live": 2}


def test_a_scored_file_keeps_its_columns_and_marks_its_warnings(page, api, server_url, name):
    train(api, name, **line())
    page.goto(f"{server_url}/console/models/{name}/versions/1/score")
    choose_file(page, as_file("customer,x\nann,1\nbob,9000\n"), "predict for")
    with page.expect_download() as download:
        press(page, "Download predictions")
    saved = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert [(row["customer"], row["row_warnings"]) for row in saved] == [
        ("ann", ""),
        ("bob", "out_of_range: x"),
    ]
    expect(page.locator(".command").first).to_contain_text("keep=%2A&mark_warnings=true")


def test_true_values_are_uploaded_and_give_the_accuracy(page, api, server_url, name):
    train(api, name, **line())
    predict(api, name, [{"order": f"o{x}", "x": x} for x in range(10)], record_by="order")
    page.goto(f"{server_url}/console/models/{name}/accuracy")
    sees(page, "No true values yet")
    choose_file(page, as_file("order,y\n" + "".join(f"o{x},{2 * x + 1.5}\n" for x in range(11))))
    type_into(page, "Column of ids", "order\n")
    sees(page, "10 rows matched a recorded prediction. 1 did not, such as o10.")
    sees(page, "off by 0.5")


def test_a_plot_and_its_menu_agree_after_back(page, api, server_url, name):
    train(api, name, SUNGLASSES.read_bytes(), target="sales", algorithm="linear")
    page.goto(f"{server_url}/console/models/{name}/versions/1")
    page.get_by_label("Effect of").select_option(index=2)
    follow(page, "Predict")
    page.go_back()
    menu = page.get_by_label("Effect of")
    expect(page.locator("figure", has=menu).locator("img")).to_have_attribute("src", menu.input_value())
