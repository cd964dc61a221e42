"""Input past a limit is refused before it is expanded, and damaged input never crashes the reader."""

import gzip
import io
import json
import random
from contextlib import suppress

import polars as pl
import pytest

from ordinate.errors import OrdinateError, TooLarge
from ordinate.settings import Limits
from tests.support.damage import SAMPLES, damaged
from tests.support.reading import batch, ods, read, refusal, xlsx, zipped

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


FAR_AWAY = (
    '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
    "<table:table-row>"
    '<table:table-cell table:number-columns-repeated="9000"/>'
    '<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
)


@pytest.mark.parametrize(
    "data",
    [xlsx({0: ["a"], 1: [1], 1_048_575: {16_383: 1}}), ods([["a"], [1]], FAR_AWAY)],
    ids=["xlsx", "ods"],
)
def test_a_stray_cell_far_from_the_table(data):
    assert "stray cells" in refusal(read, data).detail


def test_a_far_cell_that_has_only_a_format_is_harmless():
    assert read(xlsx({0: ["a"], 1: [1], 1_048_575: {16_383: (None, "0%")}})).frame.shape == (1, 1)


def test_json_size_nesting_and_sparseness():
    assert isinstance(refusal(read, gzip.compress(b'[{"a": 1}]'), Limits(max_json_bytes=9)), TooLarge)
    assert "MAX_JSON_DEPTH" in refusal(read, '[{"a": ' + "[" * 40 + "]" * 40 + "}]").detail
    assert refusal(read, "[" * 100_000).code == "invalid_json"
    assert "MAX_CELLS" in refusal(read, json.dumps([{i: 1} for i in range(99)]), Limits(max_cells=999)).detail


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_damaged_file_is_read_or_refused(kind):
    trained, rng, outcomes = read(SAMPLES[kind]), random.Random(kind), 0
    for _ in range(30):
        data = damaged(SAMPLES[kind], rng)
        with suppress(OrdinateError):
            outcomes += len(read(data).dump()) > 0
        with suppress(OrdinateError):
            outcomes += batch(trained, data).table.columns == trained.columns
    assert outcomes < 60, "The damage should make some file unreadable."
