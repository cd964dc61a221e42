"""Requests to batches of records, and small batches to one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import accumulate
from uuid import uuid4

import numpy as np
import polars as pl

from ordinate.arrays import Floats
from ordinate.errors import InvalidInput
from ordinate.model.model import Model
from ordinate.monitoring import records
from ordinate.monitoring.accuracy import INTERVAL_LEVEL, day_of
from ordinate.registry.records import PartName, Parts, RecordBatch
from ordinate.serving.cache import LoadedModel
from ordinate.serving.recorder import ID_SEPARATOR, Recorded
from ordinate.settings import MIB

_BATCH_BYTES = 8 * MIB


def batches_of(
    served: LoadedModel, requests: Sequence[Recorded], started_at: datetime
) -> list[tuple[RecordBatch, Parts]]:
    """The requests agree in their id column and the level of their interval."""
    model, version = served.model, served.version
    source = np.concatenate([request.source for request in requests])
    predictions = np.concatenate([request.predictions for request in requests])
    starts = accumulate((len(request.source) for request in requests), initial=0)
    unseen = {
        (start + row, position): text
        for start, request in zip(starts, requests, strict=False)
        for (row, position), text in request.unseen.items()
    }
    joined_ids = pl.Series(requests[0].id_column, [request.joined_ids for request in requests])
    frames: dict[PartName, pl.DataFrame] = {
        "ids": joined_ids.str.split(ID_SEPARATOR).explode().to_frame(),
        "inputs": records.input_frame(model.features, source, unseen),
        "outputs": records.output_frame(
            model.targets, predictions, *_intervals(model, requests, source, predictions)
        ),
    }
    row_bytes = sum(frame.estimated_size() for frame in frames.values()) / len(source)
    step = max(int(_BATCH_BYTES / row_bytes), 1)
    empty = RecordBatch("", version.model, version.number, day_of(started_at), 0, 0, started_at)
    return [
        _filled(empty, {name: frame.slice(start, step) for name, frame in frames.items()})
        for start in range(0, len(source), step)
    ]


def _intervals(
    model: Model, requests: Sequence[Recorded], source: Floats, predictions: Floats
) -> tuple[Floats, Floats, float]:
    """The limits that the callers were given, or else those of the usual level, or else NaN."""
    if given := [request.bounds for request in requests if request.bounds]:
        lower, upper = map(np.concatenate, zip(*given, strict=True))
        return lower, upper, requests[0].level or np.nan
    with suppress(InvalidInput):
        return *model.interval(source, predictions, INTERVAL_LEVEL), INTERVAL_LEVEL
    return np.full(predictions.shape, np.nan), np.full(predictions.shape, np.nan), np.nan


def merged(oldest: RecordBatch, pieces: Sequence[Parts]) -> tuple[RecordBatch, Parts]:
    """One batch in place of several of one version and day, which are given oldest first."""
    ids = [records.load(parts["ids"]).to_series() for parts in pieces]
    outputs = [records.load(parts["outputs"]) for parts in pieces]
    frames: dict[PartName, pl.DataFrame] = {
        "ids": pl.concat(ids).alias(ids[-1].name).to_frame(),
        "inputs": pl.concat(records.load(parts["inputs"]) for parts in pieces),
        "outputs": pl.concat(outputs),
    }
    totals = None
    if any("actuals" in parts for parts in pieces):
        frames["actuals"] = pl.concat(
            map(records.actuals_of, (parts.get("actuals") for parts in pieces), outputs)
        )
        totals = records.totals_of(frames["outputs"], frames["actuals"])
    return _filled(replace(oldest, totals=totals), frames)


def _filled(batch: RecordBatch, frames: dict[PartName, pl.DataFrame]) -> tuple[RecordBatch, Parts]:
    parts = {name: records.dump(frame) for name, frame in frames.items()}
    byte_count = sum(map(len, parts.values()))
    return replace(batch, id=uuid4().hex, row_count=frames["ids"].height, byte_count=byte_count), parts
