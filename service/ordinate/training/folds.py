"""Which rows are held out together. Neither the order of the columns nor their units changes that."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Literal

import numpy as np
from sklearn.model_selection import PredefinedSplit

from ordinate.arrays import Floats, Indices
from ordinate.formatting import quote_all
from ordinate.schemas.common import Note
from ordinate.tables.table import Table
from ordinate.training.rows import TrainingRows

FEWEST_TRAINING_ROWS = 2
BOOTSTRAP_GROUPS = 100
FIRST_FOLDS = 2
# Predicting is cheap, so a sample is scored on more rows than it holds.
PREDICTED_PER_FITTED = 5
# A design repeats a few settings: either very few in all, or a grid of them many times each.
FEW_SETTINGS = 10
DESIGN_REPEATS = 5
DESIGN_LEVELS = 31


@dataclass(frozen=True)
class Fold:
    """Rows to fit on, and rows to predict."""

    train: Indices
    test: Indices


@dataclass(frozen=True)
class Validation:
    """The folds; none, if the rows cannot be validated.

    `sample_order` is each row's place in a random order, from which samples are taken. Rows that depend on
    one another (copies, the members of a group, neighbours in time) share a label in `bootstrap_groups`.
    """

    folds: list[Fold]
    sample_order: Indices
    bootstrap_groups: Indices
    kind: Literal["shuffled", "by group", "forward"] = "shuffled"
    notes: list[Note] = field(default_factory=list)

    @property
    def method(self) -> str:
        return f"{len(self.folds)}-fold {self.kind}".removesuffix(" shuffled") if self.folds else "none"

    @property
    def held_out(self) -> Indices:
        """The rows that are predicted, fold after fold."""
        return np.concatenate([fold.test for fold in self.folds])

    @property
    def first_folds(self) -> list[Fold]:
        """Enough folds to compare candidates. Periods and groups differ too much to leave any out."""
        return self.folds[:FIRST_FOLDS] if self.kind == "shuffled" else self.folds

    def sample(self, row_count: int) -> "Validation":
        """The first folds, as if only a sample of `row_count` rows could be fitted on."""
        fitted = self.sample_order < row_count
        predicted = self.sample_order < row_count * PREDICTED_PER_FITTED
        folds = [Fold(f.train[fitted[f.train]], f.test[predicted[f.test]]) for f in self.first_folds]
        return replace(self, folds=_usable(folds))


class FoldSplitter:
    """Makes `fold_count` folds in each of three ways, as far as the rows allow. Row order is ignored."""

    def __init__(self, rows: TrainingRows, fold_count: int) -> None:
        self._rows, self._fold_count = rows, fold_count

    def none(self) -> Validation:
        return Validation([], np.arange(0), np.arange(0))

    def shuffled(self) -> Validation:
        if not _has_copies(self._rows, self._row_ids):
            return self._round_robin(self._sample_order)
        validation = self._round_robin(self._shuffle(self._row_ids))
        return replace(validation, notes=[_copies_note(self._row_ids), *validation.notes])

    def by_group(self, groups: Indices) -> Validation:
        return replace(self._round_robin(self._shuffle(groups)), kind="by group")

    def forward(self, times: Indices, order_by: list[str], groups: Indices | None = None) -> Validation:
        """`times` are the rows' ranks by the columns of `order_by`, or by their own order if it is empty."""
        folds = _usable(_forward_folds(times, groups, self._fold_count))
        notes = [_forward_note(order_by)] if folds else []
        notes += _fewer_folds_notes(len(folds), self._fold_count)
        periods = times * BOOTSTRAP_GROUPS // (times.max() + 1)
        return Validation(folds, self._sample_order, periods, "forward", notes)

    def distinct_rows(self, limit: int) -> Indices:
        """A random sample of at most so many rows, in random order, with no copies."""
        sample = np.flatnonzero(self._sample_order < limit)
        sample = sample[np.argsort(self._sample_order[sample])]
        return sample[np.sort(np.unique(self._row_ids[sample], return_index=True)[1])]

    @cached_property
    def _row_ids(self) -> Indices:
        """Each row's rank by its contents, which copies share."""
        rows = self._rows
        return dense_rank([*rows.y.T, *(rows.source[:, i] for i in rows.by_name())])

    @cached_property
    def _sample_order(self) -> Indices:
        order = np.empty_like(self._row_ids)
        random = np.random.default_rng(self._rows.seed)
        order[np.argsort(self._row_ids, kind="stable")] = random.permutation(len(order))
        return order

    def _shuffle(self, group_ids: Indices) -> Indices:
        return np.random.default_rng(self._rows.seed).permutation(int(group_ids.max()) + 1)[group_ids]

    def _round_robin(self, group_ids: Indices) -> Validation:
        """Give the groups of rows to the folds in turn."""
        folds = _usable([Fold(*rows) for rows in PredefinedSplit(group_ids % self._fold_count).split()])
        notes = _fewer_folds_notes(len(folds), self._fold_count)
        return Validation(folds, self._sample_order, group_ids % BOOTSTRAP_GROUPS, notes=notes)


def dense_rank(columns: Iterable[Floats | Indices]) -> Indices:
    """Each row's dense rank by the columns in turn. Rows that agree on all of them share a rank."""
    ranks = np.zeros(1, np.intp)
    for column in columns:
        values, within = np.unique(column, return_inverse=True)
        distinct, ranks = np.unique(ranks * len(values) + within, return_inverse=True)
        if len(distinct) == len(ranks):
            break
    return ranks


def sort_key(table: Table, name: str) -> Floats:
    """Numbers that sort as the column does: text alphabetically, and blanks first."""
    if table.column(name).type != "category":
        return np.nan_to_num(table.values(name), nan=-np.inf)
    codes, levels = table.codes(name)
    places = np.argsort(sorted(range(len(levels)), key=levels.__getitem__))
    return np.append(places, -1.0)[codes]


def _has_copies(rows: TrainingRows, row_ids: Indices) -> bool:
    """Whether identical rows are copies, which would leak, and not a design's repeats, which new rows are."""
    distinct = int(row_ids.max()) + 1
    repeats = len(row_ids) / distinct
    if repeats == 1 or (repeats >= 2 and distinct <= FEW_SETTINGS):
        return False
    return not (repeats >= DESIGN_REPEATS and _fills_a_grid(rows))


def _fills_a_grid(rows: TrainingRows) -> bool:
    level_counts = [len(np.unique(column)) for column in rows.source.T]
    kinds = zip(rows.features, level_counts, strict=True)
    discrete = all(feature.type == "category" or count <= DESIGN_LEVELS for feature, count in kinds)
    return discrete and prod(level_counts) <= 2 * (int(dense_rank(rows.source.T).max()) + 1)


def _forward_folds(times: Indices, groups: Indices | None, count: int) -> list[Fold]:
    """Cut time into `count` + 1 periods, each predicted from all before it. A group goes where it starts."""
    starts = times
    if groups is not None:
        first = np.full(groups.max() + 1, times.max())
        np.minimum.at(first, groups, times)
        starts = first[groups]
    even_cuts = np.sort(starts)[np.arange(1, count + 1) * len(starts) // (count + 1)]
    cuts = np.unique(even_cuts)
    periods = np.searchsorted(cuts, starts, side="right")
    return [Fold(np.flatnonzero(times < cut), np.flatnonzero(periods == k)) for k, cut in enumerate(cuts, 1)]


def _usable(folds: list[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.train) >= FEWEST_TRAINING_ROWS and len(fold.test)]


def _forward_note(order_by: list[str]) -> Note:
    along = quote_all(order_by) if order_by else "the order of the rows"
    return Note(
        code="forward_validation",
        column=order_by[0] if len(order_by) == 1 else None,
        message=f"Validation runs forward along {along}: each period is predicted from earlier "
        "rows only. Give `split=shuffle` if new rows will not come later than these.",
    )


def _copies_note(row_ids: Indices) -> Note:
    copies = len(row_ids) - int(row_ids.max()) - 1
    message = f"{copies:,} of {len(row_ids):,} rows repeat another. They are all used; copies share a fold."
    return Note(code="duplicate_rows", message=message)


def _fewer_folds_notes(made: int, asked: int) -> list[Note]:
    cause = "There are too few distinct rows, groups or times"
    if made == 0:
        return [Note(code="not_validated", message=f"{cause} to hold any out, so nothing was validated.")]
    if made < asked:
        return [Note(code="fewer_folds", message=f"{cause} for {asked} folds, so there are {made}.")]
    return []
