"""Rows with true values as one model reads them, and which of them it was trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ordinate.arrays import Floats, Indices, Mask
from ordinate.model.features import source_matrix
from ordinate.model.model import Model
from ordinate.monitoring.row_matching import match_rows
from ordinate.schemas.tables import ColumnType
from ordinate.tables.columns import Column, match_key
from ordinate.tables.table import Table


@dataclass(frozen=True)
class LabelledRows:
    """`values` has the model's features and then its targets. `times` is NaN where there is none."""

    values: Floats
    feature_count: int
    times: Floats

    @classmethod
    def of(cls, table: Table, model: Model, time: Column | None = None) -> Self:
        """The rows that have every target. A feature that the table lacks is blank."""
        present = [has_column(table, feature.name, feature.type) for feature in model.features]
        source = np.full((table.row_count, len(present)), np.nan)
        source[:, present] = source_matrix(
            table, [f for f, has in zip(model.features, present, strict=True) if has]
        )
        values = np.column_stack([source, *map(table.values, model.targets)])
        times = np.full(table.row_count, np.nan)
        if time and has_column(table, time.name, time.type):
            times = table.values(time.name)
        rows = cls(values, len(present), times)
        return rows.take(np.asarray(~np.isnan(rows.truth).any(axis=1)))

    @classmethod
    def trained_on(cls, model: Model, table: Table | None, time: Column | None = None) -> Self:
        """All of the training rows if their table is given, and else the sample that the model keeps."""
        if table is not None:
            return cls.of(table, model, time)
        sample = model.required_training_sample()
        times = np.full(len(sample.sample_source), np.nan)
        for feature, values in zip(model.features, sample.sample_source.T, strict=True):
            if time and (feature.name, feature.type) == (time.name, time.type):
                times = values
        return cls(np.hstack([sample.sample_source, sample.sample_truth]), len(model.features), times)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def source(self) -> Floats:
        return np.ascontiguousarray(self.values[:, : self.feature_count])

    @property
    def truth(self) -> Floats:
        return self.values[:, self.feature_count :]

    def take(self, rows: Indices | Mask) -> Self:
        return type(self)(self.values[rows], self.feature_count, self.times[rows])


def has_column(table: Table, name: str, kind: ColumnType) -> bool:
    key = match_key(name)
    return any(column.type == kind and match_key(column.name) == key for column in table.columns)


def seen_in_training(model: Model, rows: LabelledRows, training_table: Table | None) -> Mask:
    """Without the training table, rows outside the model's sample are known by their exact features alone."""
    training = LabelledRows.trained_on(model, training_table)
    seen = match_rows(rows.values, training.values) >= 0
    sample = model.required_training_sample()
    if len(training) < len(sample.keys):
        found = sample.find(rows.source)
        seen |= (found >= 0) & ~np.isin(found, sample.sample_rows)
    return seen
