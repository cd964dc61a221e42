"""Separators, headers and margins: each file gives the table of its clean twin, or a clear refusal."""

import pytest

from ordinate.tables.readers import records
from ordinate.tables.table import Table
from tests.support.reading import cells, read, refusal

CLEAN = {"town": ["Lyon", "Nice", "Pau"], "area": [50.0, 72.5, 31.0], "price": [200.0, 310.0, 95.0]}
HEADER = "town,area,price\n"
ROWS = "Lyon,50,200\nNice,72.5,310\nPau,31,95\n"
TEXT = HEADER + ROWS
GROUPS = "shop,n,sales\nN,1,10\nN,2,25\nN Total,3,35\nS,4,70\nS,8,15\nS Total,12,85\n"

TWINS = {
    "semicolons": TEXT.replace(",", ";"),
    "decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "quoted decimal commas": TEXT.replace("72.5", '"72,5"'),
    "tabs": TEXT.replace(",", "\t"),
    "pipes": TEXT.replace(",", "|"),
    "spaces": TEXT.replace(",", " "),
    "spaces and decimal commas": TEXT.replace(",", " ").replace(".", ","),
    "aligned": ' town  area price\n "Lyon"  50\t 200 \n Nice  72.5   310\r\n  Pau    31    95',
    "numpy header": "# " + TEXT.replace(",", " "),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "cr cr lf": TEXT.replace("\n", "\r\r\n"),
    "no last line end": TEXT.strip(),
    "dos end": TEXT + "\x1a",
    "spaces around cells": TEXT.replace(",", " , "),
    "space before a quote": TEXT.replace(",200", ', "200"'),
    "sep line": "sep=;\n" + TEXT.replace(",", ";"),
    "title": "Flats, by town\n\n" + TEXT,
    "title with no gap": "Flats\n" + TEXT,
    "padded title": "Flats,,\n,,\n" + TEXT,
    "title above a French table": "Ventes, 2024\n" + TEXT.replace(",", ";").replace(".", ","),
    "export details": "Exported,2024-01-31\nRows,3\nBy,Ann\n\n" + TEXT,
    "padded export details": "Exported:,2024-01-31,\nRows:,3,\n,,\n" + TEXT,
    "comments": "# a, b, c, d\n" * 300 + TEXT,
    "group names": "Where,Flat,\n" + TEXT,
    "repeated group names": "Where,Flat,Flat\n" + TEXT,
    "units": HEADER + ",m²,(k€)\n" + ROWS,
    "units in words": HEADER + ",m2/flat,dollars\n" + ROWS,
    "names in single quotes": "'town','area','price'\n" + ROWS,
    "one row of details": "lat,lon,zone\n48.1,2.3,GMT\n\n" + TEXT,
    "blank line under the header": HEADER + "\n" + ROWS,
    "empty rows": HEADER + ROWS.replace("200\n", "200\n,,\n\n  \n") + ",,\n,,\n\n",
    "rows end with a separator": HEADER + ROWS.replace("\n", ",\n"),
    "the header ends with a separator": HEADER.replace("\n", ",\n") + ROWS,
    "empty unnamed columns": "," + TEXT.replace("\n", ",,\n,")[:-1],
    "footnotes": TEXT + "\nSource: the land registry\n(3 rows)\n",
    "padded footnote": TEXT + "Source: the land registry,,\n",
    "totals": TEXT + "Total,153.5,605\n",
    "totals and a mean": TEXT + "TOTAL,51.2,605\n",
    "an average under the totals": TEXT + "Total,153.5,605\nAverage,51.2,201.7\n",
    "an average alone": TEXT + "Average,51.2,201.7\n",
    "statistics set apart": TEXT + "\nMax,72,300\nStdDev,20.8,107.5\n",
    "statistics that hold": TEXT + "Min,31,95\nMax,72.5,310\n",
    "a station's details": "Station,Oslo\nHeight,94\nLat,59.9\nLon,10.7\n\n" + TEXT,
    "unlabelled totals": TEXT + ",153.5,605\n",
    "totals under another name": TEXT + "France,153.5,605\n\nSource: the land registry\n",
    "markdown": "```\n|town|area|price|\n|---|--:|--:|\n|Lyon|50|200|\n|Nice|72.5|310|\n|Pau|31|95|\n```\n",
    "psql": " town | area | price\n------+------+------\n" + ROWS.replace(",", " | ") + "(3 rows)\n",
}


@pytest.mark.parametrize("text", TWINS.values(), ids=TWINS)
def test_a_file_reads_as_its_clean_twin(text):
    assert cells(text) == CLEAN


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("M,0.4,15\nF,0.5,7\n", {"column_1": ["M", "F"], "column_2": [0.4, 0.5], "column_3": [15, 7]}),
        ("?,15\n0.5,7\n0.6,8\n", {"column_1": [None, 0.5, 0.6], "column_2": [15, 7, 8]}),
        ("1,5;2,5\n3,5;4\n", {"column_1": [1.5, 3.5], "column_2": [2.5, 4]}),
        ("0,1\n1,3\n2,5\n", {"column_1": [0, 1, 2], "column_2": [1, 3, 5]}),
        ("land,2019,2020\nFR,1.5,2\nDE,3,4\n", {"land": ["FR", "DE"], "2019": [1.5, 3], "2020": [2, 4]}),
        ("shop,2024-01,févr-24\nA,1,2\nB,3,4\n", {"shop": ["A", "B"], "2024-01": [1, 3], "févr-24": [2, 4]}),
        ("y,900,902\n85,1.5,2\n86,3,4\n", {"y": [85, 86], "900": [1.5, 3], "902": [2, 4]}),
        ("s,400.5,401.5\nA,1,2\nB,3,4\n", {"s": ["A", "B"], "400.5": [1, 3], "401.5": [2, 4]}),
        ("1,2\n3,4\n5,6\n", {"column_1": [1, 3, 5], "column_2": [2, 4, 6]}),
        ("size(m,2) y\n34 5,2\n40 6,5\n", {"size(m,2)": [34, 40], "y": [5.2, 6.5]}),
        ("Shop id,n\nS 12,3\nS 14,5\n", {"Shop id": ["S 12", "S 14"], "n": [3, 5]}),
        ("T,T\nK,°C\n274,1\n275,2\n", {"T": [274, 275], "T_2": [1, 2]}),
        (
            "dep,n\n01,1\n2A,2\n75,3\n13,4\n69,5\n",
            {"dep": ["01", "2A", "75", "13", "69"], "n": [1, 2, 3, 4, 5]},
        ),
        ("0,1\n0.5,1.5\n2.5,3.5\n", {"0": [0.5, 2.5], "1": [1.5, 3.5]}),
        (",x\n0,5\n1,6\n", {"unnamed_1": [0, 1], "x": [5, 6]}),
        ('"x" "y"\n"a" 1 2\n"b" 3 4\n', {"rownames": ["a", "b"], "x": [1, 3], "y": [2, 4]}),
        ("x,y\n1,5,6\n2,7,8\n", {"rownames": [1, 2], "x": [5, 7], "y": [6, 8]}),
        ("area,price\n50,200,\n", {"area": [50], "price": [200]}),
        ("a,a,a_2\n1,2,3\n", {"a": [1], "a_3": [2], "a_2": [3]}),
        ("Price,price\n1,2\n", {"Price": [1], "price": [2]}),
        ("*,^a$,[b]\n1,2,3\n", {"*": [1], "^a$": [2], "[b]": [3]}),
        ("m,kg\n1,2\n", {"m": [1], "kg": [2]}),
        ("# rooms,price\n1,2\n", {"# rooms": [1], "price": [2]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("x\n" + "0,91\n0,49\n" * 5, {"x": [0.91, 0.49] * 5}),
        ("kind;n\n" + "2,4-D;a\n" * 9, {"kind": ["2,4-D"] * 9, "n": ["a"] * 9}),
        ("town\nNew York\nPau\nLe Mans\n", {"town": ["New York", "Pau", "Le Mans"]}),
        ("tags,n\na;b,1\nc;d,2\n", {"tags": ["a;b", "c;d"], "n": [1, 2]}),
        ("Prix, net;Aire, m2\n1,5;2,5\n", {"Prix, net": [1.5], "Aire, m2": [2.5]}),
        ('size,n\n5" pipe,1\n6" pipe,2\n', {"size": ['5" pipe', '6" pipe'], "n": [1, 2]}),
        ('a,n\n"say \\"hi\\", ok",1\n', {"a": ['say "hi", ok'], "n": [1]}),
        ('"two\nlines",n\n1,2\n', {"two\nlines": [1], "n": [2]}),
        ("a,b,note\n1,2\n3,4,late\n5,6\n", {"a": [1, 3, 5], "b": [2, 4, 6], "note": [None, "late", None]}),
        ("firm,n\nShell,5\nBP,7\nTotal,9\n", {"firm": ["Shell", "BP", "Total"], "n": [5, 7, 9]}),
        ("name,n\nAnn,5\nBo,7\nMax,7\n", {"name": ["Ann", "Bo", "Max"], "n": [5, 7, 7]}),
        ("kind,n\na,1\nb,2\nc,3\n", {"kind": ["a", "b", "c"], "n": [1, 2, 3]}),
        ("x,y\n1,2\n2,4\nTotal,6\n", {"x": [1, 2], "y": [2, 4]}),
        ("place,n\na,1\nb,2\nΣύμη,3\n", {"place": ["a", "b", "Σύμη"], "n": [1, 2, 3]}),
        ("k,n\na,1\nSomme\u0301,2\nc,7\n", {"k": ["a", "Sommé", "c"], "n": [1, 2, 7]}),
        ("name,town\nAnn,Pau\nBo Chan,\n", {"name": ["Ann", "Bo Chan"], "town": ["Pau", None]}),
        ("name,town\nAnn,Pau\nSource: a census,\n", {"name": ["Ann"], "town": ["Pau"]}),
        ("count spray\n10 A\n7 A\n11 B\n", {"count": [10, 7, 11], "spray": ["A", "A", "B"]}),
        ("net weight\n10 kg\n7 kg\n11 kg\n", {"net weight": [10, 7, 11]}),
        ("a,b\n,\n?,?\n1,2\n3,4\n", {"a": [None, 1, 3], "b": [None, 2, 4]}),
    ],
)
def test_layouts(text, expected):
    assert cells(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        GROUPS,
        GROUPS + "Grand Total,15,120\nAverage,3.75,30\n",
        GROUPS.replace("N Total,3,35\n", "N Total,3,35\nMax,,25\n") + "Max,8,70\n",
        GROUPS.replace("N Total", "").replace("S Total", ""),
        GROUPS.replace(",", ";").replace("5\n", "5,00 €\n"),
        "shop,n,sales\nTotal N,3,35\nN,1,10\nN,2,25\nTotal S,12,85\nS,4,70\nS,8,15\n",
        "shop,n,sales\nEnsemble,15,120\nN,1,10\nN,2,25\nS,4,70\nS,8,15\n",
    ],
)
def test_subtotals_are_left_out(text):
    assert cells(text) == {"shop": list("NNSS"), "n": [1, 2, 4, 8], "sales": [10, 25, 70, 15]}
    assert "subtotal_rows" in [note.code for note in read(text).notes]


@pytest.mark.parametrize("name", ["Mining", "Max"])
def test_a_group_that_is_named_like_a_statistic_is_kept(name):
    text = GROUPS.replace("S", name) + "W,1,2\nW,2,3\nW Total,3,5\n"
    assert cells(text)["shop"] == ["N", "N", name, name, "W", "W"]


def test_a_firm_named_total_is_no_subtotal():
    rows = (f"{firm},{2000 + at // 2},{at % 3}\n" for at, firm in enumerate(["Shell", "Total"] * 20))
    assert read("firm,year,n\n" + "".join(rows)).row_count == 40


@pytest.mark.parametrize("names", [[*range(900, 1020, 2), "octane"], range(900, 920, 2)])
def test_wavelengths_are_names(names):
    rows = [names, *([(37 * row + 11 * at**2) % 2000 for at in range(len(names))] for row in range(9))]
    table = read("".join(",".join(map(str, row)) + "\n" for row in rows))
    assert (table.frame.columns, table.row_count) == (list(map(str, names)), 9)


def test_the_header_option_overrides_the_guess():
    assert cells("10,20\n1,2\n", header=True) == {"10": [1], "20": [2]}
    assert cells("a,b\nc,d\n", header=False) == {"column_1": ["a", "c"], "column_2": ["b", "d"]}


@pytest.mark.parametrize(
    ("twin", "code"),
    [("title", "title_rows"), ("units", "units_row"), ("totals", "totals_row"), ("footnotes", "footnotes")],
)
def test_what_is_left_out_is_noted(twin, code):
    assert [note.code for note in read(TWINS[twin]).notes] == [code]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT + "Metz,40,5,120\n", "Line 5, 'Metz 40 5 120', has 4 fields"),
        (HEADER + "Metz,120\n" + ROWS, "Line 2, 'Metz 120', has 2 fields"),
        (HEADER + "50,200\n60,300\n", "has 2 fields"),
        (TEXT + "Metz,4", "Line 5, 'Metz 4', has 2"),
        ("area,price\n50,5,200\n", "has 3 fields"),
        ("y sales\n1.5 90\n2.5 10 million\n3.5 80\n4 70\n", "Line 3, '2.5 10 million', has 3 fields"),
        ("n amps y\n1 9 1.5\n2 10 A 2.5\n3 12 3\n4 13 4\n", "Line 3, '2 10 A 2.5', has 4 fields"),
        ('n,note\n1,"open\n2,b\n3,c\n', "quote is not closed"),
        (HEADER + ROWS * 4 + TEXT, "second table"),
        (HEADER + ROWS * 40 + TEXT, "second table"),
        (TEXT + "\nland,a,b,c\n" + "FR,1,2,3\n" * 40, "second table"),
        (HEADER + ROWS * 9 + "\nRates\nname,rate,\na,2,\nb,6,\n", "second table"),
        (HEADER + ROWS * 4 + "\ntown,2019,2020\n" + ROWS, "second table"),
        (HEADER + "Metz,40,120\n\n" + HEADER + ROWS * 4, "second table"),
        (GROUPS + "A,1,2\nA,3,4\nTotal,9,9\n", "is labelled as a total"),
        (TEXT + "Subtotal,51.2,201.7\n" + ROWS, "is labelled as a total"),
        (HEADER + "Metz,big,dear\n" + ROWS * 4, "'big' is not a number"),
        (HEADER, "no rows"),
        ("", "empty"),
        ("<html><table></table></html>", "web page"),
        (bytes(range(256)), "not a table"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(text, cause):
    assert cause in refusal(read, text).detail


@pytest.mark.parametrize("late", ["007", "abc", '"a\nb"', '5" x'])
def test_blocks_do_not_change_what_is_read(monkeypatch, late):
    text = "a,b,c\n" + "".join(f'{i % 3},"line\n{i}",{i}.5\n' for i in range(60)) + f"{late},x,1\n" * 3
    whole = cells(text)
    monkeypatch.setattr(records, "BLOCK_BYTES", 100)
    assert cells(text) == whole
    assert whole["a"][:2] == ["0", "1"]


def test_a_list_of_settings_above_the_table_is_no_second_table():
    settings = "Device,X\nBy,Ann\n" + "".join(f"{key},2\n" for key in "abcdef")
    assert cells(f"{settings}\n{HEADER}{ROWS * 4}") == cells(HEADER + ROWS * 4)


def test_a_row_keeps_its_line_when_stored():
    table = read('Flats\n\ntown,n\nLyon,1\n\n"Le\nMans",2\nNice,4\nPau,8\nTotal,15\n')
    assert table.lines.tolist() == Table.load(table.dump()).lines.tolist() == [4, 6, 8, 9]
    assert Table.load(read('[{"n": 1}]').dump()).lines is None
