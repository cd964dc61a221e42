"""Long tensors as Arrow, for the table reader. Imported on first use, since it needs polars."""

import numpy as np
import polars as pl

from ordinate.api.protocols.decoding import NOT_TEXT, BadTensor, Cells, Texts
from ordinate.api.protocols.messages import Tensor


def as_arrow(names: list[str], tensors: list[Tensor], cells: list[Cells]) -> bytes:
    """A tensor for each name, or one for all of them."""
    columns = list(map(_as_series, tensors, cells))
    if len(columns) < len(names):
        columns = [columns[0].gather_every(len(names), offset) for offset in range(len(names))]
    frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
    return frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()


def _split(tensor: Tensor, texts: Texts) -> pl.Series:
    starts, lengths = map(pl.lit, texts.spans)
    try:
        return pl.select(pl.lit(bytes(texts.data)).bin.slice(starts, lengths).cast(pl.String)).to_series()
    except pl.exceptions.PolarsError:
        raise BadTensor(tensor, NOT_TEXT) from None


def _as_series(tensor: Tensor, cells: Cells) -> pl.Series:
    if isinstance(cells, Texts):
        return _split(tensor, cells)
    if isinstance(cells, np.ndarray):
        return pl.Series(cells.astype(np.float64) if cells.dtype.kind == "f" else cells, nan_to_null=True)
    whole = {"BYTES": pl.String, "BOOL": pl.Boolean}.get(tensor.datatype, pl.Int128)
    try:
        return pl.Series(cells, dtype=pl.Float64 if tensor.datatype.startswith("FP") else whole)
    except (TypeError, OverflowError, pl.exceptions.PolarsError):
        raise BadTensor(tensor, f"holds a value that is not {tensor.datatype}") from None
