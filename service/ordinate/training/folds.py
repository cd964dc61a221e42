"""Which rows are held out together. Neither the order of the columns nor their units changes that."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import prod
from typing import Literal

import numpy as np

from ordinate.arrays import Floats
from ordinate.formatting import quote, quote_all
from ordinate.schemas.common import Note
from ordinate.schemas.training import TrainSpec
from ordinate.tables.table import Table
from ordinate.training.examples import Indices, TrainingRows
from ordinate.training.plan import Roles

FEWEST_TRAINING_ROWS = 2
FEWEST_DATES = 3
BLOCKS = 100
OPENING_FOLDS = 2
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

    `lots` gives each row a random place in a queue. `blocks` labels the rows for a bootstrap: copies, the
    members of a group and neighbours in time share a label.
    """

    folds: list[Fold]
    lots: Indices
    blocks: Indices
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
    def opening_folds(self) -> list[Fold]:
        """The folds that can speak for the rest. Periods and groups differ too much for a few to."""
        return self.folds[:OPENING_FOLDS] if self.kind == "shuffled" else self.folds

    def sample(self, row_count: int) -> "Validation":
        """The opening folds, as if only the first `row_count` rows in the queue could be fitted on."""
        fitted, predicted = self.lots < row_count, self.lots < row_count * PREDICTED_PER_FITTED
        folds = [Fold(f.train[fitted[f.train]], f.test[predicted[f.test]]) for f in self.opening_folds]
        return replace(self, folds=_usable(folds))


def plan_validation(table: Table, examples: TrainingRows, roles: Roles, spec: TrainSpec) -> Validation:
    """The folds that `spec` asks for, as far as the rows allow them."""
    if spec.folds == 0:
        return Validation([], np.arange(0), np.arange(0))
    plan = _plan(table, examples, roles, spec)
    folds = _usable(plan.folds)
    notes = [*(plan.notes if folds else []), *_shortfall(len(folds), spec.folds)]
    return replace(plan, folds=folds, notes=notes)


def _plan(table: Table, examples: TrainingRows, roles: Roles, spec: TrainSpec) -> Validation:
    random = np.random.default_rng(spec.seed)
    contents = _rank([*examples.y.T, *(examples.source[:, i] for i in examples.by_name())])
    lots = np.empty_like(contents)
    lots[np.argsort(contents, kind="stable")] = random.permutation(len(contents))
    groups = _rank(_sort_key(table, name) for name in roles.group_by) if roles.group_by else None
    order_by = _time_columns(table, examples, roles, spec)
    if order_by is not None:
        times = _rank(_sort_key(table, name) for name in order_by) if order_by else np.arange(len(lots))
        folds, blocks = _forward(times, groups, spec.folds), times * BLOCKS // (times.max() + 1)
        return Validation(folds, lots, blocks, "forward", [_forward_note(order_by)])
    if groups is not None:
        return replace(_dealt(_shuffle(groups, random), lots, spec.folds, []), kind="by group")
    notes = [_unsorted_note(name) for name in _dates(examples)[:1] if spec.split == "auto"]
    if _has_copies(examples, contents):
        return _dealt(_shuffle(contents, random), lots, spec.folds, [*notes, _copies_note(contents)])
    return _dealt(lots, lots, spec.folds, notes)


def _rank(columns: Iterable[Floats]) -> Indices:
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


def _time_columns(table: Table, examples: TrainingRows, roles: Roles, spec: TrainSpec) -> list[str] | None:
    """The columns to validate forward along: none for the rows' own order, and `None` to shuffle."""
    if roles.order_by:
        return roles.order_by
    if spec.split == "shuffle" or (spec.split == "auto" and roles.group_by):
        return None
    ordered = [name for name in _dates(examples) if _is_sorted(table.values(name))]
    if spec.split == "forward":
        return (ordered or _dates(examples))[:1]
    return ordered[:1] or None


def _dates(examples: TrainingRows) -> list[str]:
    return sorted(feature.name for feature in examples.features if feature.type == "datetime")


def _is_sorted(times: Floats) -> bool:
    """Oldest first or newest first. A date that most rows lack does not order them."""
    steps = np.diff(times[~np.isnan(times)])
    telling = np.count_nonzero(steps) + 1 >= FEWEST_DATES and 2 * len(steps) >= len(times)
    return bool(telling and ((steps >= 0).all() or (steps <= 0).all()))


def _has_copies(examples: TrainingRows, contents: Indices) -> bool:
    """Whether identical rows are copies, which would leak, and not a design's repeats, which new rows are."""
    distinct = int(contents.max()) + 1
    repeats = len(contents) / distinct
    if repeats == 1 or (repeats >= 2 and distinct <= FEW_SETTINGS):
        return False
    return not (repeats >= DESIGN_REPEATS and _fills_a_grid(examples))


def _fills_a_grid(examples: TrainingRows) -> bool:
    level_counts = [len(np.unique(column)) for column in examples.source.T]
    kinds = zip(examples.features, level_counts, strict=True)
    discrete = all(feature.type == "category" or count <= DESIGN_LEVELS for feature, count in kinds)
    return discrete and prod(level_counts) <= 2 * (int(_rank(examples.source.T).max()) + 1)


def _shuffle(units: Indices, random: np.random.Generator) -> Indices:
    return random.permutation(int(units.max()) + 1)[units]


def _dealt(units: Indices, lots: Indices, count: int, notes: list[Note]) -> Validation:
    """Deal the units of rows out to the folds, like cards."""
    hands = units % count
    folds = [Fold(np.flatnonzero(hands != k), np.flatnonzero(hands == k)) for k in range(count)]
    return Validation(folds, lots, units % BLOCKS, notes=notes)


def _forward(times: Indices, groups: Indices | None, count: int) -> list[Fold]:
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


def _copies_note(contents: Indices) -> Note:
    copies = len(contents) - int(contents.max()) - 1
    message = f"{copies:,} of {len(contents):,} rows repeat another. They are all used; copies share a fold."
    return Note(code="duplicate_rows", message=message)


def _shortfall(made: int, asked: int) -> list[Note]:
    cause = "There are too few distinct rows, groups or times"
    if made == 0:
        return [Note(code="not_validated", message=f"{cause} to hold any out, so nothing was validated.")]
    if made < asked:
        return [Note(code="fewer_folds", message=f"{cause} for {asked} folds, so there are {made}.")]
    return []
