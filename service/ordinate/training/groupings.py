"""Groupings of rows: by a column that names things, or by features that are constant together."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod, sqrt

import numpy as np

from ordinate.arrays import Floats, Indices, Mask
from ordinate.tables.table import Table
from ordinate.training.columns import has_entity_name
from ordinate.training.folds import DESIGN_LEVELS, dense_rank, sort_key
from ordinate.training.rows import TrainingRows

FEWEST_GROUPS, MANY_GROUPS = 10, 20
# The share of its combinations of settings that an experiment has run.
LEAST_OF_A_GRID = 0.4
SAMPLE_ROWS = 10_000
# Pairs of rows are compared on about this many cells in all, but there are never fewer pairs than this.
COMPARED_CELLS, FEWEST_PAIRS = 100_000, 1000
MOST_COLUMNS = 100
# Cohen's kappa within groups at which a column is constant, and at which it helps to tell entities apart.
CONSTANT, RELATED = 0.97, 0.02
# Rows that agree this many times as often as expected repeat something, however seldom they agree at all.
LEAST_LIFT = 1.25
STANDARD_ERRORS = 4
MOST_REFINEMENTS = 3
# Of the features with few values, only this many start a search, since most would find the same entities.
COARSE_STARTS = 3
# Columns that are fixed within groups are evidence of an entity if two other rows agree on them this seldom.
MOST_CHANCE = 0.2
# Columns fill few of their combinations if rows agree on them all this many times as often as by chance.
# Combinations that occur in about equal numbers need less.
FEW_COMBINATIONS, FEW_EVEN_COMBINATIONS = 4, 2
# The mean size of a row's group, over the mean size of a group.
MOST_UNEVENNESS = 1.8
# The share of rows that may be the only one of their entity.
MOST_ALONE = 0.3


@dataclass(frozen=True)
class Entities:
    """`groups` labels each row, by `columns`. `constant` are the features that never vary within a group.

    `feature` is the position of one that names the entity, if any does.
    """

    groups: Indices
    columns: list[str]
    constant: list[str]
    feature: int | None


class RepeatedColumns:
    """The columns whose values repeat, as `codes` `(columns, sample rows)`. Most values first."""

    def __init__(self, table: Table, rows: TrainingRows, others: list[str], sample: Indices) -> None:
        self._table, self._rows = table, rows
        values = {rows.features[i].name: rows.source[sample, i] for i in rows.by_name()}
        features = set(values)
        self._is_whole_table = len(rows.y) <= SAMPLE_ROWS
        ids = [name for name in sorted(others) if self._names_things(name)]
        values |= {name: sort_key(table, name)[sample] for name in ids[:MOST_COLUMNS]}
        ranked = {name: np.unique(column, return_inverse=True) for name, column in values.items()}
        repeating = [name for name in ranked if 1 < len(ranked[name][0]) <= len(sample) - FEWEST_GROUPS]
        self.names = sorted(repeating, key=lambda name: -len(ranked[name][0]))[:MOST_COLUMNS]
        self._values = [ranked[name][0] for name in self.names]
        self.codes = np.array([ranked[name][1] for name in self.names], np.intp).reshape(-1, len(sample))
        # Where every feature has few values, they are the settings of a design.
        is_design = all(len(ranked[name][0]) <= DESIGN_LEVELS for name in features)
        self._fewest_values = DESIGN_LEVELS + 1 if is_design else FEWEST_GROUPS
        self._is_feature = np.array([name in features for name in self.names], bool)
        self._chance = np.array([_chance_of_agreeing(codes) for codes in self.codes])

    def groupings(self) -> Iterator[list[int]]:
        """Sets of columns whose values may together identify an entity."""
        coarse = []
        for first, name in enumerate(self.names):
            has_many_values = len(self._values[first]) >= FEWEST_GROUPS
            if has_many_values and self._names_things(name):
                yield [first]
            elif has_many_values and self._is_feature[first] and self._chance[first] <= MOST_CHANCE:
                yield from filter(None, [self._entity_from(first)])
            elif not has_many_values and self._is_feature[first]:
                coarse.append(first)
        for first in coarse[:COARSE_STARTS]:
            members = self._entity_from(first)
            # A category of many levels names things, and was proposed by itself.
            if members and all(len(self._values[i]) < FEWEST_GROUPS or self._is_number(i) for i in members):
                yield members

    def describe(self, members: list[int], groups: Indices) -> Entities | None:
        """`None` for the settings of an experiment, or if the whole table does not bear the grouping out."""
        constant = np.flatnonzero((self._kappas(groups)[0] >= CONSTANT) & self._is_feature).tolist()
        unique = [i for i in constant if len(self._values[i]) > groups.max()]
        naming = [self.names[i] for i in unique if self._is_id(i, alone=len(constant) == 1)]
        if not naming and self._is_experiment(groups, constant):
            return None
        names = naming[:1] or [self.names[i] for i in members]
        every_group = dense_rank(sort_key(self._table, name) for name in names)
        if _share_alone(every_group) > MOST_ALONE:
            return None
        features = [feature.name for feature in self._rows.features]
        feature = features.index(naming[0]) if naming else None
        return Entities(every_group, names, sorted(self.names[i] for i in constant), feature)

    def _entity_from(self, first: int) -> list[int] | None:
        """Split one column's groups by the features that agree within them more often than by chance.

        Columns that are merely correlated agree too. An entity's go further: one of them is fixed by the
        others, or their rows are clumped, or they occur in only a few of their combinations, and in about
        equal numbers unless two of them have many values.
        """
        members, groups = [first], self.codes[first]
        for _ in range(MOST_REFINEMENTS + 1):
            kappas, significant = self._kappas(groups)
            least = np.minimum(RELATED, (LEAST_LIFT - 1) * self._chance)
            related = significant & self._is_feature & (kappas > least)
            related[members] = False
            fixed = related & (kappas >= CONSTANT)
            if self._chance[fixed].prod() <= MOST_CHANCE:
                return members
            if not (related & ~fixed).any():
                break
            refined = [*members, int(np.where(related & ~fixed, kappas, 0).argmax())]
            finer = dense_rank(self.codes[refined])
            if self._is_whole_table and _share_alone(finer) > MOST_ALONE:
                break
            members, groups = refined, finer
        if len(members) == 1:
            return members if fixed.any() or self._is_sparse(first) else None
        if self._is_clumped(members):
            return members
        chances = np.sort(self._chance[members])
        together = _chance_of_agreeing(groups)
        lift = together / (chances.prod() * self._chance[fixed].prod())
        if together * groups.max() <= MOST_UNEVENNESS:
            return members if lift >= FEW_EVEN_COMBINATIONS else None
        return members if lift >= FEW_COMBINATIONS and chances[1] <= 1 / FEWEST_GROUPS else None

    def _is_clumped(self, members: list[int]) -> bool:
        """Whether rows share these values more often than they miss by one step in any measurement.

        Correlation makes near misses as common as matches. Only a repeated entity adds matches alone.
        """
        measurements = [i for i in members if len(self._values[i]) >= FEWEST_GROUPS and self._is_number(i)]
        for column in measurements:
            codes, others = self.codes[column], dense_rank(self.codes[[i for i in members if i != column]])
            matches, misses = _matches_and_near_misses(others * (codes.max() + 2) + codes)
            matches_alone, misses_alone = _matches_and_near_misses(codes)
            expected = misses * matches_alone / misses_alone
            if matches < LEAST_LIFT * expected + STANDARD_ERRORS * sqrt(2 * expected):
                return False
        return len(measurements) > 1

    def _is_number(self, column: int) -> bool:
        return self._table.column(self.names[column]).type == "number"

    def _kappas(self, groups: Indices) -> tuple[Floats, Mask]:
        """By column, the agreement beyond chance of two rows of a group, and if it is significant."""
        firsts, seconds = _pairs_within(groups, max(COMPARED_CELLS // len(self.names), FEWEST_PAIRS))
        count = len(firsts)
        if count < FEWEST_GROUPS:
            return np.zeros(len(self.names)), np.zeros(len(self.names), bool)
        excess = (self.codes[:, firsts] == self.codes[:, seconds]).mean(axis=1) - self._chance
        noise = np.sqrt(self._chance * (1 - self._chance) / count) + 1 / count
        return excess / (1 - self._chance), excess > STANDARD_ERRORS * noise

    def _is_experiment(self, groups: Indices, constant: list[int]) -> bool:
        """Whether a few settings of some factors are crossed with the settings of two or more others."""
        features, count = np.flatnonzero(self._is_feature), groups.max() + 1
        varying = [len(self._values[i]) for i in features if i not in constant]
        is_discrete = len(features) == len(self._rows.features) and len(varying) > 1
        is_crossed = prod(varying) <= len(groups) / count / LEAST_OF_A_GRID
        return bool(count < MANY_GROUPS and is_discrete and is_crossed)

    def _names_things(self, name: str) -> bool:
        kind = self._table.column(name).type
        return kind == "category" or (kind == "number" and has_entity_name(name))

    def _is_id(self, column: int, *, alone: bool) -> bool:
        """A name or a code, unlike a measurement: whole numbers that count up, or that are all there is."""
        name, values = self.names[column], self._values[column]
        whole = self._is_number(column) and (values == np.floor(values)).all()
        return self._names_things(name) or bool(whole and (alone or np.ptp(values) == len(values) - 1))

    def _is_sparse(self, column: int) -> bool:
        """Whether the values repeat though most of those between them never occur, unlike rounded ones."""
        values = self._values[column][~np.isnan(self._values[column])]
        if not self._fewest_values <= len(values) <= self.codes.shape[1] / 2:
            return False
        steps = np.diff(values)
        return bool(np.median(steps) > 2.5 * steps.min())


def _pairs_within(groups: Indices, most: int) -> tuple[Indices, Indices]:
    """At most so many pairs of rows that share a group: each row with the next few of its own."""
    order = np.argsort(groups, kind="stable")
    places = np.arange(len(order))
    later = places + np.arange(1, most // len(order) + 2)[:, np.newaxis]
    same = later < np.cumsum(np.bincount(groups))[groups[order]]
    step = np.count_nonzero(same) // most + 1
    return np.broadcast_to(order, same.shape)[same][::step], order[later[same][::step]]


def _chance_of_agreeing(codes: Indices) -> float:
    counts = np.bincount(codes)
    return float(counts @ (counts - 1) / len(codes) / (len(codes) - 1))


def _matches_and_near_misses(codes: Indices) -> tuple[int, int]:
    """The ordered pairs of rows that have one code, and those in which the second has the next code."""
    present, counts = np.unique(codes, return_counts=True)
    return int(counts @ (counts - 1)), int((counts[:-1] * counts[1:])[np.diff(present) == 1].sum())


def _share_alone(groups: Indices) -> float:
    return np.count_nonzero(np.bincount(groups) == 1) / len(groups)
