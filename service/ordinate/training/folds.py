"""Which rows are held out together. Neither the order of the columns nor their units changes that."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import prod
from typing import Literal

import numpy as np
from sklearn.model_selection import PredefinedSplit

from ordinate.arrays import Floats, Indices
from ordinate.formatting import quote, quote_all
from ordinate.schemas.common import Note
from ordinate.schemas.training import TrainSpec
from ordinate.tables.table import Table
from ordinate.training.roles import Roles
from ordinate.training.rows import TrainingRows

FEWEST_TRAINING_ROWS = 2
FEWEST_DATES = 3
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


def plan_validation(table: Table, rows: TrainingRows, roles: Roles, spec: TrainSpec) -> Validation:
    """The folds that `spec` asks for, as far as the rows allow them."""
    if spec.folds == 0:
        return Validation([], np.arange(0), np.arange(0))
    plan = _plan(table, rows, roles, spec)
    folds = _usable(plan.folds)
    notes = [*(plan.notes if folds else []), *_fewer_folds_notes(len(folds), spec.folds)]
    return replace(plan, folds=folds, notes=notes)


def _plan(table: Table, rows: TrainingRows, roles: Roles, spec: TrainSpec) -> Validation:
    random = np.random.default_rng(spec.seed)
    row_ids = dense_rank([*rows.y.T, *(rows.source[:, i] for i in rows.by_name())])
    sample_order = np.empty_like(row_ids)
    sample_order[np.argsort(row_ids, kind="stable")] = random.permutation(len(row_ids))
    groups = dense_rank(_sort_key(table, name) for name in roles.group_by) if roles.group_by else None
    order_by = _time_columns(table, rows, roles, spec)
    if order_by is not None:
        times = (
            dense_rank(_sort_key(table, name) for name in order_by)
            if order_by
            else np.arange(len(sample_order))
        )
        folds, bootstrap_groups = (
            _forward_folds(times, groups, spec.folds),
            times * BOOTSTRAP_GROUPS // (times.max() + 1),
        )
        return Validation(folds, sample_order, bootstrap_groups, "forward", [_forward_note(order_by)])
    if groups is not None:
        return replace(_round_robin(_shuffle(groups, random), sample_order, spec.folds, []), kind="by group")
    notes = [_unsorted_note(name) for name in _dates(rows)[:1] if spec.split == "auto"]
    if _has_copies(rows, row_ids):
        return _round_robin(
            _shuffle(row_ids, random), sample_order, spec.folds, [*notes, _copies_note(row_ids)]
        )
    return _round_robin(sample_order, sample_order, spec.folds, notes)


def dense_rank(columns: Iterable[Floats]) -> Indices:
    """Each row's dense rank by the columns in turn. Rows that agree on all of them share a rank."""
    ranks = np.zeros(1, np.intp)
    for column in columns:
        values, within = np.unique(column, return_inverse=True)
        distinct, ranks = np.unique(ranks * len(values) + within, return_inverse=True)
        if len(distinct) == len(ranks):
            break
    return ranks


def _sort_key(table: Table, name: str) -> Floats:
    """Numbers that sort as the column does: text alphabetically, and blanks first."""
    if table.column(name).type != "category":
        return np.nan_to_num(table.values(name), nan=-np.inf)
    codes, levels = table.codes(name)
    places = np.argsort(sorted(range(len(levels)), key=levels.__getitem__))
    return np.append(places, -1.0)[codes]


def _time_columns(table: Table, rows: TrainingRows, roles: Roles, spec: TrainSpec) -> list[str] | None:
    """The columns to validate forward along: none for the rows' own order, and `None` to shuffle."""
    if roles.order_by:
        return roles.order_by
    if spec.split == "shuffle" or (spec.split == "auto" and roles.group_by):
        return None
    ordered = [name for name in _dates(rows) if _is_sorted(table.values(name))]
    if spec.split == "forward":
        return (ordered or _dates(rows))[:1]
    return ordered[:1] or None


def _dates(rows: TrainingRows) -> list[str]:
    return sorted(feature.name for feature in rows.features if feature.type == "datetime")


def _is_sorted(times: Floats) -> bool:
    """Oldest first or newest first. A date that most rows lack does not order them."""
    steps = np.diff(times[~np.isnan(times)])
    varied = np.count_nonzero(steps) + 1 >= FEWEST_DATES and 2 * len(steps) >= len(times)
    return bool(varied and ((steps >= 0).all() or (steps <= 0).all()))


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


def _shuffle(group_ids: Indices, random: np.random.Generator) -> Indices:
    return random.permutation(int(group_ids.max()) + 1)[group_ids]


def _round_robin(group_ids: Indices, sample_order: Indices, count: int, notes: list[Note]) -> Validation:
    """Give the groups of rows to the folds in turn."""
    folds = [Fold(train, test) for train, test in PredefinedSplit(group_ids % count).split()]
    return Validation(folds, sample_order, group_ids % BOOTSTRAP_GROUPS, notes=notes)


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


def _unsorted_note(date: str) -> Note:
    message = (
        f"The rows are not in order of {quote(date)}, so validation shuffles them. If you will predict "
        "later dates, give it as `order_by`: shuffled scores promise too much for that."
    )
    return Note(code="shuffled_dates", column=date, message=message)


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
