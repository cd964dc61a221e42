"""What the console sends, without a browser."""

import re

import pytest

from ordinate.console import wording
from ordinate.schemas.metrics import Scores
from ordinate.schemas.params import PARAMS
from ordinate.schemas.training import TrainSpec
from tests.support.browser import wait_for_traffic
from tests.support.calls import SUNGLASSES, line, post_train, predict, succeeded, train
from tests.support.database import sql

VERSION_PAGES = ["", "/predict", "/score", "/drift"]


def post_form(client, path, fields):
    return client.post(path, files={name: (None, text) for name, text in fields.items()})


def test_pages_and_errors_carry_the_content_policy(api):
    for path, status in {
        "/": 200,
        "/console/nowhere": 404,
        "/console/models/absent": 404,
        "/?utm_source=mail": 200,
        "/?limit=0": 422,
    }.items():
        response = api.get(path)
        assert (response.status_code, response.headers["content-type"]) == (
            status,
            "text/html; charset=utf-8",
        )
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


def test_the_console_is_not_in_the_openapi_schema(api):
    assert not [path for path in api.get("/openapi.json").json()["paths"] if path == "/" or "console" in path]


def test_the_training_form_has_every_parameter_and_the_models_target(api, name):
    dataset = train(api, name, SUNGLASSES.read_bytes(), target="age", algorithm="linear")["dataset"]
    html = api.get(f"/console/datasets/{dataset}", params={"existing": name, "like": 1}).text
    declared = {
        f"{algorithm}.{field}" for algorithm, schema in PARAMS.items() for field in schema.model_fields
    }
    assert set(re.findall(r'name="(\w+\.\D\w*)"', html)) == declared
    named = set(re.findall(r'name="(\w+)', html))
    assert TrainSpec.model_fields.keys() - named == {"params", "interactions"}
    assert re.findall(r'value="(\w+)" selected', html) == ["age", "linear"]


@pytest.mark.parametrize("algorithm", PARAMS)
@pytest.mark.parametrize("fields", [{"target": ["sales", "age"]}, {"target": "sales", "folds": 0}])
def test_every_page_shows_several_targets_and_no_validation(api, name, algorithm, fields):
    train(api, name, SUNGLASSES.read_bytes(), algorithm=algorithm, params={}, **fields)
    succeeded(api.post(f"/models/{name}/evaluate", content=SUNGLASSES.read_bytes()))
    model = f"/console/models/{name}"
    for path in (model, f"{model}/compare?a=1&b=1", *(f"{model}/versions/1{tab}" for tab in VERSION_PAGES)):
        assert api.get(path).status_code == 200, path
    assert ("Not validated" in api.get(f"{model}/versions/1").text) == ("folds" in fields)
    answer = post_form(api, f"{model}/versions/1/predict", {"cell.0": ""}).text
    assert "Predicted sales" in answer
    assert "has a blank, which was filled in" in answer


def test_a_failed_training_says_why(api, name):
    problem = post_train(api, name, SUNGLASSES.read_bytes(), target="sales", time_limit=1e-6).json()
    assert problem["status"] == 422
    assert "The training failed" in api.get(f"/console/models/{name}/versions/1").text
    assert api.get(f"/console/models/{name}/versions/1/predict").status_code == 409
    assert ">failed<" in api.get(f"/console/models/{name}").text
    assert f"{name}, version 1" in api.get("/").text


def test_bad_forms_are_refused_in_a_page(api, name):
    dataset = train(api, name, **line())["dataset"]
    version = f"/console/models/{name}/versions/1"
    refusals = [
        api.post("/console/datasets", files={"file": ("empty.csv", b"")}),
        post_form(api, f"/console/datasets/{dataset}/train", {"model": "a/b", "target": "y"}),
        post_form(api, f"/console/datasets/{dataset}/train", {"model": name, "existing": name}),
        post_form(api, f"{version}/predict", {"cell.0": "many"}),
        post_form(api, f"{version}/predict", {"cell.0": "1", "interval": "2"}),
        api.post(f"{version}/predict-file", files={"file": ("other.csv", b"a,b\n1,2\n")}),
    ]
    assert [(each.status_code, 'role="alert"' in each.text) for each in refusals] == [(422, True)] * 6


def test_nothing_is_deleted_or_moved_without_a_question(api, name):
    train(api, name, **line())
    train(api, name, **line(3))
    model = f"/console/models/{name}"
    assert set(re.findall(r'method="post" action="([^"]+)"', api.get(model).text)) == {"/console/datasets"}
    for action in ("delete", "rollback", "aliases/live/delete", "versions/1/delete", "versions/1/promote"):
        assert f'method="post" action="{model}/{action}"' in api.get(f"{model}/{action}").text
    assert succeeded(api.get(f"/models/{name}"))["aliases"] == {"live": 2}
    assert api.post(f"{model}/aliases/live/delete").status_code == 303
    assert succeeded(api.get(f"/models/{name}"))["aliases"] == {}


def test_making_a_version_live_says_what_would_break(api, name):
    train(api, name, **line())
    train(api, name, SUNGLASSES.read_bytes(), target="sales", algorithm="linear")
    html = api.get(f"/console/models/{name}/versions/2/promote").text
    assert "Callers will break" in html
    assert "sales" in html
    assert "sunshine" in html


def test_earlier_choices_that_a_table_cannot_take_are_named(api, name):
    train(api, name, SUNGLASSES.read_bytes(), target="sales", algorithm="linear", weight="population")
    other = succeeded(api.post("/datasets", content=b"age,sales\n1,2\n2,3\n"), 201)["id"]
    html = api.get(f"/console/datasets/{other}", params={"existing": name, "like": 1}).text
    assert "The earlier choices for population do not apply" in html


def test_long_lists_are_searched_counted_and_paged(api, name):
    train(api, name, **line())
    train(api, name, **line(3))
    for move in range(21):
        succeeded(
            api.put(f"/models/{name}/aliases/live", json={"version": 1 + move % 2, "reason": f"n{move}"})
        )
    model = f"/console/models/{name}"
    earlier = re.search(r'href="([^"]+)">Earlier moves', api.get(model).text)[1]
    assert "n0" in api.get(earlier).text
    emptied = api.get(model, params={"cursor": 1}).text
    assert ("Nothing is left on this page" in emptied, "has no versions" in emptied) == (True, False)
    found = api.get("/", params={"search": name[3:]}).text
    assert re.findall(r"<strong>(m\w+)</strong>", found) == [name]
    assert 'Models <span class="muted">1<' in found


def test_drift_is_shown_for_the_hours_that_are_asked_for(sqlite_server, api, name):
    train(api, name, **line(rows=200))
    drift = f"/console/models/{name}/versions/1/drift"
    predict(api, name, [{"x": 1000 + row} for row in range(500)])
    wait_for_traffic(api, name, 500)
    assert "500 rows" in api.get(drift).text
    of_model = f"version_id in (select id from versions where model = '{name}')"
    sql(sqlite_server.database_url, f"update traffic set hour = hour - 30 where {of_model}")
    predict(api, name, [{"x": row} for row in range(200)])
    wait_for_traffic(api, name, 700)
    day, week = (api.get(drift, params={"hours": hours}).text for hours in (24, 168))
    assert ("200 rows" in day, "look like the training data" in day) == (True, True)
    assert ("700 rows" in week, "differ from the training data in x" in week) == (True, True)


def test_neighbouring_bins_of_drift_do_not_overlap(api, name):
    train(api, name, **line(rows=200))
    predict(api, name, [{"x": -5000}, {"x": 5000}])
    wait_for_traffic(api, name, 2)
    html = api.get(f"/console/models/{name}/versions/1/drift").text
    below, *ranges, above = re.findall(r'<th scope="row">(.*?)</th>', html.partition("</table>")[0])
    edges = [below.removeprefix("below "), *" to ".join(ranges).split(" to "), above.removeprefix("above ")]
    assert edges[::2] == edges[1::2]


def test_no_page_tells_its_reader_to_call_the_api(api, name):
    train(api, name, **line(promote="never"))
    model = f"/console/models/{name}"
    replies = [
        api.get(f"/console/models/{name}x"),
        api.get(f"{model}/versions/9"),
        api.get(f"{model}/rollback"),
        api.post(f"{model}/rollback"),
        api.post("/console/datasets", files={"note": (None, "x")}),
    ]
    for reply in replies:
        assert reply.is_client_error
        assert not re.search(r"curl|(GET|PUT|POST|DELETE) /|`", reply.text), reply.text


@pytest.mark.parametrize(
    ("r2", "words"),
    [
        (1, "100%"),
        (0.99996, "99.9%"),
        (0.934, "93%"),
        (0.12, "only 12%"),
        (-3, "no better"),
        (None, "too little"),
    ],
)
def test_a_score_is_read_out_without_flattery(r2, words):
    assert words in wording.verdict(Scores(r2=r2), "sales")
