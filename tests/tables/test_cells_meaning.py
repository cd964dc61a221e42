"""A cell is never half read, and means at predict what it meant in training."""

import io
import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from tests.support.calls import post_table, predict, refused, succeeded, train
from tests.support.reading import batch, cells, column_of, read, refusal, xlsx

MANY = range(1, 31)


def notes(text, **options):
    return {note.code: note.message for note in read(text, **options).notes}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["850000", "1.2 million", "1.5 million", "3.5 Million"], [850_000, 1.2e6, 1.5e6, 3.5e6]),
        (["95000", "1.2 Lakh", "4.5 Lakh", "1.1 Cr"], [95_000, 120_000, 450_000, 1.1e7]),
        (["950", "127K", "1.2M", "2.5B"], [950, 127_000, 1.2e6, 2.5e9]),
        (["100K", "127K"], [100_000, 127_000]),
        (["135万", "1.2亿", "9800"], [1_350_000, 1.2e8, 9800]),
        (["135万元", "98万元"], [1_350_000, 980_000]),
        (["$5m", "$1.2bn", "($300k)"], [5e6, 1.2e9, -300_000]),
        (["1,5 M€", "850 k€", "2 Mio. €"], [1.5e6, 850_000, 2e6]),
        (["Rs. 4.5 Lakh", "Rs. 95,000"], [450_000, 95_000]),
        (["5 m", "12.5 m"], [5, 12.5]),
        (["5km", "12km"], [5, 12]),
        (["293.1 K", "300 K"], [293.1, 300]),
        (["5千克", "7千克"], [5, 7]),
        (["40.5平米", "43平米"], [40.5, 43]),
        (["40 m2", "43m2"], [40, 43]),
        (["23.4kmpl", "17kmpl"], [23.4, 17]),
        (["900 sq ft", "1200 sq ft"], [900, 1200]),
        (["125 b", "120 ", "37 ep", ": ", ": c"], [125, 120, 37, None, None]),
        (["126 p", "118 p", "38"], [126, 118, 38]),
        (["8.1*", "9.1", "120.3#", "7 (p)", "---"], [8.1, 9.1, 120.3, 7, None]),
        (["1h 30m", "2h", "45m", "1d 2h"], [1.5, 2, 0.75, 26]),
        (["90 min", "2 hours"], [1.5, 2]),
        (["PT1H30M", "PT45M"], [1.5, 0.75]),
        (["0 days 01:30:00", "1 days 00:00:00"], [1.5, 24]),
        (["25:30:00", "-0:30:00"], [25.5, -0.5]),
        (["15833943400000000", "16970789200000000"], [1.58339434e16, 1.69707892e16]),
    ],
)
def test_numbers_are_read_whole_in_training_and_at_predict(written, expected):
    table = read(column_of(*written))
    assert table.frame["x"].to_list() == expected
    assert [batch(table, column_of(cell)).table.frame["x"][0] for cell in written] == expected


@pytest.mark.parametrize(
    "written",
    [
        ["4WD", "2WD"] * 5,
        ["1B", "2B", "3B"] * 5,
        ["1", "2", "2*"] * 5,
        ["1d", "7d", "1m", "3m"],
        ["#1", "#2"],
        ["1st", "2nd", "3rd"],
        ["9007199254740992000", "9007199254740992001", "9007199254740992002"],
        ["1234567890123456789", "5234567890123456789"],
        ["4111111111111111", "5500005555555559"],
    ],
)
def test_labels_and_long_codes_stay_as_written(written):
    assert cells(column_of(*written))["x"] == written


@pytest.mark.parametrize(
    "written",
    [
        ["850000", "920000", "1.2 mil", "1.5 mil", "3.5 mil"],
        [*MANY, "12B"],
        [*MANY, "30 sec"],
        [*MANY, "5 m"],
        [*(f"{n} kg" for n in MANY), "500 g"],
    ],
)
def test_a_suffix_that_cannot_be_read_is_refused(written):
    assert refusal(read, column_of(*written)).errors[0].column == "x"


@pytest.mark.parametrize(
    "written",
    [
        [f"{n} {('kg', 'g', 'lb')[n % 3]}" for n in MANY],
        [f"{n}0-{n}5" for n in MANY],
        [f"<{n}" for n in MANY],
        *([f"{n}{rest}" for n in MANY] for rest in (".2±0.2", ".6D+02", " 1/2", "'11")),
    ],
)
def test_numbers_that_become_a_category_come_with_the_reason(written):
    assert "one unit" in notes(column_of(*written))["mixed_column"]


def test_cells_that_came_as_numbers_count_as_plain_ones():
    def column(*values):
        return json.dumps([{"x": value} for value in values])

    assert refusal(read, column(*MANY, "12O")).code == "invalid_cells"
    assert refusal(read, column(*MANY, "12B")).code == "invalid_cells"
    assert cells(column(850000, "1.2 million"))["x"] == [850_000, 1_200_000]
    assert cells(column(120, "125 b"))["x"] == [120, 125]


def test_codes_that_look_like_exponents_stay_as_written():
    codes = [f"{n + 10}E{n + 100}" for n in range(5)]
    assert cells(json.dumps([{"x": code} for code in codes]))["x"] == codes


def test_notes_say_what_was_multiplied_and_left_out():
    assert "'K' by 1,000" in notes(column_of("900", "1.2K"))["unit"]
    assert "'p'" in notes(column_of("125 p", "120"))["flags"]


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        ("time", "20180101:0130", datetime(2018, 1, 1, 1, 30)),
        ("YYYYMMDD", "20140131", datetime(2014, 1, 31)),
        ("MESS_DATUM", "2023010113", datetime(2023, 1, 1, 13)),
        ("period", "202403", datetime(2024, 3, 1)),
        ("OrderDate", "45324", datetime(2024, 2, 2)),
        ("date", "45324.75", datetime(2024, 2, 2, 18)),
        ("x", "2024-02-01 24:00", datetime(2024, 2, 2)),
        ("x", "2024年2月3日", datetime(2024, 2, 3)),
        ("sales_per_day", "45324", 45324),
        ("sales to date", "45324", 45324),
        ("timestamp", "1712121212", 1712121212),
    ],
)
def test_digits_are_dates_under_a_name_that_says_so(name, written, expected):
    text = f"{name},n\n{written},1\n"
    assert cells(text)[name] == batch(read(text), text).table.frame[name].to_list() == [expected]


@pytest.mark.parametrize("mark", "/-.")
def test_a_year_that_may_come_first_is_asked_about(mark):
    days, pattern = [datetime(2024, 1, 1) + timedelta(n) for n in range(60)], mark.join(["%y", "%m", "%d"])
    text = column_of(*(day.strftime(pattern) for day in days))
    assert refusal(read, text).options == ["date_format"]
    assert cells(text, date_format=pattern)["x"] == days
    assert cells(column_of(*(day.strftime(mark.join(["%d", "%m", "%y"])) for day in days)))["x"] == days


def test_naming_one_blank_does_not_vouch_for_a_placeholder():
    text = column_of(*MANY, "12O", -999, -999)
    assert "missing=-999" in refusal(read, text, missing=["12O"]).detail
    assert cells(text, missing=["12O", ""])["x"][-3:] == [None, -999, -999]


def test_an_absent_column_is_refused_with_every_column_of_the_file():
    detail = refusal(batch, read("age,size\n1,2\n"), "age,sales\n1,2\n").detail
    assert "It has 'age', 'sales'." in detail


@pytest.fixture(scope="module")
def kinds(api):
    """Its prediction is the sum of its columns."""
    rows = [(n * 37 % 50 + 2, n % 7 / 10, n % 5, n % 2, n * n % 11 + 1) for n in range(40)]
    table = [
        {
            "plain": p,
            "share": s,
            "rate": f"{r}%",
            "flag": f,
            "big": f"{b}K",
            "y": p + s + r / 100 + f + b * 1000,
        }
        for p, s, r, f, b in rows
    ]
    train(api, "summed", table, target="y", algorithm="linear")
    return lambda **row: post_table(
        api, "/models/summed/predict", [{"plain": 0, "share": 0, "rate": 0, "flag": 0, "big": 0} | row]
    )


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"share": "50%"}, 0.5),
        ({"rate": "3%"}, 0.03),
        ({"rate": 0.03}, 0.03),
        ({"flag": True}, 1),
        ({"flag": "yes", "plain": "40"}, 41),
        ({"big": "0.005M"}, 5000),
        ({"big": 5000}, 5000),
    ],
)
def test_a_cell_means_what_it_meant_in_training(kinds, row, expected):
    assert succeeded(kinds(**row))["predictions"] == pytest.approx([expected])


@pytest.mark.parametrize(
    "row", [{"plain": "50%"}, {"plain": "5K"}, {"plain": True}, {"rate": 3}, {"rate": "3"}]
)
def test_or_else_it_is_refused(kinds, row):
    assert refused(kinds(**row), 422, "invalid_cells")["errors"][0]["column"] in row


HOURS = [datetime(2024, 3, 1) + timedelta(hours=n) for n in range(24 * 21)]
PACIFIC = ZoneInfo("America/Los_Angeles")


def train_hourly(api, name, written, **options):
    """A model that gives 150 in the afternoon, by the clock of its rows, and 50 in the morning."""
    table = {"time": list(map(written, HOURS)), "y": [50 + 100 * (12 <= time.hour < 18) for time in HOURS]}
    train(api, name, table, target="y", algorithm="tree", params={}, folds=0, **options)

    def ask(time, **fields):
        return post_table(api, f"/models/{name}/predict", [{"time": time}], **fields)

    return ask


def test_trainings_one_offset_is_the_local_time(api, name):
    ask = train_hourly(api, name, lambda time: f"{time.isoformat()}-08:00")
    for time in ("2024-03-15T14:00:00", "2024-03-15T22:00:00Z", "2024-03-15T14:00:00-08:00"):
        assert succeeded(ask(time))["predictions"] == [150]
    assert succeeded(ask("2024-03-15T23:00:00", timezone="+01:00"))["predictions"] == [150]


def test_an_offset_needs_the_zone_of_a_training_that_had_none(api, name):
    ask = train_hourly(api, name, datetime.isoformat)
    assert refused(ask("2024-03-15T14:00:00-07:00"), 422, "ambiguous_value")["options"] == ["timezone"]
    assert succeeded(ask("2024-03-15T21:00:00Z", timezone=PACIFIC.key))["predictions"] == [150]
    assert "Europe/Paris" in refused(ask("2024-03-15T14:00:00", timezone="Mars/Base"), 422)["detail"]


def test_the_zone_of_a_training_holds_across_a_change_of_the_clocks(api, name):
    ask = train_hourly(api, name, lambda time: time.replace(tzinfo=PACIFIC).isoformat(), timezone=PACIFIC.key)
    times = ["2024-03-05T12:00:00", "2024-03-05T20:00:00Z", "2024-03-15T19:00:00Z", "2024-03-05T19:00:00Z"]
    assert [succeeded(ask(time))["predictions"][0] for time in times] == [150, 150, 150, 50]


def test_several_offsets_leave_the_local_time_unknown():
    trained = read(column_of("2024-03-01T10:00-08:00", "2024-03-20T10:00-07:00"))
    assert refusal(batch, trained, column_of("2024-03-21T10:00")).options == ["timezone"]


def test_days_take_an_offset_as_it_is_written():
    sent = batch(read(column_of("2024-03-01", "2024-03-02")), column_of("2024-03-05T00:00+09:00"))
    assert sent.table.frame["x"][0] == datetime(2024, 3, 5)


def test_a_typed_column_brings_its_own_zone():
    frame = pl.DataFrame({"x": [datetime(2024, 3, 1, 18, tzinfo=UTC)], "n": [1]})
    zoned = frame.with_columns(pl.col("x").dt.convert_time_zone(PACIFIC.key))
    trained = read(zoned.write_ipc_stream(None).getvalue())
    assert batch(trained, column_of("2024-07-01T10:00")).table.frame["x"][0] == datetime(2024, 7, 1, 17)


def test_long_codes_are_levels_in_json_too(api, name):
    codes = [9007199254740992000 + n % 3 for n in range(12)]
    train(api, name, {"account": codes, "y": [n % 3 * 10 for n in range(12)]}, target="y", algorithm="linear")
    rows = [{"account": codes[1]}, {"account": str(codes[2])}]
    assert predict(api, name, rows)["predictions"] == pytest.approx([10, 20])


def test_a_workbooks_id_and_day_are_kept_as_it_shows_them(api, kinds):
    header = ["id", "day", "plain", "share", "rate", "flag", "big"]
    book = xlsx([header, [1001, datetime(2024, 2, 3), 5, 0.5, 0, 1, 2000]])
    path = "/models/summed/predict?keep=id&keep=day"
    assert succeeded(api.post(path, content=book))["kept"] == {"id": [1001], "day": ["2024-02-03"]}
    reply = api.post(path, content=book, headers={"Accept": "text/csv"})
    assert pl.read_csv(io.BytesIO(reply.content), infer_schema=False).row(0)[:2] == ("1001", "2024-02-03")
