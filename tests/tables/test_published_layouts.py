"""Synthetic files in the styles of statistics offices, weather services and instruments."""

import pytest

from tests.support.reading import batch, cells, read, refusal, xlsx


def rows(pattern, count=12):
    """`pattern` for each of some rows: i counts from 1, and a and b are readings."""
    return "".join(
        pattern.format(i=i, year=1990 + i % 30, a=3.5 + 7 * i % 11, b=20 + 13 * i % 17, month=1 + i % 12)
        + "\n"
        for i in range(1, count + 1)
    )


PROSE = "Values marked with a star are estimates, not readings.\nA gap is marked by ---.\n"
LAYOUTS = {
    "a group label over the names": (
        ";Population count\nDate;Population\n" + rows("31.12.{year};509{b}"),
        ["Date", "Population"],
    ),
    "three lines of names": (
        ",Index,Long\n,Comp.,Interest\nDate,P,Rate\n" + rows("{year},{a},{b}"),
        ["Date", "P", "Rate"],
    ),
    "years over repeated names": (
        "Table 4\n\n,2019,,2020,\nRegion,Men,Women,Men,Women\n" + rows("R{i}x,{a},{b},{b},{a}"),
        ["Region", "2019 Men", "2019 Women", "2020 Men", "2020 Women"],
    ),
    "groups over their parts": (
        "Region,Men,,Women,\n,number,share,number,share\n" + rows("R{i}x,{b},{a},{b},{a}"),
        ["Region", "Men number", "Men share", "Women number", "Women share"],
    ),
    "the label column named on another line": (
        ",Exports,Imports\nYear,,\n" + rows("{year},{a},{b}"),
        ["Year", "Exports", "Imports"],
    ),
    "details under the header": (
        "Label;Index;Codes\nSeries;010500000;\nUpdated;05/04/2023 08:45;\nPeriod;;\n"
        + rows("{year}-01;{a};A"),
        ["Label", "Index", "Codes"],
    ),
    "a series under its details": (
        "Title,Output\nCode,ABCD\nUnit,m\nRelease date,12-02-2024\nNext release,28 March 2024\nNotes,\n"
        + rows("{year},{b}"),
        ["Title", "Output"],
    ),
    "a short row of labels, and a legend": (
        "data;1USD;1EUR;nr;\n;dolar (USA);euro (UE);\n"
        + rows("2019{month:02}10;3,7{b};4,{b};{i};")
        + "\ncode;USD;EUR;\nname;dolar;euro;\nunits;1;1;\n",
        ["data", "1USD", "1EUR", "nr"],
    ),
    "labels under the names": (
        "id,age,income,score\nPerson,Age in years,Yearly income,Test score\n" + rows("{i},{b},{b}00,{a}"),
        ["id", "age", "income", "score"],
    ),
    "a units row of dashes": ("x,ratio,y\n-,-,-\n" + rows("{i},{a},{b}"), ["x", "ratio", "y"]),
    "names in a comment": (
        "# station data\n#\n# STN,DAY,TX\n#\n" + rows("260,{i},{b}"),
        ["STN", "DAY", "TX"],
    ),
    "stations in comments": (
        "# STN   LON   LAT  NAME\n"
        + rows("# 2{b}   {a}  5{a}  Town", 30)
        + "# STN,DAY,   TX\n\n"
        + rows("  260,{i},   {b}"),
        ["STN", "DAY", "TX"],
    ),
    "names of several words in a comment": (
        "# monthly means\n#  year  month  monthly mean\n" + rows(" {year}  {month}  3{a}"),
        ["year", "month", "monthly mean"],
    ),
    "names that line up over some columns": (
        "# Free to use, with credit.\n" * 40
        + "#\n#           decimal    monthly   #days\n#              date    average\n"
        + rows(" {year} {month:3}   {year}.{b}   {a:8} {b:7}"),
        ["unnamed_1", "unnamed_2", "decimal", "monthly", "#days"],
    ),
    "two commented lines": (
        "#YY  MM WSPD  PRES\n#yr  mo  m/s   hPa\n" + rows("{year} {month:02} {a:4} 10{b}.5"),
        ["YY", "MM", "WSPD", "PRES"],
    ),
    "a station's record": (
        "Hilltop (an airfield)\nLocation 507800E 176700N, Lat 51.479 Lon -0.449, 25m amsl\n"
        + PROSE
        + "   yyyy  mm   tmax    rain     sun\n              degC      mm   hours\n"
        + rows("   {year} {month:3} {a:6} {b:7}     ---", 5)
        + rows("   {year} {month:3} {a:6} {b:7} {a:7}", 6)
        + "   2024   1    8.4      52    69.6  Provisional\nSite closed\n",
        ["yyyy", "mm", "tmax", "rain", "sun"],
    ),
    "a remark after the last row": (
        "yyyy mm tmax\n" + rows("2017 {i:2} {a}", 11) + "2017 12  8.1 Provisional\n",
        ["yyyy", "mm", "tmax"],
    ),
    "fixed widths": (
        "Rank Team         Score\n"
        + rows("{i:4} North St      {b}.5", 6)
        + rows("{i:4} Lakeside      {b}.0", 6),
        ["Rank", "Team", "Score"],
    ),
    "fixed widths, one space apart": (
        "Rank Team     Score\n" + rows("{i:4} North St  {b}.5", 6) + rows("{i:4} Lakeside  {b}.0", 6),
        ["Rank", "Team", "Score"],
    ),
    "fixed widths with blanks": (
        "day   low  high\n" + rows("{i:3} {a:5} {b:5}", 6) + rows("{i:3}       {b:5}", 6),
        ["day", "low", "high"],
    ),
    "a logger": (
        "LOG5,Site,Model9,1234,OS.32,CPU:run.prg,5678,Hourly\n"
        "TIMESTAMP,RECORD,Batt,Temp\nTS,RN,Volts,Deg C\n,,Min,Avg\n"
        + rows("2024-01-{i:02} 00:00:00,{i},{a},{b}"),
        ["TIMESTAMP", "RECORD", "Batt", "Temp"],
    ),
    "a row of formats": (
        "# Provisional data\n#\nagency\tsite\tday\tflow\tcode\n5s\t15s\t20d\t14n\t10s\n"
        + rows("GS\t1646500\t2024-01-{i:02}\t{b}\tA"),
        ["agency", "site", "day", "flow", "code"],
    ),
    "settings that touch the header": (
        "Model,Scope 9\nOperator,Ann\nGain,5\nMode,fast\ntime,signal\n" + rows("0.{i:03},{a}"),
        ["time", "signal"],
    ),
    "more settings than rows": (
        rows("Setting {i}x:\t{b}", 150) + "\nwavelength\tsample\tblank\n" + rows("4{i:02}\t{a}\t{b}"),
        ["wavelength", "sample", "blank"],
    ),
    "a fenced header, and a legend": (
        "-BEGIN HEADER-\nDates (month/day/year): 01/01/2020 through 01/12/2020\n"
        "Latitude  48.5   Longitude 2.3\n"
        "T2M     Temperature at 2 Meters (C)\n-END HEADER-\nYEAR,MO,T2M\n"
        + rows("2020,{i},{a}")
        + "\nT2M: air temperature (degree Celsius)\n"
        "RH: humidity, relative, in percent, at 2 m\n\n(c) An agency, 2001-2024\n",
        ["YEAR", "MO", "T2M"],
    ),
    "years as names under details": (
        '"Data Source","Indicators",\n\n"Last Updated","2024-03-28",\n\n'
        '"Country","Code","1960","1961","1962",\n' + rows('"Land {i}x","L{i}x","","{a}","{b}",'),
        ["Country", "Code", "1960", "1961", "1962"],
    ),
    "numbered footnotes": (
        "Prices, monthly\nFrequency: Monthly\n\nYear,Food,Shelter\n"
        + rows("{year},{a},{b}")
        + "\nFootnotes:\n"
        + rows('{i},"A remark, of some length"', 20)
        + "\nHow to cite: An office. Table 18\n",
        ["Year", "Food", "Shelter"],
    ),
    "an office's table": (
        "Tabelle: 12411-0003\nBevölkerung: Land, Stichtag;;;\n;Geschlecht;;\n"
        "Stichtag;männlich;weiblich;Alle\n"
        + rows("31.12.{year};{b}1;{b}2;{b}3")
        + '__________\n"Ab 2011: Ergebnisse\nder Zählung."\n© Ein Amt, 2024\nStand: 01.03.2024 / 10:00:00\n',
        ["Stichtag", "männlich", "weiblich", "Alle"],
    ),
    "remarks beside the rows": (
        "Name;Number\nHilltop;98210\n\nDate;Temp;Quality;;Period:\n"
        "2024-02-01;1.5;G;;Checked data\n2024-02-02;2.5;G;;From 1961\n" + rows("2024-01-{i:02};{a};G", 10),
        ["Date", "Temp", "Quality"],
    ),
    "an empty column within one table": (
        "Region,Men,Women,,Young,Old\n" + rows("R{i}x,{a},{b},,{b},{a}"),
        ["Region", "Men", "Women", "Young", "Old"],
    ),
    "comments among the rows": (
        "x,y\n" + rows("{i},{a}", 6) + "# restarted\n" + rows("{i},{a}", 6),
        ["x", "y"],
    ),
}


@pytest.mark.parametrize(("text", "names"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_block_of_values_is_read_under_its_names(text, names):
    table = read(text)
    assert (table.frame.columns, table.row_count) == (names, 12)
    assert any(column.type == "number" for column in table.columns)
    assert batch(table, text).table.frame.equals(table.frame)


def test_cells_of_fixed_width_keep_their_columns():
    assert set(cells(LAYOUTS["fixed widths"][0])["Team"]) == {"North St", "Lakeside"}
    assert cells(LAYOUTS["fixed widths with blanks"][0])["low"][6:] == [None] * 6


def test_a_remark_far_down_is_left_out_and_a_shifted_row_is_refused():
    text = "yyyy mm tmax\n" + rows("2017 {month} {a}", 600)
    table = read(text + "2018 1 8.1 Provisional\n")
    assert (table.row_count, table.notes[0].code) == (601, "side_notes")
    assert refusal(read, text + "2018 1 8 1\n").errors[0].line == 602


@pytest.mark.parametrize("at", [1, 2, 5, 11])
def test_a_row_of_bad_cells_is_never_taken_for_names_or_labels(at):
    lines = ("town,a,b\n" + rows("T{i}x,{a},{b}", 30)).splitlines(keepends=True)
    trained = read("".join(lines))
    text = "".join([*lines[:at], "Pau,unknown,refused\n", *lines[at:]])
    for error in (refusal(read, text), refusal(batch, trained, text)):
        assert at + 1 in [entry.line for entry in error.errors]


def test_every_row_sent_is_answered_though_it_looks_like_labels():
    trained = read("town,a,b,c\n" + rows("T{i}x,{a},{b},{i}"))
    for first in (",1999,2000,2001\n", "-,-,-,-\n"):
        assert batch(trained, "town,a,b,c\n" + first + rows("T{i}x,{a},{b},{i}")).table.row_count == 13
    assert refusal(batch, trained, "town,a,b,c\nPau,p,q,r\n" + rows("T{i}x,{a},{b},{i}")).errors[0].line == 2


FIRST, SECOND = "x,y\n" + rows("{i},{a}"), "year,cost,tax\n" + rows("{year},{b},{a}", 5)
SEVERAL = {
    "a short first table": "region,rate\nNorth,2\nSouth,3\n\n" + FIRST,
    "a first table of one row": "a,b\n1,2\n\n" + FIRST,
    "a wider second table": FIRST + "\nAnnual\n" + SECOND,
    "a second table far down": "x,y\n" + rows("{i},{a}", 900) + "\n" + SECOND,
    "side by side": "x,y,,a,b\n" + rows("{i},{a},,{b},{a}"),
    "side by side, of two heights": "town,y,,a,b\n" + rows("T{i}x,{a},,{b},{a}", 4) + rows("T{i}x,{a},,,", 8),
    "side by side, each with labels": "year,y,,year,b\n" + rows("{year},{a},,{year},{b}"),
}


@pytest.mark.parametrize("text", SEVERAL.values(), ids=SEVERAL)
@pytest.mark.parametrize("as_sheet", [False, True])
def test_another_table_is_refused_with_its_line(text, as_sheet):
    error = refusal(read, xlsx([line.split(",") for line in text.splitlines()]) if as_sheet else text)
    assert (error.code, error.options) == ("several_tables", ["header_line", "first_line", "last_line"])
    for entry in error.errors:
        assert text.splitlines()[entry.line - 1].replace(",", " ").split() == entry.cell.split()


@pytest.mark.parametrize(
    ("several", "options", "shape"),
    [
        ("a short first table", {"header_line": 5}, (12, ["x", "y"])),
        ("a short first table", {"last_line": 3}, (2, ["region", "rate"])),
        ("a wider second table", {"last_line": 13}, (12, ["x", "y"])),
        ("a wider second table", {"first_line": 17}, (5, ["year", "cost", "tax"])),
        ("a wider second table", {"first_line": 4, "last_line": 6}, (3, ["x", "y"])),
        ("a second table far down", {"header_line": 903}, (5, ["year", "cost", "tax"])),
        ("a second table far down", {"first_line": 904}, (5, ["year", "cost", "tax"])),
        ("a second table far down", {"first_line": 800, "last_line": 901}, (102, ["x", "y"])),
        ("a second table far down", {"header_line": 1, "first_line": 800, "last_line": 801}, (2, ["x", "y"])),
        ("side by side", {"header_line": 1}, (12, ["x", "y", "a", "b"])),
    ],
)
@pytest.mark.parametrize("as_sheet", [False, True])
def test_the_line_options_choose_a_table(several, options, shape, as_sheet):
    text = SEVERAL[several]
    table = read(xlsx([line.split(",") for line in text.splitlines()]) if as_sheet else text, **options)
    assert (table.row_count, table.frame.columns) == shape
