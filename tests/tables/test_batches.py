"""Reading rows for a model, and writing the reply."""

import io
import json
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from ordinate.schemas.tables import ReadOptions
from ordinate.tables.read import read_batch
from ordinate.tables.source import ParsedJson
from ordinate.tables.write import write_arrow, write_csv
from tests.support.reading import LIMITS, batch, column_of, read, refusal

ENGLISH = read("x,n\n1.5,1\n2.5,2\n")
FRENCH = read("x;n\n1,5;1\n2,5;2\n")
GROUPED = read("x;n\n1.299,5;1\n2,5;2\n")
KINDS = read("zip,size,ok\n01234,7,Yes\n75001,8,No\n", types={"size": "category"})


def rows(trained, source, **options):
    return batch(trained, source, **options).table.frame.rows()


@pytest.mark.parametrize(
    ("trained", "sent", "expected"),
    [
        (FRENCH, "x;n\n1,250;1\n", 1.25),
        (FRENCH, "x;n\n1.250;1\n", 1250),
        (FRENCH, "x,n\n1.250,1\n", 1.25),
        (FRENCH, "x;n\n1.5;1\n", 1.5),
        (FRENCH, "x;n;other\n1.250;1;0.5\n", 1.25),
        (FRENCH, '[{"x": 1.250, "n": 1}]', 1.25),
        (FRENCH, '[{"x": "1,250", "n": 1}]', 1.25),
        (GROUPED, '[{"x": "1.250", "n": 1}]', 1250),
        (ENGLISH, "x;n\n1,5;1\n", 1.5),
        (ENGLISH, 'x,n\n"1,250",1\n', 1250),
        (ENGLISH, "x\tn\n1.250\t1\n", 1.25),
        (ENGLISH, "N, X ,other\n1,007,?\n", 7),
        (ENGLISH, "Title\n\nx,n\n$5,1\n", 5),
    ],
)
def test_one_row_is_read_by_its_own_signs_or_else_by_training(trained, sent, expected):
    assert rows(trained, sent) == [(expected, 1)]


@pytest.mark.parametrize(
    ("trained", "sent"),
    [(ENGLISH, "x;n\n1,250;1\n"), (ENGLISH, "x;n\n1.250;1\n"), (FRENCH, '[{"x": "1.250", "n": 1}]')],
)
def test_one_row_that_neither_settles_is_refused(trained, sent):
    assert "`decimal`" in refusal(batch, trained, sent).detail


def test_dates_keep_the_order_of_training():
    trained = read(column_of("03/04/2024", "25/04/2024"))
    assert rows(trained, column_of("05/04/2024", "2024-04-05")) == [(datetime(2024, 4, 5), n) for n in (0, 1)]
    assert "day first" in refusal(batch, trained, column_of("04/25/2024")).detail
    assert rows(trained, column_of("05/04/2024"), date_format="%m/%d/%Y")[0][0] == datetime(2024, 5, 4)
    assert "`date_format`" in refusal(batch, read(column_of("2024-04-25")), column_of("05/04/2024")).detail


@pytest.mark.parametrize("cell", ["2024-02-30", 45000, True, "soon"])
def test_a_json_value_that_is_no_date_is_refused(cell):
    assert (
        refusal(batch, read(column_of("25/04/2024")), ParsedJson(["x", "n"], [[cell, 0]])).code
        == "invalid_cells"
    )


def test_missing_values_of_training_still_hold():
    trained = read("x,kind\n1,a\n-200,tbd\n", missing=[-200, "tbd"])
    assert (
        rows(trained, "x;kind\n-200,0;tbd\n")
        == rows(trained, '[{"x": -200, "kind": null}]')
        == [(None, None)]
    )


@pytest.mark.parametrize("size", [7, 7.0, "7", " 7.0 "])
@pytest.mark.parametrize("ok", [True, "yes", "VRAI", 1])
def test_a_level_is_the_same_however_it_is_sent(size, ok):
    assert rows(KINDS, json.dumps([{"zip": "01234", "size": size, "ok": ok}])) == [("01234", "7", "Yes")]


@pytest.mark.parametrize(
    "cell", [True, "1_0", "NaN", float("nan"), float("inf"), "\ud800", [1], {}, 10**400, "3 kg"]
)
@pytest.mark.parametrize("others", [0, 1])
def test_a_json_value_that_is_no_number_is_refused(cell, others):
    error = refusal(batch, ENGLISH, ParsedJson(["x", "n"], [[1, 1]] * others + [[cell, 1]]))
    assert error.code in ("invalid_cells", "invalid_json")
    assert error.detail.encode()


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ('[{"x": 1}]', "no column 'n'"),
        ('[{"x": 1, "n": 1}, {"x": 1}]', "Row 1 has no 'n'"),
        ('{"columns": ["x", "n"], "rows": [[1, 1], [1]]}', "Row 1 is not a list of 2"),
        ('{"rows": [[1, 1]]}', "`columns`"),
        ("x,n,x\n1,2,3\n", "more than one column 'x'"),
        ("1,2\n", "no column 'x'"),
        ("x,n,town\n(none),,Pau\n1,2,Pau\n", "row 0"),
        ("x,n\nfoo,bar\n1,2\n", "row 0"),
        ("x,n\n1,2\nnot known,\n", "row 1"),
    ],
)
def test_rows_that_do_not_fit_the_model_are_refused(sent, cause):
    assert cause in refusal(batch, ENGLISH, sent).detail


def test_a_column_is_not_lent_to_another_that_differs_only_in_case():
    assert refusal(batch, read("t,T\n1,2\n"), "t\n1\n").code == "missing_column"


@pytest.mark.parametrize("sent", ["x,n\n", '{"rows": []}', "[]", '{"columns": ["x", "n"], "rows": []}'])
def test_an_empty_batch_is_fine(sent):
    assert rows(ENGLISH, sent) == []


def test_rows_stay_aligned():
    assert rows(ENGLISH, "x,n\n1,2\n,\n\n3,4\n,\n") == [(1, 2), (None, None), (3, 4)]
    assert rows(ENGLISH, "x,n\n1,2\nNA,NA\n") == [(1, 2), (None, None)]
    assert rows(read("x\n1\n"), "x\n1\n\n3\n\n") == [(1,), (None,), (3,)]
    assert rows(read("home town\nPau\n"), "home town\nLe Mans\n") == [("Le Mans",)]
    assert rows(ENGLISH, '[{"x": null, "n": null}]') == [(None, None)]


def test_a_totals_row_is_predicted_but_not_scored():
    sent = b"x,n\n1,2\n3,4\nTotal,6\n"
    assert rows(ENGLISH, sent) == [(1, 2), (3, 4), (None, 6)]
    assert read_batch(sent, ENGLISH.columns, ReadOptions(), LIMITS, labelled=True).table.row_count == 2


def test_a_model_without_a_header_takes_one_row_without_one():
    assert rows(read("M,0.4\nF,0.5\n"), "I,0.3\n") == [("I", 0.3)]
    assert rows(read("M,0.4\nF,0.5\n"), "I,?\nM,0.1\n") == [("I", None), ("M", 0.1)]


def test_columns_without_names_cannot_shift():
    second = read("1.5,2,3\n4.5,5,6\n").columns[1:2]
    assert read_batch(b",8,\n", second, ReadOptions(), LIMITS).table.frame.rows() == [(8,)]
    assert "no header" in refusal(read_batch, b"8,9\n", second, ReadOptions(), LIMITS).detail


def test_a_csv_reply_mirrors_the_upload():
    sent = batch(ENGLISH, "réf;x;n\r\n007;1,50;1\r\n".encode("cp1252"), keep=["réf", "x"])
    assert write_csv(sent, {"y": np.array([-2.5])}) == "réf;x;y\r\n007;1,50;-2,5\r\n".encode("utf-8-sig")


def test_text_in_a_csv_reply_cannot_become_a_formula():
    texts = ["=1+1", "@SUM(A1)", "+cmd", "-1+A1", " =1", "-5", "-1.5e3", "a=b"]
    sent = batch(ENGLISH, json.dumps([{"=id": text, "x": 1, "n": 1} for text in texts]), keep=["=id"])
    reply = pl.read_csv(write_csv(sent, {"+y": np.full(8, -1.0)}))
    assert reply.to_dict(as_series=False) == {
        "'=id": ["'" + t for t in texts[:5]] + texts[5:],
        "'+y": [-1] * 8,
    }


def test_an_arrow_reply_keeps_the_types_that_were_sent():
    sent = pl.DataFrame({"y": [2**60], "x": [1.5], "n": [1]}).write_ipc_stream(None).getvalue()
    reply = write_arrow(batch(ENGLISH, sent, keep=["y"]), {"y": np.array([2.5])})
    assert pl.read_ipc_stream(io.BytesIO(reply)).to_dicts() == [{"y_2": 2**60, "y": 2.5}]


def test_one_aligned_row_is_split_as_its_file_was():
    lines = [f'{at}.5   8   307.0      130.0      3504.      12.0   70  1\t"buick {at}"\n' for at in range(3)]
    assert rows(read("".join(lines)), lines[0]) == [(0.5, 8, 307, 130, 3504, 12, 70, 1, "buick 0")]


def test_without_a_header_one_more_column_is_refused():
    trained = read("3,0.4\n7,0.5\n")
    assert "which are new" in refusal(batch, trained, "1,3,0.4\n").detail
    assert rows(trained, "3,0.4,\n") == [(3, 0.4)]


def test_padded_footnotes_after_a_gap_get_no_prediction():
    assert rows(ENGLISH, "x,n\n1,2\n,\nData from the bank,\nLast updated in June,\n") == [(1, 2)]
