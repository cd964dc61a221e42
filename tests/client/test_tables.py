import io
import sys
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from ordinate import Client
from ordinate.client.bodies import table_body
from ordinate.errors import InvalidInput
from tests.support.clients import train_known, truth

COLUMNS = {"shade": ["grün", "blue"], "b": [2, 5], "a": [1.5, 3.0]}
CSV = pl.DataFrame(COLUMNS).write_csv()
FRAME = pd.DataFrame(COLUMNS)
ARROW_START = b"\xff\xff\xff\xff"

pytestmark = pytest.mark.filterwarnings("ignore::ordinate.client.replies.OrdinateWarning")


@pytest.fixture(scope="module")
def client(server_url):
    return Client(server_url)


@pytest.fixture(scope="module")
def shaded(api):
    return train_known(api, shaded=True)


@pytest.mark.parametrize("json_cells", [0, 1000])
def test_every_kind_of_table_gives_the_same_answer(client, shaded, tmp_path, monkeypatch, json_cells):
    monkeypatch.setattr("ordinate.client.bodies._FEW_CELLS", json_cells)
    (tmp_path / "rows.csv").write_text(CSV, "utf-8")
    for table in (
        tmp_path / "rows.csv",
        str(tmp_path / "rows.csv"),
        CSV.encode(),
        io.BytesIO(CSV.encode()),
        io.StringIO(CSV),
        COLUMNS,
        {name: np.array(cells) for name, cells in COLUMNS.items()},
        FRAME.to_dict("records"),
        iter(FRAME.to_dict("records")),
        [{"shade": "grün", "b": np.int64(2), "a": Decimal("1.5")}, dict(FRAME.iloc[1])],
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS),
        FRAME,
        FRAME.set_index("shade"),
        FRAME.assign(read=1, columns=2),
        FRAME.astype(object),
        FRAME.astype({"shade": "category", "b": "Int64", "a": "Float32"}),
        FRAME.astype({"b": "category", "a": "float16"}),
    ):
        assert_allclose(client.predict(shaded, table).predictions, truth(**COLUMNS), err_msg=str(type(table)))
    assert_allclose(client.predict(shaded, FRAME.iloc[0]).predictions, truth(**COLUMNS)[:1])


def test_no_rows_give_no_predictions(client, shaded):
    for table in ([], FRAME[:0], pl.DataFrame(COLUMNS).clear()):
        assert client.predict(shaded, table).predictions == []


def test_pandas_types_and_blanks_survive_without_pyarrow(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    times = pd.to_datetime(["2024-03-01 12:00", None, "2024-03-03 12:00"])
    frame = pd.DataFrame(
        {
            "whole": pd.array([1, None, 3], "Int64"),
            "real": [0.1, np.nan, 0.3],
            "objects": pd.Series([1, pd.NA, Decimal("2.5")], dtype=object),
            "mixed": pd.Series([1, np.nan, "2.5"], dtype=object),
            "span": pd.to_timedelta(["1h", None, "3h"]),
            "text": ["a", None, "c"],
            "code": pd.Categorical(["007", None, "012"]),
            "flag": pd.array([True, None, False], "boolean"),
            "naive": times.as_unit("s"),
            "zoned": times.tz_localize("Europe/Berlin"),
            "day": [date(2024, 3, 1), None, date(2024, 3, 3)],
        }
    )
    assert table_body(frame).startswith(ARROW_START)
    columns = {column.name: column for column in client.upload(frame).columns}
    assert [column.missing for column in columns.values()] == [1] * 11
    assert [column.type for column in columns.values()] == ["number"] * 5 + ["category"] * 3 + [
        "datetime"
    ] * 3
    assert [columns[name].maximum for name in ("whole", "real", "objects", "mixed")] == [3, 0.3, 2.5, 2.5]
    assert [datetime.fromisoformat(columns[name].minimum).hour for name in ("naive", "zoned")] == [12, 11]


def test_a_small_frame_is_read_as_a_large_one_is(client):
    small = pd.DataFrame(
        {"a": np.float32([0.1, np.nan]), "code": ["007", "1"], "flag": [True, False], 3: [1, 2]}
    )
    large = pd.concat([small] * 500)
    assert (table_body(small)[:1], table_body(large)[:4]) == (b"{", ARROW_START)
    for few, many in zip(client.upload(small).columns, client.upload(large).columns, strict=True):
        assert (few.name, few.type, few.maximum) == (many.name, many.type, many.maximum)
        assert few.missing * 500 == many.missing


def test_the_rows_of_a_frame_mean_what_the_frame_does(client, name):
    days = pd.date_range("2024-01-01", periods=30, tz="Asia/Tokyo")
    frame = pd.DataFrame({"day": days, "y": np.arange(30.0)})
    client.train(name, frame, target="y", algorithm="linear")
    asked = frame.assign(day=days.where(frame.y != 5))
    expected = client.predict(name, asked)
    assert expected.predictions[20] == pytest.approx(20)
    assert client.predict(name, asked.to_dict("records")) == expected


def test_many_rows_go_as_arrow(client, shaded):
    rows = FRAME.to_dict("records") * 90_000
    assert table_body(rows).startswith(ARROW_START)
    assert_allclose(client.predict(shaded, rows).predictions, np.tile(truth(**COLUMNS), 90_000))


def test_infinity_does_not_pass_for_a_blank(client, shaded):
    frame = FRAME.assign(a=[1, np.inf])
    for table in (frame, frame.to_dict("records"), [{"a": 1}, {"a": np.float32("inf")}]):
        with pytest.raises(InvalidInput) as caught:
            client.predict(shaded, table)
        assert (caught.value.errors[0].row, caught.value.errors[0].column) == (1, "a")


def test_what_is_no_table_is_refused(client, shaded, tmp_path):
    with pytest.raises(TypeError, match="matched by name"):
        client.predict(shaded, np.ones((2, 3)))
    with pytest.raises(InvalidInput, match="same name"):
        client.predict(shaded, FRAME[["a", "a"]])
    with pytest.raises(InvalidInput, match="differ in length"):
        client.predict(shaded, {"a": [1], "b": [1, 2]})
    with pytest.raises(FileNotFoundError):
        client.predict(shaded, tmp_path / "absent.csv")
