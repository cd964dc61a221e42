"""The quick ways to read a large body and to write a small reply change no answer."""

import json
import random

import pytest

from ordinate.api import json_pieces
from tests.support.calls import line, refused, succeeded, train

CELLS = [1, 2.5, None, True, "a", "],[", '"],["', "},{", [[1], [2]], {"rows": [[1], [2]]}, *[3] * 30]


def random_body(rng):
    """Repeated keys, nested tables and text that looks like a cut; a third have a damaged byte."""

    def member():
        rows = [rng.choices(CELLS, k=2) for _ in range(rng.randint(0, 8))]
        return f'"{rng.choice(["rows", "rows", "other"])}": {json.dumps(rows)}'

    text = "{" + ",".join(member() for _ in range(rng.randint(1, 3))) + "}"
    if rng.random() < 1 / 3:
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", "]", "[", ",", '"']) + text[at + 1 :]
    return text.encode()


def test_a_parse_in_pieces_equals_one_parse(monkeypatch):
    monkeypatch.setattr(json_pieces, "PIECE_BYTES", 12)
    rng = random.Random(0)
    parsed = {body: json_pieces.parse_in_pieces(body) for body in (random_body(rng) for _ in range(5000))}
    taken = {body: document for body, document in parsed.items() if document is not None}
    assert len(taken) > 200
    assert taken == {body: json.loads(body) for body in taken}


@pytest.fixture
def path(api, name):
    train(api, name, **line())
    return f"/models/{name}/predict"


def test_a_body_of_megabytes_keeps_its_rows_and_the_fields_after_them(api, path):
    short = succeeded(api.post(path, json={"rows": [{"x": x} for x in range(25)], "interval": 0.9}))
    long = succeeded(api.post(path, json={"rows": [{"x": x} for x in range(25)] * 6000, "interval": 0.9}))
    assert long["predictions"] == short["predictions"] * 6000
    assert long["upper"] == pytest.approx(short["upper"] * 6000)


@pytest.mark.parametrize("others", [1, 2.5])
@pytest.mark.parametrize("cell", [True, False, "many", [1]])
def test_one_bad_cell_among_many_is_refused(api, path, cell, others):
    refused(api.post(path, json={"columns": ["x"], "rows": [[others]] * 500 + [[cell]]}), 422)


def test_a_reply_is_the_same_whether_or_not_the_connection_stays_open(api, path):
    kept, closed = (
        api.post(path, json={"rows": [{"x": 3}]}, headers={"Connection": wish, "X-Request-Id": "a"})
        for wish in ("keep-alive", "close")
    )
    assert closed.headers.pop("connection") == "close"
    assert kept.content == closed.content
    assert {**kept.headers, "date": closed.headers["date"]} == dict(closed.headers)
