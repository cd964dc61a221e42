"""Small files of every format, and seeded ways to damage them."""

import bz2
import gzip
import io
import lzma
import zipfile
from datetime import datetime

import polars as pl

from tests.support.reading import ods, xls, xlsx, zipped

FRAME = pl.DataFrame(
    {
        "day": [datetime(2024, 4, 20 + at) for at in range(6)],
        "kind": ["é", "a, b", None, "a rather longer level", "é", 'say "a"'],
        "rate": ["5%", "7.5%", "NA", "1%", "2%", "3%"],
        "ok": [True, False] * 3,
        "x": [1.5, -2.0, None, 1250.0, 3.0, 4.0],
    }
)
TOKENS = [
    *(sign.encode() for sign in "\"',;\t| \n\r\0\\{}[]:-.%€(/"),
    *(b"1e999", b"\xff", b"99999999999999999999", b"null", b"Total", b"\n\n", b"31/02/2024", b"12:61"),
]


def _parquet(**options):
    out = io.BytesIO()
    FRAME.write_parquet(out, **options)
    return out.getvalue()


_FRENCH = FRAME.write_csv(separator=";", decimal_comma=True, datetime_format="%d/%m/%Y %H:%M")
SAMPLES = {
    "csv": FRAME.write_csv().encode(),
    "french": ("Titre\n\n" + _FRENCH.replace("7.5", "7,5")).encode("cp1252"),
    "spaces": FRAME.write_csv(separator=" ", null_value="NA").encode(),
    "gzip": gzip.compress(FRAME.write_csv().encode(), mtime=0),
    "json": FRAME.write_json().encode(),
    "json lines": FRAME.write_ndjson().encode(),
    "xlsx": xlsx([FRAME.columns, *FRAME.rows()]),
    "ods": ods([["kind", "x"], ["a", 1.5], ["b", 2]]),
    "xls": xls([["kind", "x"], ["a", 1.5], ["b", 2]]),
    "xz": lzma.compress(FRAME.write_csv().encode()),
    "bzip2": bz2.compress(FRAME.write_csv().encode()),
    "zip": zipped({"sheet.csv": FRAME.write_csv()}),
    "aligned": b"# A title\n# day  kind       x\n   1  North St  1.5\n   2  Hillview\n   3  Lakeside  2.5\n",
    "parquet": _parquet(compression="uncompressed"),
    "parquet zstd": _parquet(),
    "arrow file": FRAME.write_ipc(None).getvalue(),
    "arrow stream": FRAME.write_ipc_stream(None).getvalue(),
    "arrow lz4": FRAME.write_ipc_stream(None, compression="lz4").getvalue(),
}


def damaged(data, rng):
    """The file with a few bytes changed, cut or added. In a workbook, the damage is to a part inside."""
    if data.startswith(b"PK") and rng.random() < 0.8:
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = {name: archive.read(name) for name in archive.namelist()}
        name = rng.choice(
            [name for name in members if "sheet" in name or "content" in name or "Strings" in name]
        )
        return zipped(members | {name: damaged(members[name], rng)})
    changed = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, token = rng.randrange(len(changed) + 1), rng.choice(TOKENS)
        start, stop, new = rng.choice(
            [(at, at + 1, rng.randbytes(1))] * 3
            + [(at, at + len(token), token), (at, at, token), (at, at + rng.choice([1, 9, 999]), b"")]
        )
        changed[start:stop] = new
    return bytes(changed)
