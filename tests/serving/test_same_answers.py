"""Any sequence of requests gives the same answers as JSON rows and as a file."""

import csv
import io
import json
import random
from datetime import datetime, timedelta

import pytest

from tests.support.calls import predict, train

TIMES = [datetime(2024, 1, 1) + timedelta(hours=37 * i) for i in range(60)]
# By column: its cells in training, then cells to send. Most requests draw from the first few of those.
COLUMNS = {
    "x": (
        [f"{i * 1.5}" for i in range(60)],
        [
            3,
            4.25,
            "40",
            "-0.5",
            None,
            "3.141",
            " 7 ",
            "1e2",
            "NA",
            "1,5",
            "1,250",
            "(4)",
            "$5",
            "Total",
            "5%",
        ],
    ),
    "rate": ([f"{i % 7}%" for i in range(60)], ["5%", 0.03, "0.02", "12.3 %", "-1e1%", "", "7", "3 kg"]),
    "price": (
        [f"${i * 37 % 50},000" for i in range(1, 50)] + ["$5"] * 11,
        ["$1,250", 900, "-$3", "€4", "$ -"],
    ),
    "start": ([f"{i % 24}:30" for i in range(60)], ["18:30", "6:15 pm", 7.5, "7.5", "25:61"]),
    "day": (
        [f"{time:%d/%m/%Y %H:%M}" for time in TIMES],
        [
            "03/02/2024 10:00",
            "2024-02-03",
            "3 Feb 2024",
            "2024-02-03T10:00:00.5Z",
            "2024Q1",
            "02/30/2024",
            "?",
        ],
    ),
    "volume": (
        [f"{i % 9 + 1}.5K" for i in range(60)],
        ["2.5K", 3000, "0.004M", "5 k", "7 p", "2*", "1.250K"],
    ),
    "local": (
        [f"{time:%Y-%m-%dT%H:%M}-08:00" for time in reversed(TIMES)],
        ["2024-02-03T14:00", "2024-02-03T14:00+05:30", "20240203:1400", "3.2.2024 24:00", 45324],
    ),
    "flag": ([0, 1, 1] * 20, [1, True, "no", "0", 0.5, "50%", "2"]),
    "region": (["North", "South", "7"] * 20, ["North", "north", 7, "7.0", "moon", None, " South", "NULL"]),
    "open": (["Yes", "No", "No", "No"] * 15, ["Yes", True, "no", 1, 0, "maybe", "NA"]),
}


@pytest.fixture(scope="module")
def model(api):
    table = {name: cells for name, (cells, _) in COLUMNS.items()}
    target = [random.Random(i).uniform(50, 150) for i in range(60)]
    train(api, "every-kind", table | {"y": target}, target="y", algorithm="linear", params={})
    return "/models/every-kind/predict"


def random_rows(rng):
    odd = rng.sample(sorted(COLUMNS), 2)
    return [
        {name: rng.choice(cells if name in odd else cells[:3]) for name, (_, cells) in COLUMNS.items()}
        for _ in range(rng.choice([1, 1, 2, 4]))
    ]


def as_csv(rows, separator=","):
    writer = csv.DictWriter(out := io.StringIO(), COLUMNS, delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue().encode()


def answer(response):
    assert response.status_code in (200, 422), response.text
    return response.json() if response.is_success else response.json()["code"]


def test_json_rows_and_a_json_file_agree_in_any_order(api, model):
    rng = random.Random(0)
    requests = [random_rows(rng) for _ in range(100)]
    first = [answer(api.post(model, json={"rows": rows})) for rows in requests]
    assert 40 < sum(isinstance(reply, dict) for reply in first) < 95
    for index in rng.sample(range(len(requests)), len(requests)):
        file = json.dumps(requests[index]).encode()
        assert answer(api.post(model, files={"file": file})) == first[index], requests[index]
        assert answer(api.post(model, json={"rows": requests[index]})) == first[index]


def test_json_rows_and_csv_agree_wherever_both_are_read(api, model):
    rng, compared = random.Random(1), 0
    for rows in (random_rows(rng) for _ in range(60)):
        replies = answer(api.post(model, json={"rows": rows})), answer(api.post(model, content=as_csv(rows)))
        if all(isinstance(reply, dict) for reply in replies):
            assert replies[0] == replies[1], rows
            compared += 1
    assert compared > 25


def test_a_small_csv_is_read_as_the_table_reader_reads_it(api, model):
    rng = random.Random(2)
    for rows in (random_rows(rng) for _ in range(80)):
        body = as_csv(rows, rng.choice(",,;\t"))
        # Any reading option sends a request to the table reader.
        assert answer(api.post(model, content=body)) == answer(
            api.post(f"{model}?types={{}}", content=body)
        ), body


def test_a_row_of_totals_changes_no_later_answer(api, name):
    region = ["North", "South"] * 15
    table = {"x": range(30), "z": [i % 4 for i in range(30)], "region": region}
    table["y"] = [i + 100 * (level == "North") for i, level in enumerate(region)]
    train(api, name, table, target="y", algorithm="linear")
    rows = [{"x": 1, "z": 1, "region": "South"}, {"x": 2, "z": 2, "region": "South"}]
    totalled = predict(api, name, [*rows, {"x": "Total", "z": 3, "region": "north"}])
    assert [warning["column"] for warning in totalled["warnings"]] == ["x"]
    assert predict(api, name, [{"x": 7, "z": 3, "region": "north"}])["predictions"] == pytest.approx([107])
