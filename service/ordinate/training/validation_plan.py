"""Which kind of new row a model is chosen and scored for, and which other kinds are scored beside it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ordinate.arrays import Floats, Indices
from ordinate.errors import InvalidInput
from ordinate.formatting import counted, figure, quote, quote_all
from ordinate.model.scores import mean_r2
from ordinate.schemas.common import Note
from ordinate.schemas.training import TrainSpec
from ordinate.tables.table import Table
from ordinate.training.column_roles import Roles
from ordinate.training.entities import find_entities
from ordinate.training.folds import BOOTSTRAP_GROUPS, FoldSplitter, Validation, dense_rank, sort_key
from ordinate.training.groupings import MANY_GROUPS, Entities
from ordinate.training.progress import Progress, part
from ordinate.training.rows import TrainingRows
from ordinate.training.search.outcome import SearchResult
from ordinate.training.search.search import search
from ordinate.training.time_order import find_time_column, shuffled_dates_notes

# Entities that account for this much of the targets' variance are held out without trying the rows first.
PLAIN_SHARE = 0.3
# A model recognises entities if new ones lose this much R², or lose less but have many times the error.
LARGE_FALL = 0.25
CLEAR_FALL, LARGE_RATIO = 0.05, 4
SLIGHT_RATIO = 1.2
# A second split stops after the folds that hold out this many rows, and fits on at most so many.
ENOUGH_HELD_OUT, MOST_FITTED = 2000, 100_000
FIRST_SEARCH_SHARE = 0.9


@dataclass(frozen=True)
class Split:
    """Folds, and the chosen model's predictions `(rows, targets)` for them: NaN in rows not held out."""

    method: str
    validation: Validation
    predictions: Floats


@dataclass(frozen=True)
class Validated:
    """`splits` are by kind, the one that chose the model first. Dependent rows are grouped or in time."""

    outcome: SearchResult
    splits: dict[str, Split]
    time_column: str | None
    entities: Entities | None
    is_dependent: bool
    notes: list[Note] = field(default_factory=list)


class Splits:
    """What the request says of groups and time, and what the rows show where it is silent."""

    def __init__(self, table: Table, rows: TrainingRows, roles: Roles, spec: TrainSpec) -> None:
        self._table, self._rows, self._roles, self._spec = table, rows, roles, spec
        self._splitter = FoldSplitter(rows, spec.folds)
        self._time_column = roles.order_by[0] if roles.order_by else find_time_column(rows)
        self._groups = self._ranks(roles.group_by) if roles.group_by else None
        is_dated = spec.split == "auto" and self._time_column is not None and not roles.group_by
        self._is_forward = bool(roles.order_by) or spec.split == "forward" or is_dated
        if spec.covariance == "hac" and self._time_column is None and not self._is_forward:
            detail = (
                "`covariance=hac` needs the rows' time: give `order_by`, or `split=forward` for their order."
            )
            raise InvalidInput(detail, options=("order_by", "split"))

    def search(self, threads: int, progress: Progress) -> Validated:
        entities, share = self._find_entities()
        may_regroup = self._spec.split == "auto" and not self._roles.order_by
        unnamed = entities if entities and entities.feature is None and may_regroup else None
        if unnamed and unnamed.constant and share >= PLAIN_SHARE:
            return self._search_by_entity(unnamed, threads, progress)
        first = part(progress, 0, FIRST_SEARCH_SHARE) if unnamed else progress
        validated = self._search_as_asked(entities, threads, first)
        if unnamed and self._recognises(validated, unnamed):
            return self._search_by_entity(unnamed, threads, part(progress, FIRST_SEARCH_SHARE, 1))
        return validated

    def _search_as_asked(self, entities: Entities | None, threads: int, progress: Progress) -> Validated:
        validation = self._asked_for()
        outcome = self._search(validation, self._groups, self._is_forward, threads, progress)
        splits, notes = _first_split(validation, outcome), [*validation.notes]
        if splits and self._groups is None:
            if self._is_forward:
                splits |= _other_split(self._splitter.shuffled(), outcome)
            elif self._time_column:
                splits |= _other_split(self._forward(None), outcome)
            elif self._spec.split == "auto":
                notes += shuffled_dates_notes(self._rows)
        if splits and entities:
            splits |= _other_split(self._splitter.by_group(entities.groups), outcome)
        is_dependent = self._is_forward or self._groups is not None
        validated = Validated(outcome, splits, self._time_column, None, is_dependent, notes)
        return self._with_entities(validated, entities) if entities else validated

    def _with_entities(self, validated: Validated, entities: Entities) -> Validated:
        """Entities are not reported if new ones have no score, or if unnamed ones make no difference."""
        known, new = self._unexplained(validated)
        if np.isnan(new) or (entities.feature is None and not new > SLIGHT_RATIO * known):
            return replace(validated, splits={k: s for k, s in validated.splits.items() if k != "by group"})
        message = (
            f"{_describe(entities)} The score is for further rows of these. For new ones R² is about "
            f"{figure(1 - new, 2)}, as the other splits show; give `group_by` to choose the model for those."
        )
        return replace(validated, entities=entities, notes=[*validated.notes, _note(entities, message)])

    def _search_by_entity(self, entities: Entities, threads: int, progress: Progress) -> Validated:
        validation = self._splitter.by_group(entities.groups)
        outcome = self._search(validation, entities.groups, False, threads, progress)
        splits = _first_split(validation, outcome)
        if splits and self._time_column:
            splits |= _other_split(self._forward(None), outcome)
        message = (
            f"{_describe(entities)} A model could recognise them by values that a new one will not have, so "
            "each is held out whole. Give `split=shuffle` if you will predict only for these same ones."
        )
        notes = [_note(entities, message), *validation.notes]
        return Validated(outcome, splits, self._time_column, entities, True, notes)

    def _search(
        self, validation: Validation, groups: Indices | None, in_time: bool, threads: int, progress: Progress
    ) -> SearchResult:
        time = self._times if in_time or self._spec.covariance == "hac" else None
        rows = replace(self._rows, errors=replace(self._rows.errors, groups=groups, time=time))
        return search(self._spec, rows, validation, threads, progress)

    def _asked_for(self) -> Validation:
        if not self._spec.folds:
            return self._splitter.none()
        if self._is_forward:
            return self._forward(self._groups)
        return self._splitter.shuffled() if self._groups is None else self._splitter.by_group(self._groups)

    def _find_entities(self) -> tuple[Entities | None, float]:
        if not self._spec.folds or self._groups is not None:
            return None, 0.0
        used = {*self._roles.targets, *self._roles.weight, *(feature.name for feature in self._rows.features)}
        others = [column.name for column in self._table.columns if column.name not in used]
        return find_entities(self._table, self._rows, self._splitter, others, self._time_column)

    def _recognises(self, validated: Validated, entities: Entities) -> bool:
        known, new = self._unexplained(validated)
        many = entities.groups.max() + 1 >= MANY_GROUPS
        return new - known >= (CLEAR_FALL if many and new > LARGE_RATIO * known else LARGE_FALL)

    def _unexplained(self, validated: Validated) -> tuple[float, float]:
        """1 - R² on shuffled rows and on new groups; NaN where there is no score."""
        unexplained = {}
        for kind, split in validated.splits.items():
            if (r2 := mean_r2(self._rows.y, split.predictions, self._rows.weights)) is not None:
                unexplained[kind] = 1 - r2
        return unexplained.get("shuffled", np.nan), unexplained.get("by group", np.nan)

    def _forward(self, groups: Indices | None) -> Validation:
        return self._splitter.forward(self._times, self._order_by, groups)

    @property
    def _order_by(self) -> list[str]:
        if self._time_column:
            return self._roles.order_by or [self._time_column]
        return sorted(feature.name for feature in self._rows.features if feature.type == "datetime")[:1]

    @cached_property
    def _times(self) -> Indices:
        return self._ranks(self._order_by) if self._order_by else np.arange(len(self._rows.y))

    def _ranks(self, names: list[str]) -> Indices:
        return dense_rank(sort_key(self._table, name) for name in names)


def _first_split(validation: Validation, outcome: SearchResult) -> dict[str, Split]:
    if outcome.out_of_fold is None:
        return {}
    return {validation.kind: Split(validation.method, validation, outcome.out_of_fold)}


def _other_split(validation: Validation, outcome: SearchResult) -> dict[str, Split]:
    """On a large table a part of the folds is enough, unless they differ as periods or a few groups do."""
    folds, labels = [], set()
    for fold in validation.folds:
        train = fold.train[validation.sample_order[fold.train] < MOST_FITTED]
        folds.append(replace(fold, train=train if len(train) > 1 else fold.train))
        labels |= set(np.unique(validation.bootstrap_groups[fold.test]).tolist())
        is_enough = sum(len(one.test) for one in folds) >= ENOUGH_HELD_OUT
        if is_enough and validation.kind != "forward" and len(labels) >= BOOTSTRAP_GROUPS // 5:
            break
    if not folds:
        return {}
    predictions = outcome.cross_validate(folds)
    if np.isfinite(predictions).all(axis=1).sum() < sum(len(fold.test) for fold in folds):
        return {}
    return {validation.kind: Split(validation.method, replace(validation, folds=folds), predictions)}


def _describe(entities: Entities) -> str:
    count = counted(int(entities.groups.max()) + 1, "group")
    if entities.feature is not None or not entities.constant:
        return f"The rows repeat {count}, by {quote(entities.columns[0])}."
    named = list(dict.fromkeys([*entities.columns, *entities.constant]))
    return f"The rows repeat {count}, each with its own {quote_all(named)}."


def _note(entities: Entities, message: str) -> Note:
    column = entities.columns[0] if len(entities.columns) == 1 else None
    return Note(code="repeated_entities", column=column, message=message)
