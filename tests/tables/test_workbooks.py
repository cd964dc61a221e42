"""What only a workbook has: kinds of cell, merged cells, and several sheets."""

import io
from datetime import datetime, time

import pytest
import xlsxwriter
import xlwt

from tests.support.reading import batch, cells, ods, read, refusal, with_part_changed, xlsx

REGIONS = {"region": ["north"] * 3 + ["south"] * 2, "x": [0, 1, 2, 3, 4]}


def workbook(fill, **options):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True, **options}) as book:
        fill(book)
    return out.getvalue()


def test_the_kinds_of_cell_in_a_workbook():
    when = datetime(2024, 4, 3, 13, 5)
    rows = [
        ["day", "hour", "rate", "ok", "text", 2024],
        [when, (time(18, 30), "hh:mm"), (0.05, "0%"), True, "1.299", 1],
        ["25/04/2024", (time(6), "hh:mm"), "7,5%", False, "2,5", 2],
    ]
    assert cells(xlsx(rows)) == {
        "day": [when, datetime(2024, 4, 25)],
        "hour": [18.5, 6],
        "rate": [0.05, 0.075],
        "ok": ["true", "false"],
        "text": [1299, 2.5],
        "2024": [1, 2],
    }


def test_the_sheet_option():
    book = xlsx([["x", "y"], [1, 2]], [["a"], [1]])
    assert cells(book, sheet="sheet2") == {"a": [1]}
    assert "'Sheet1', 'Sheet2'" in refusal(read, book, sheet="Other").detail


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize("shown", ["[h]:mm", "hh:mm"])
def test_times_past_a_day_are_hours(shown, date_1904):
    def fill(book):
        sheet = book.add_worksheet()
        sheet.write(0, 0, "took")
        sheet.write_column(1, 0, [0.25, 1, 1.5, 2.0625], book.add_format({"num_format": shown}))

    assert cells(workbook(fill, date_1904=date_1904)) == {"took": [6, 24, 36, 49.5]}


def merged_xlsx():
    def fill(book):
        sheet = book.add_worksheet()
        sheet.merge_range(1, 1, 1, 2, "A title over both columns")
        sheet.write_row(2, 1, list(REGIONS))
        sheet.merge_range(3, 1, 5, 1, "north")
        sheet.merge_range(6, 1, 7, 1, "south")
        sheet.write_column(3, 2, REGIONS["x"])

    return workbook(fill)


def merged_xls():
    book, out = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Data")
    sheet.write(0, 0, "region")
    sheet.write_merge(1, 3, 0, 0, "north")
    sheet.write_merge(4, 5, 0, 0, "south")
    for at, cell in enumerate(["x", *REGIONS["x"]]):
        sheet.write(at, 1, cell)
    book.save(out)
    return out.getvalue()


def merged_ods():
    data = ods([list(REGIONS), ["north", 0], ["", 1], ["", 2], ["south", 3], ["", 4]])
    for name, rows in ((b"north", 3), (b"south", 2)):
        text = b"><text:p>" + name
        data = with_part_changed(data, "content.xml", text, b' table:number-rows-spanned="%d"' % rows + text)
    return data


@pytest.mark.parametrize("make", [merged_xlsx, merged_xls, merged_ods])
def test_a_merged_cell_is_in_each_of_its_rows(make):
    assert cells(make()) == REGIONS


@pytest.mark.parametrize("error", [b"#DIV/0!", b"#SPILL!", b"#CALC!"])
def test_an_error_is_missing(error):
    data = xlsx([["x", "y"], [1, 2], [777, 3]])
    data = with_part_changed(data, "xl/worksheets/sheet1.xml", b"><v>777<", b' t="e"><v>%s<' % error)
    assert cells(data) == {"x": [1, None], "y": [2, 3]}


def test_a_chart_and_a_page_of_notes_are_not_the_data():
    def fill(book):
        chart = book.add_chart({"type": "line"})
        chart.add_series({"categories": "=Data!$A$2:$A$3", "values": "=Data!$B$2:$B$3"})
        book.add_chartsheet().set_chart(chart)
        notes, data = book.add_worksheet("Notes"), book.add_worksheet("Data")
        for at, (note, row) in enumerate(
            zip(["Source", "Contact", "Licence"], [["x", "y"], [1, 2], [3, 4]], strict=True)
        ):
            notes.write_row(at, 0, [note, "An office"])
            data.write_row(at, 0, row)

    assert cells(workbook(fill)) == {"x": [1, 3], "y": [2, 4]}


def test_predict_takes_the_sheet_with_the_models_columns():
    sent = xlsx([["code", "rate"], [1, 2], [3, 4]], [["x", "y"], [5, 6]])
    assert batch(read("x,y\n1,2\n"), sent).table.frame.rows() == [(5, 6)]


def test_a_kept_id_stays_whole():
    sent = xlsx([["id", "x"], [1001, 1.5]])
    assert batch(read("x\n1\n"), sent, keep=["id"]).kept.write_csv() == "id\n1001\n"


def test_an_error_gives_the_line_that_the_sheet_shows():
    rows = {3: ["x", "y"], **{at: [at, 1] for at in range(5, 20)}, 20: ["12O", 1]}
    error = refusal(read, xlsx(rows))
    assert (error.errors[0].row, error.errors[0].line) == (15, 21)
    assert "line 21" in error.detail
