"""`Accept`, and calls from other sites' pages."""

import pytest

from tests.support.calls import refused, succeeded

PREDICT, ROWS = "/models/line/predict", {"rows": [{"x": 3}]}
JSON, CSV, ARROW = "application/json", "text/csv", "application/vnd.apache.arrow.stream"
SHOP = "https://shop.example"


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        ("*/*", JSON),
        ("text/*", CSV),
        ("TEXT/CSV ; charset=utf-8", CSV),
        ("*/*, text/csv", CSV),
        ("text/csv, application/json", CSV),
        ("text/csv;q=0.5, */*", JSON),
        ("text/csv;q=0.5, application/*;q=0.4", CSV),
        ("text/csv;header=present; q=0.1, application/json;q=0.2", JSON),
        ("application/*, application/json;q=0", ARROW),
        ("*/*, application/json;q=0", CSV),
        ("text/*, text/csv;q=0", JSON),
        ("text/csv;q=many", JSON),
        ("text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", JSON),
        ("application/xml", JSON),
    ],
)
def test_accept_chooses_the_reply(bounded, accept, expected):
    reply = bounded.api.post(PREDICT, json=ROWS, headers={"Accept": accept})
    assert reply.headers["content-type"].partition(";")[0] == expected


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        (
            "application/openmetrics-text;version=1.0.0;q=0.5,text/plain;version=0.0.4;q=0.3,*/*;q=0.2",
            "text/plain",
        ),
        ("application/json, text/plain, */*", JSON),
        ("application/*", JSON),
    ],
)
def test_accept_chooses_between_prometheus_and_json(bounded, accept, expected):
    assert (
        bounded.api.get("/metrics", headers={"Accept": accept}).headers["content-type"].startswith(expected)
    )


def preflight(api, origin):
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    return api.options(PREDICT, headers={"Origin": origin, **asked})


@pytest.mark.parametrize("origin", [SHOP, "http://localhost:5173"])
def test_a_listed_origin_reads_replies_and_errors(bounded, origin):
    allowed = preflight(bounded.api, origin)
    assert allowed.headers["access-control-allow-headers"] == "authorization"
    headers = {"Origin": origin, "Sec-Fetch-Site": "cross-site"}
    predicted = bounded.api.post(PREDICT, json=ROWS, headers=headers)
    assert succeeded(predicted)["predictions"] == pytest.approx([7])
    assert "Ordinate-Version" in predicted.headers["access-control-expose-headers"]
    for reply in (allowed, predicted, bounded.api.get("/models/absent", headers=headers)):
        assert reply.headers["access-control-allow-origin"] == origin
        assert "access-control-allow-credentials" not in reply.headers


def test_no_other_origin_is_let_in(bounded, api):
    for client, origin in ((bounded.api, f"{SHOP}.net"), (bounded.api, "null"), (api, SHOP)):
        reply = client.post(PREDICT, json=ROWS, headers={"Origin": origin})
        refused(reply, 403, "foreign_origin")
        assert "access-control-allow-origin" not in {**reply.headers, **preflight(client, origin).headers}
