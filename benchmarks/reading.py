"""Reading and storing tables, against `pandas.read_csv`. The tables are synthetic."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import Row, alternate
from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Limits
from ordinate.tables.read import read_batch, read_packed, read_table
from ordinate.tables.table import Table
from ordinate.tables.write import write_arrow

CORES = 2
PANDAS = "pandas.read_csv"
OPTIONS, LIMITS = ReadOptions(), Limits()
FRENCH = {"separator": ";", "decimal_comma": True, "datetime_format": "%d/%m/%Y %H:%M"}

# VmHWM starts afresh in a new program, where ru_maxrss would carry over the parent's.
# The work is done as a reader process does it, but in place, so that one peak covers all of it.
MEMORY = """
import re, sys
from pathlib import Path
from ordinate.tables.read import Limits, ReadOptions, read_table
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
read_table(b"a,b\\n1,x\\n", ReadOptions(), Limits())
before = peak()
read_table.__wrapped__(Path(sys.argv[1]), ReadOptions(), Limits()).pack()
print(peak() - before)
"""


def floats(rows: int, columns: int = 10) -> pl.DataFrame:
    return pl.DataFrame(np.random.default_rng(0).standard_normal((rows, columns)).round(6))


def long_floats(rows: int) -> pl.DataFrame:
    return pl.DataFrame(np.random.default_rng(0).standard_normal((rows, 10)))


def digits(rows: int) -> pl.DataFrame:
    return pl.DataFrame(np.random.default_rng(0).integers(0, 100, (rows, 20), np.int8))


def mixed(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    return floats(rows, 5).with_columns(
        time=np.datetime64("2020-01-13", "ms") + 60_000 * rng.integers(0, 2_000_000, rows),
        region=pl.Series(["north", "south", "east, coast", "west"]).gather(rng.integers(0, 4, rows)),
        shop=pl.Series([f"shop {at}" for at in range(500)]).gather(rng.integers(0, 500, rows)),
        units=rng.integers(0, 1000, rows),
        price=pl.Series(
            np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows) * 900).round(2), nan_to_null=True
        ),
    )


KINDS: dict[str, tuple[Callable[[int], pl.DataFrame], dict]] = {
    "decimals": (floats, {}),
    "17-digit decimals": (long_floats, {}),
    "small integers": (digits, {}),
    "numbers, text and times": (mixed, {"datetime_format": "%Y-%m-%d %H:%M:%S"}),
    "numbers, text and times, in French": (mixed, FRENCH),
}


def csv_of(kind: str, size: int) -> bytes:
    make, dialect = KINDS[kind]
    rows = size * 1000 // len(make(1000).write_csv(**dialect))
    return make(rows).write_csv(**dialect).encode()


def read(source: bytes | Path) -> Table:
    return read_table(source, OPTIONS, LIMITS)


def peak_memory(path: Path) -> int:
    return int(subprocess.run([sys.executable, "-c", MEMORY, path], capture_output=True, check=True).stdout)


def large_file(kind: str, path: Path) -> Iterator[Row]:
    """Reading is timed in place, like pandas. Packing includes the trip to a reader process and back."""
    size, told = path.stat().st_size, {"sep": ";", "decimal": ","} if KINDS[kind][1] is FRENCH else {}
    ours, stored, peer = alternate(
        lambda: read_table.__wrapped__(path, OPTIONS, LIMITS),
        lambda: read_packed(path, OPTIONS, LIMITS),
        lambda: pd.read_csv(path, **told),
        repeats=3,
        budget=8,
    )
    np.testing.assert_allclose(ours.result.values("column_0"), peer.result["column_0"], atol=1e-12)
    what = f"{size / 1e6:.0f} MB CSV of {kind}"
    yield Row(f"Read {what}", ours.seconds, peer.seconds, PANDAS, 1 / 3)
    yield Row(f"Read and pack {what}", stored.seconds, peer.seconds, PANDAS, 1 / 5)
    yield Row(f"Peak memory, {what}", peak_memory(path) / 2**20, size / 2**20, "the file", 1 / 8, "MiB")


def run_large(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for kind in KINDS:
            path.write_bytes(csv_of(kind, 20_000_000 if quick else 100_000_000))
            yield from large_file(kind, path)


def run_growth(quick: bool) -> Iterator[Row]:
    size = 3_000_000 if quick else 10_000_000
    few, many = (csv_of("numbers, text and times", each) for each in (size, 10 * size))
    small, large = alternate(lambda: read(few), lambda: read(many), repeats=3)
    yield Row("Read ten times the rows", large.seconds, small.seconds, "a tenth of them", 1 / 12)


def against_pandas(frame: pl.DataFrame) -> Row:
    data = frame.write_csv().encode()
    ours, peer = alternate(lambda: read(data), lambda: pd.read_csv(io.BytesIO(data)), repeats=15, budget=2)
    assert ours.result.frame.shape == peer.result.shape
    return Row(f"Read a CSV of {frame.height:,} x {frame.width:,}", ours.seconds, peer.seconds, PANDAS)


def run_shapes(quick: bool) -> Iterator[Row]:
    yield from map(against_pandas, (floats(200, 5), mixed(200), floats(1000, 2000)))
    data = floats(100_000).write_ipc_stream(None).getvalue()
    columns, added = read(data).columns, {"y": np.ones(100_000)}
    ours, peer = alternate(
        lambda: write_arrow(read_batch(data, columns, OPTIONS, LIMITS), added),
        lambda: pl.read_ipc_stream(data),
        repeats=30,
    )
    yield Row("Read 100,000 x 10 as Arrow and reply", ours.seconds, peer.seconds, "polars, reading alone")


def run_small_workbook(quick: bool) -> Iterator[Row]:
    frame, out = mixed(200), io.BytesIO()
    frame.write_excel(out)
    workbook, text = out.getvalue(), frame.write_csv().encode()
    read(workbook)
    ours, plain = alternate(lambda: read(workbook), lambda: read(text), repeats=15)
    assert ours.result.frame.shape == plain.result.frame.shape
    yield Row("Read a 200-row workbook", ours.seconds, plain.seconds + 0.05, "its CSV, and 50 ms", 1)
