"""Batch replies."""

import io
from collections.abc import Mapping
from typing import Any

import polars as pl
from numpy.typing import NDArray

from ordinate.tables.read import Batch


def write_csv(batch: Batch, added: Mapping[str, NDArray[Any]]) -> bytes:
    return pl.DataFrame({**batch.kept.to_dict(), **added}).write_csv().encode()


def write_arrow(batch: Batch, added: Mapping[str, NDArray[Any]]) -> bytes:
    out = io.BytesIO()
    pl.DataFrame({**batch.kept.to_dict(), **added}).write_ipc_stream(out)
    return out.getvalue()
