"""The old binary workbook, loaded in a process of its own.

A damaged xls file can make the library ask for more memory than there is, which ends its process,
and its sizes cannot be checked beforehand as those of a zipped workbook are.
"""

import io
import subprocess
import sys
from typing import BinaryIO

import orjson
import polars as pl

from ordinate.errors import InvalidInput, OrdinateError, TooLarge
from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Limits
from ordinate.tables.errors import Unreadable
from ordinate.tables.readers.sheets import Sheet, load_sheet

_SECONDS = 120
_INTERPRETER_BYTES = 1 << 31


def load_xls(data: bytes, options: ReadOptions, limits: Limits) -> Sheet:
    """As `load_sheet`. Each way, the processes send a line of JSON and then the bytes."""
    request = {"options": options.model_dump(), "limits": limits.model_dump(include=set(Limits.model_fields))}
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=orjson.dumps(request) + b"\n" + data,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError as error:
        raise Unreadable("The xls workbook is damaged or too large. Save it again as xlsx or CSV.") from error
    line, _, frames = child.stdout.partition(b"\n")
    reply = orjson.loads(line)
    if "code" in reply:
        raise (TooLarge if reply["code"] == TooLarge.code else InvalidInput)(
            reply["detail"], code=reply["code"]
        )
    both = pl.read_ipc_stream(io.BytesIO(frames))
    return Sheet(reply["name"], reply["all_names"], both[:, : both.width // 2], both[:, both.width // 2 :])


def _serve(source: BinaryIO, out: BinaryIO) -> None:
    request = orjson.loads(source.readline())
    limits = Limits(**request["limits"])
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (limits.max_expanded_bytes + _INTERPRETER_BYTES,) * 2)
    try:
        sheet = load_sheet(source.read(), ReadOptions(**request["options"]), limits)
    except OrdinateError as error:
        out.write(orjson.dumps({"code": error.code, "detail": error.detail}))
        return
    both = pl.DataFrame({str(at): column for at, column in enumerate([*sheet.text, *sheet.numbers])})
    out.write(orjson.dumps({"name": sheet.name, "all_names": sheet.all_names}) + b"\n")
    out.write(both.write_ipc_stream(None).getvalue())


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer)
