"""Numbers, dates and levels, and the type that a column of them gets."""

import random
from datetime import datetime

import pytest

from ordinate.schemas.tables import ReadOptions
from ordinate.tables.read import read_table
from tests.support.reading import LIMITS, cells, column_of, read, refusal

MANY = [str(i) for i in range(1, 31)]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["1,5", "1.299,50", "1 299,50", "1\u202f299", "-,5"], [1.5, 1299.5, 1299.5, 1299, -0.5]),
        (["1,234.5", "1,234", "1'234.5", "12,34,567"], [1234.5, 1234, 1234.5, 1234567]),
        (["1.234.567", "1.250"], [1234567, 1250]),
        (["1.250", "2.500"], [1.25, 2.5]),
        (["0,250", "1,250"], [0.25, 1.25]),
        (["$1,250", "-$3", "($4)", "$ -"], [1250, -3, -4, 0]),
        (["12,50 €", "1\xa0000 €", "3"], [12.5, 1000, 3]),
        (["5%", "12.3 %", "-0.7%", "0"], [0.05, 0.123, -0.007, 0]),
        (["\u22125", "(6)", "7-", "+8", "\uff11\uff12"], [-5, -6, -7, 8, 12]),
        (["1e3", "1.5E-2", ".5", "760."], [1000, 0.015, 0.5, 760]),
        (["1,5E+03", "2"], [1500, 2]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["36 months", "60 months"], [36, 60]),
        (["007.5", "010.0"], [7.5, 10]),
        (["NA", "N/A", "?", "-", "#N/A", "NaN", "\\N", "#DIV/0!", " null ", "1"], [None] * 9 + [1]),
        (["18:30", "6:15"], [18.5, 6.25]),
        (["18.30.00", "00.00.00"], [18.5, 0]),
        (["12:30 AM", "1:30 pm"], [0.5, 13.5]),
        (["3"] * 150 + ["2.75"], [3] * 150 + [2.75]),
        ([""] * 150 + ["2"], [None] * 150 + [2]),
    ],
)
def test_numbers(written, expected):
    assert cells(column_of(*written))["x"] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;y\n1.250;1,5\n2.500;2\n", [1250, 2500]),
        ("x;y\n1.250;1.5\n2.500;2\n", [1.25, 2.5]),
        ('x,y\n"1,250",1.5\n"2,500",2\n', [1250, 2500]),
        ("x;y\n" + "1.250;1\n" * 300 + "1.250;1,5\n", [1250] * 301),
        ("x;y\n" + "1,250;1\n" * 300 + "1,250;0.5\n", [1250] * 301),
    ],
)
def test_the_rest_of_the_file_settles_the_decimal_mark(text, expected):
    assert cells(text)["x"] == expected


@pytest.mark.parametrize("text", ['x,y\n"1,250",1\n', "x;y\n1,250;1\n", "x;y\n1.250;1\n", '[{"x": "1,250"}]'])
def test_a_mark_that_nothing_settles_needs_the_option(text):
    assert "`decimal`" in refusal(read, text).detail
    assert {cells(text, decimal=mark)["x"][0] for mark in ".,"} == {1.25, 1250}


@pytest.mark.parametrize(
    "stray",
    ["12O", "1_0", "inf", "1e999", "<0.5", "about 5", "1.2.3", "1,5", "5k", "10²", "true", "06 12 34"],
)
def test_a_stray_cell_among_numbers_is_refused(stray):
    error = refusal(read, column_of("0.5", "2.5", *MANY, stray))
    assert [(fault.row, fault.column) for fault in error.errors] == [(32, "x")]
    assert all(part in error.detail for part in (stray, "`types`", "`missing`"))


@pytest.mark.parametrize(
    "written",
    [["10", "12O", "30"], MANY + ["unknown"] * 40, ["$1", "$2", "$3", "$4", "€5"], ["5%", "6%", "7%", "8"]],
)
def test_other_columns_of_numbers_with_mistakes_are_refused(written):
    assert refusal(read, column_of(*written)).code == "invalid_cells"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["NA", "EU", "None", "", "NULL"], ["NA", "EU", "None", None, None]),
        (["01234", "75001", "NA"], ["01234", "75001", None]),
        (["0", "1", "2", "3+"] * 9, ["0", "1", "2", "3+"] * 9),
        (["01", "2A", "75"], ["01", "2A", "75"]),
        ([" café ", "cafe\u0301", "le\xa0thé"], ["café", "café", "le thé"]),
        (["a", "A"], ["a", "A"]),
        (["VRAI", "FAUX", "True", "NA"], ["true", "false", "true", None]),
        (["Yes", "No", "yes", "Yes"], ["Yes", "No", "Yes", "Yes"]),
    ],
)
def test_categories(written, expected):
    assert cells(column_of(*written))["x"] == expected


@pytest.mark.parametrize(
    "written",
    [
        ["F", "M"],
        ["1.2.10", "1.3.0"],
        ["2011-12", "2012-13"],
        ["10-19", "20-29"],
        ["may", "june"],
        [*(f"{n} rooms" for n in range(20)), "2 beds"],
        ["1 year", "2 years", "10+ years"],
    ],
)
def test_levels_that_resemble_something_else_stay_as_written(written):
    assert cells(column_of(*written))["x"] == written


def test_levels_that_differ_only_in_case_are_noted():
    assert [note.code for note in read(column_of("Nord", "nord")).notes] == ["similar_levels"]


DAY, MINUTE = datetime(2024, 4, 25), datetime(2024, 4, 25, 13, 5)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *(
            (day, DAY)
            for day in ("2024-04-25", "2024/4/25", "25/04/2024", "4/25/2024", "25.04.24", "25/04/24")
        ),
        *(
            (day, DAY)
            for day in ("25 Apr 2024", "25-APR-24", "April 25th, 2024", "25APR2024", "20240425T000000")
        ),
        *(
            (day, DAY)
            for day in ("jeudi 25 avril 2024", "25 avr. 2024", "25. April 2024", "Thu, 25 Apr 2024")
        ),
        *((time, MINUTE) for time in ("2024-04-25 13:05", "2024-04-25T13:05:00.000Z", "25/04/2024 13h05")),
        *(
            (time, MINUTE)
            for time in ("2024-04-25T15:05:00+02:00", "2024-04-25 08:05:00-05", "4/25/2024 1:05 PM")
        ),
        *((time, MINUTE) for time in ("2024-04-25 13:05:00 UTC", "Thu, 25 Apr 2024 13:05:00 GMT")),
        *((month, datetime(2024, 4, 1)) for month in ("2024-04", "Apr 2024", "04/2024")),
        ("25/04/65", datetime(1965, 4, 25)),
        ("03.04.2024", datetime(2024, 4, 3)),
        ("04/04/2024", datetime(2024, 4, 4)),
    ],
)
def test_dates(written, expected):
    assert cells(column_of(written, "NA"))["x"] == [expected, None]


def test_one_date_settles_the_order_for_its_column_and_its_file():
    table = cells("a,b\n03/04/2024,03/04/2024\n25/04/2024,05/04/2024\n")
    assert table["a"][0] == table["b"][0] == datetime(2024, 4, 3)


@pytest.mark.parametrize(
    ("written", "pattern", "first"),
    [
        (["03/04/2024", "05/04/2024"], "%m/%d/%Y", datetime(2024, 3, 4)),
        (["03/04/2024 10:30", "05/04/2024"], "%m/%d/%Y", datetime(2024, 3, 4, 10, 30)),
        (["24-01-05", "24-02-17"], "%y-%m-%d", datetime(2024, 1, 5)),
    ],
)
def test_dates_that_nothing_settles_need_the_option(written, pattern, first):
    assert "`date_format`" in refusal(read, column_of(*written)).detail
    assert cells(column_of(*written), date_format=pattern)["x"][0] == first


@pytest.mark.parametrize("stray", ["30/02/2024", "04/26/2024", "soon"])
def test_a_stray_cell_among_dates_is_refused(stray):
    assert refusal(read, column_of(*["25/04/2024"] * 9, stray)).errors[0].row == 9


def test_eight_digits_are_a_date_only_under_such_a_name():
    assert cells("date,n\n20240425,20240425\n") == {"date": [DAY], "n": [20240425]}


READINGS = [str(i / 2) for i in range(25)]


@pytest.mark.parametrize("sentinel", ["-200", "-200.0", "9999", "-999.9", "99"])
def test_a_repeated_isolated_round_extreme_is_ambiguous(sentinel):
    text = column_of(*READINGS, *[sentinel] * 6)
    assert f"missing={float(sentinel):g}" in refusal(read, text).detail
    assert cells(text, missing=[float(sentinel)])["x"][-1] is None
    assert cells(text, missing=[])["x"][-1] == cells(text, missing=[""])["x"][-1] == float(sentinel)


@pytest.mark.parametrize(
    "written",
    [
        [*READINGS, "9999"],
        [*["0"] * 90, *MANY, "1000", "1000"],
        [*range(400, 500, 5), *["500"] * 9],
        [*["0"] * 90, "100", "100"],
        ["0.01", "0.1", "1", "10", "100", "1000"] * 4,
        [*range(5000, 5030), "100", "100"],
        [*range(-90, 90, 7), "-100", "-100"],
    ],
)
def test_zeros_caps_and_designs_are_not(written):
    assert cells(column_of(*written))["x"] == [float(cell) for cell in written]


@pytest.mark.parametrize("mark", ".,")
def test_a_number_is_the_float_nearest_to_what_was_written(mark):
    rng = random.Random(0)
    written = [
        f"{rng.uniform(-1, 1) * 10 ** rng.randint(-3, 12):.{rng.randint(0, 17)}f}" for _ in range(5000)
    ]
    text = column_of(*(cell.replace(".", mark) for cell in written))
    assert cells(text)["x"] == list(map(float, written))


def test_money_with_three_places_is_not_taken_for_decimals():
    assert "`decimal`" in refusal(read, "x,y\n1.250 €,1\n980 €,2\n").detail


def test_the_types_and_missing_options():
    text = "zip,code,ok,n,kind\n75001.0,007,yes,tbd,tbd\n69002,012,no,-1,a\n"
    types = {"ZIP": "category", "code": "number", "ok": "number"}
    expected = {
        "zip": ["75001", "69002"],
        "code": [7, 12],
        "ok": [1, 0],
        "n": [None, None],
        "kind": [None, "a"],
    }
    assert cells(text, types=types, missing=["TBD", "-1,0"]) == expected
    assert "Did you mean 'zip'" in refusal(read, text, types={"zap": "number"}).detail


@pytest.mark.parametrize("unused", [{"only": ["n"]}, {"ignore": ["X"]}])
@pytest.mark.parametrize(
    "written", [[*MANY, "12O"], ["03/04/2024"], ["1,250"], ["1.2 mil", "1.5 mil", "850000"]]
)
def test_a_column_that_is_not_used_cannot_cause_a_refusal(written, unused):
    table = read_table(column_of(*written).encode(), ReadOptions(), LIMITS, **unused)
    assert table.frame["x"].to_list() == written


@pytest.mark.parametrize("cell", ["2024Q2", "2024-T2", "Q2 2024", "2024M04", "Apr-1-2024"])
def test_a_period_is_read_as_its_first_day(cell):
    assert [str(time) for time in cells(column_of(cell, cell))["x"]] == ["2024-04-01 00:00:00"] * 2


def test_the_blanks_of_french_official_statistics_are_missing():
    assert cells(column_of("1,5", "N/A - secret statistique"))["x"] == [1.5, None]
