"""Every format gives the same table, and a stored table comes back as it was."""

import bz2
import csv
import gzip
import io
import json
import lzma
from datetime import date, datetime
from decimal import Decimal
from functools import partial

import pandas as pd
import polars as pl
import pytest
from arro3.core import Array, DataType
from arro3.core import Table as ArrowTable
from arro3.io import write_ipc_stream, write_parquet
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ordinate.tables.table import Table
from tests.support.reading import batch, cells, ods, read, refusal, xls, xlsx, zipped

CLEAN = {
    "région": ["Île", "NA", "Sud"],
    "prix €": [1 / 3, 1e-12, 1250.0],
    "code": ["01234", "75001", "01234"],
}
FRAME = pl.DataFrame(CLEAN)
ROWS = [FRAME.columns, *map(list, FRAME.rows())]
TEXT = FRAME.write_csv()


def written(write, **options):
    out = io.BytesIO()
    write(out, **options)
    return out.getvalue()


FILES = {
    **{encoding: TEXT.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    "utf-16 big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "gzip": gzip.compress(TEXT.encode("cp1252")),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "zip": zipped({"data/prices.csv": TEXT, "data/.DS_Store": "x", "__MACOSX/data/a": "x"}),
    "xlsx": xlsx(ROWS),
    "xlsx with a cover and a title": xlsx([["Read me"]], [["Prix"], [], *([None, *row] for row in ROWS)]),
    "ods": ods(
        ROWS, '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row>'
    ),
    "xls": xls(ROWS),
    "parquet": written(FRAME.write_parquet),
    "arrow file": written(FRAME.write_ipc, compression="zstd"),
    "arrow stream": written(FRAME.write_ipc_stream, compression="lz4"),
    "json objects": json.dumps({"rows": FRAME.to_dicts()}),
    "json lists": json.dumps({"columns": ROWS[0], "rows": ROWS[1:]}, indent=2),
    "json bare list": json.dumps(FRAME.to_dicts()).encode("utf-16"),
    "json columns": json.dumps(FRAME.to_dict(as_series=False)),
    "json labelled columns": json.dumps({column.name: dict(enumerate(column)) for column in FRAME}),
    "json labelled rows": json.dumps(dict(enumerate(FRAME.to_dicts()))),
    "json lines": gzip.compress(FRAME.write_ndjson().encode()),
}


@pytest.mark.parametrize("data", FILES.values(), ids=FILES)
def test_every_format_gives_the_same_table(data):
    assert cells(data) == CLEAN
    assert batch(read(TEXT), data).table.frame.equals(FRAME)


def test_a_spooled_body_is_read_from_its_path(tmp_path):
    (tmp_path / "body").write_bytes(FILES["parquet"])
    assert cells(tmp_path / "body") == CLEAN


@pytest.mark.parametrize(
    ("data", "name"),
    [
        ("% a note\n@relation t\n@attribute x numeric\n@data\n1,2\n", "ARFF"),
        ('<?xml version="1.0"?>\n<svg><path d="M1,2\n3,4\n5,6"/></svg>', "SVG"),
        ('```json\n[{"a": 1}]\n```\n', "code fence"),
        ("%PDF-1.4\n1 0 obj\n2 0 obj\n", "PDF"),
        ("<html><table></table></html>".encode("utf-16"), "web page"),
        (gzip.compress(b"SQLite format 3\0"), "SQLite"),
        (zipped({"a.csv": "x", "b.csv": "y"}), "'a.csv', 'b.csv'"),
    ],
    ids=range(7),
)
def test_another_format_is_refused_by_name(data, name):
    detail = refusal(read, data).detail
    assert name in detail
    assert "damaged" not in detail


def test_a_name_in_angle_brackets_is_no_markup():
    assert cells("<DATE>,<CLOSE>\n1,2\n") == {"<DATE>": [1], "<CLOSE>": [2]}


@pytest.mark.parametrize("write", [write_parquet, write_ipc_stream])
def test_wide_decimals_and_fixed_offsets(write):
    moment = Array(["2024-04-25T09:00:00Z"], DataType.string())
    columns = {
        "price": Array(["1.25"], DataType.string()).cast(DataType.decimal256(50, 2)),
        "when": moment.cast(DataType.timestamp("us", tz="+05:30")),
    }
    data = written(partial(write, ArrowTable.from_pydict(columns)))
    assert cells(data) == cells("price,when\n1.25,2024-04-25T14:30:00+05:30\n")


@pytest.mark.parametrize("make", [xlsx, lambda rows: json.dumps({"columns": rows[0], "rows": rows[1:]})])
@pytest.mark.parametrize("last", [2.75, "2,75"])
def test_types_come_from_every_row(make, last):
    rows = [["x", "late"], *[[3, None]] * 1500, [1.299, None], [last, 1]]
    assert cells(make(rows)) == {"x": [3] * 1500 + [1.299, 2.75], "late": [None] * 1501 + [1]}


def test_the_kinds_of_column_in_parquet():
    frame = pl.DataFrame(
        {
            "single": pl.Series([0.5, float("nan")], dtype=pl.Float32),
            "money": [Decimal("1.25"), None],
            "day": [date(2024, 4, 25), None],
            "zoned": pl.Series([datetime(2024, 4, 25, 15), None]).dt.replace_time_zone("Europe/Paris"),
            "ok": [True, False],
            "kind": pl.Series(["a", None], dtype=pl.Categorical),
            "tags": [[1], [2]],
        }
    )
    table = read(written(frame.write_parquet))
    assert table.frame.rows() == [
        (0.5, 1.25, datetime(2024, 4, 25), datetime(2024, 4, 25, 13), "true", "a"),
        (None, None, None, None, "false", None),
    ]
    assert [(note.code, note.column) for note in table.notes] == [("nested_column", "tags")]


def test_every_width_of_integer_is_a_number():
    kinds = [pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64]
    frame = pl.DataFrame({str(kind): pl.Series([1, 2, None], dtype=kind) for kind in kinds})
    assert cells(written(frame.write_parquet)) == frame.to_dict(as_series=False)


def test_a_date_past_the_calendar_is_refused():
    frame = pl.DataFrame({"day": pl.Series([0, 2**31 - 1], dtype=pl.Int32).cast(pl.Date)})
    assert "'day' has a date outside" in refusal(read, written(frame.write_parquet)).detail


def test_a_stored_table_comes_back_as_it_was():
    table = read(
        "n,big,kind,day\n1,0.1,b,2024-04-25\n,1e300,a,\n-3,16777217,b,1900-01-01\n4,0,,2024-04-25 10:00\n"
    )
    again = Table.load(table.dump())
    assert again.frame.equals(table.frame)
    assert (again.columns, again.dump()) == (table.columns, table.dump())
    codes, levels = again.codes("KIND")
    assert (codes.tolist(), levels) == ([0, 1, 0, -1], ["b", "a"])
    assert [(each.missing, each.minimum, each.level_count) for each in again.profile()] == [
        (1, -3, None),
        (0, 0, None),
        (1, None, 2),
        (1, "1900-01-01T00:00:00", None),
    ]


WORDS = st.text("abcé,;|\t\n\"' ", max_size=6).map(lambda middle: f"w{middle}z")
VALUES = [
    st.integers(-(10**6), 10**6).map(float),
    st.integers(-(10**7), 10**7).map(lambda cents: (cents * 10 + 1) / 10**4),
    WORDS,
    st.datetimes(datetime(1950, 1, 1), datetime(2050, 1, 1)),
]


@st.composite
def tables(draw):
    names = draw(st.lists(WORDS, min_size=2, max_size=5, unique=True))
    height = draw(st.integers(2, 8))
    columns = {}
    for name in names:
        values = draw(st.sampled_from(VALUES))
        cell = values | st.none() if columns else values
        columns[name] = [draw(values), *draw(st.lists(cell, min_size=height - 1, max_size=height - 1))]
    columns[names[0]] = [at + 0.25 for at in range(height)]
    return columns


@settings(max_examples=100, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(
    tables(),
    st.sampled_from(",;\t| "),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_a_random_table_in_a_random_dialect_reads_back(columns, separator, mark, line_end, quoting, encoding):
    def spelt(value):
        return str(value).replace(".", mark) if isinstance(value, float) else value

    lines = []
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        line = io.StringIO()
        csv.writer(line, delimiter=separator, quoting=quoting).writerow(map(spelt, row))
        lines.append(line.getvalue().removesuffix("\r\n") + line_end)
    assert cells("".join(lines).encode(encoding), missing=[]) == columns


@pytest.mark.parametrize("orient", ["split", "table", "records", "columns", "index"])
def test_what_pandas_writes_as_json(orient):
    columns = {"data": [1.5, 2], "kind": ["a", "b"]}
    assert cells(pd.DataFrame(columns).to_json(orient=orient)) == columns
    assert cells(json.dumps(columns)) == columns


def test_json_columns_of_two_lengths_are_refused():
    assert "'b' has 1 value, and 'a' has 2" in refusal(read, '{"a": [1, 2], "b": [3]}').detail
