"""Input past a limit is refused."""

import gzip
import io
import json

import polars as pl
import pytest

from ordinate.errors import TooLarge
from ordinate.settings import Limits
from tests.support.reading import ods, read, refusal, xlsx, zipped

LONG_TEXT = pl.DataFrame({"a": ["x" * 200_000] * 10, "b": range(10)})
SQUARE = pl.DataFrame({f"c{at}": range(30) for at in range(30)})


def binary_files(frame):
    parquet = io.BytesIO()
    frame.write_parquet(parquet)
    arrows = (frame.write_ipc(None, compression="zstd"), frame.write_ipc_stream(None, compression="lz4"))
    return [out.getvalue() for out in (parquet, *arrows)]


def every_file(frame):
    rows = [frame.columns, *frame.rows()]
    return [frame.write_csv(), frame.write_json(), xlsx(rows), ods(rows), *binary_files(frame)]


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(LONG_TEXT.write_csv().encode()),
        zipped({"a.csv": LONG_TEXT.write_csv()}),
        ods(LONG_TEXT.rows()),
        xlsx([[f"{at}" + "x" * 30_000] for at in range(50)]),
        *binary_files(LONG_TEXT),
    ],
    ids=["gzip", "zip", "ods", "xlsx", "parquet", "arrow file", "arrow stream"],
)
def test_the_size_after_decompression(data):
    assert len(data) < 100_000
    assert "MAX_EXPANDED_BYTES" in refusal(read, data, Limits(max_expanded_bytes=1_000_000)).detail


@pytest.mark.parametrize("data", every_file(SQUARE), ids=range(7))
def test_columns_and_cells(data):
    assert "MAX_COLUMNS" in refusal(read, data, Limits(max_columns=29)).detail
    assert "MAX_CELLS" in refusal(read, data, Limits(max_cells=899)).detail
    assert read(data, Limits(max_columns=30, max_cells=930)).frame.shape == (30, 30)


def test_a_far_cell_that_has_only_a_format_is_harmless():
    assert read(xlsx({0: ["a"], 1: [1], 1_048_575: {16_383: (None, "0%")}})).frame.shape == (1, 1)


def test_json_size_nesting_and_sparseness():
    assert isinstance(refusal(read, gzip.compress(b'[{"a": 1}]'), Limits(max_json_bytes=9)), TooLarge)
    assert "MAX_JSON_DEPTH" in refusal(read, '[{"a": ' + "[" * 40 + "]" * 40 + "}]").detail
    assert refusal(read, "[" * 100_000).code == "invalid_json"
    assert "MAX_CELLS" in refusal(read, json.dumps([{i: 1} for i in range(99)]), Limits(max_cells=999)).detail


@pytest.mark.parametrize("row", [1, 1000])
def test_a_row_with_too_many_fields_is_refused_wherever_it_is(row):
    text = "a,b\n" + "1,2\n" * row + "," * 50 + "\n3,4\n"
    assert "MAX_COLUMNS" in refusal(read, text, Limits(max_columns=40)).detail
