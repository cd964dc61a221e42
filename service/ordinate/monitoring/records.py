"""The columns of recorded predictions. Each part of a stored batch is one data frame, as an Arrow file.

`ids` has one text column, named as the caller named it. `inputs` has the features. `outputs` has a struct
for each target. `actuals` has a column for each target, with null where the true value is not known.
"""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import polars as pl

from ordinate.arrays import Floats
from ordinate.model.features import UNSEEN, Feature
from ordinate.monitoring.accuracy import BatchTotals, TargetTotals
from ordinate.tables.table import MICROSECONDS

_OUTPUT_FIELDS = ("prediction", "lower", "upper", "level")
_SAMPLE_ROWS = 2000
_MAX_COMPRESSED_SHARE = 2 / 3


def dump(frame: pl.DataFrame) -> bytes:
    """Compressed, unless a sample shows that this would take time and save little, as with measurements."""
    sample = _arrow_file(frame.head(_SAMPLE_ROWS), "lz4")
    if frame.height <= _SAMPLE_ROWS:
        return sample
    plain_size = len(_arrow_file(frame.head(_SAMPLE_ROWS), "uncompressed"))
    return _arrow_file(frame, "lz4" if len(sample) < _MAX_COMPRESSED_SHARE * plain_size else "uncompressed")


def _arrow_file(frame: pl.DataFrame, compression: Literal["lz4", "uncompressed"]) -> bytes:
    file = io.BytesIO()
    frame.write_ipc(file, compression=compression)
    return file.getvalue()


def load(data: bytes) -> pl.DataFrame:
    return pl.read_ipc(data)


def input_frame(
    features: Sequence[Feature], source: Floats, unseen: Mapping[tuple[int, int], str]
) -> pl.DataFrame:
    """`unseen` has the text of the levels that the model does not know, by row and feature."""
    columns = [_input(feature, values) for feature, values in zip(features, source.T, strict=True)]
    texts: dict[int, dict[int, str]] = defaultdict(dict)
    for (row, position), text in sorted(unseen.items()):
        texts[position][row] = text
    for position, by_row in texts.items():
        columns[position].scatter(list(by_row), list(by_row.values()))
    return pl.DataFrame({feature.name: column for feature, column in zip(features, columns, strict=True)})


def _input(feature: Feature, values: Floats) -> pl.Series:
    if feature.type == "category":
        codes = np.nan_to_num(values, nan=UNSEEN).astype(np.int64)
        return pl.Series([None, *feature.levels], dtype=pl.String).gather(codes + 1)
    numbers = pl.Series(values, nan_to_null=True)
    if feature.type == "datetime":
        return (numbers * MICROSECONDS).round().cast(pl.Int64).cast(pl.Datetime("us"))
    return numbers


def output_frame(
    targets: Sequence[str], predictions: Floats, lower: Floats, upper: Floats, level: float
) -> pl.DataFrame:
    """The limits and their level are NaN if there is no interval."""
    levels = np.full(len(predictions), level)
    columns = {}
    for index, target in enumerate(targets):
        fields = (predictions[:, index], lower[:, index], upper[:, index], levels)
        columns[target] = pl.DataFrame(dict(zip(_OUTPUT_FIELDS, fields, strict=True))).to_struct()
    return pl.DataFrame(columns)


def actuals_of(stored: bytes | None, outputs: pl.DataFrame) -> pl.DataFrame:
    """All null for a batch that has none stored."""
    if stored:
        return load(stored)
    return pl.DataFrame(schema=dict.fromkeys(outputs.columns, pl.Float64)).clear(outputs.height)


def totals_of(outputs: pl.DataFrame, actuals: pl.DataFrame) -> dict[str, Any] | None:
    """`BatchTotals` as they are stored, or None if no row has a true value."""
    targets = {}
    for truth in actuals:
        known = truth.is_not_null()
        if known.any():
            fields = outputs.get_column(truth.name).filter(known).struct.unnest()
            targets[truth.name] = TargetTotals.of(
                truth.drop_nulls().to_numpy(), *(f.to_numpy() for f in fields)
            )
    totals = BatchTotals(row_count=int(has_actuals(actuals).sum()), targets=targets)
    return totals.model_dump() if targets else None


def has_actuals(actuals: pl.DataFrame) -> pl.Series:
    return actuals.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
