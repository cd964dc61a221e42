"""Rows that repeat an entity, such as the visits of a patient or the runs of a machine.

Groupings are proposed by columns that name things, and by features that stay constant together. One counts
if the errors of a quick model, on groups that it has not seen, are largely shared within each group.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from ordinate.algorithms import trainer
from ordinate.algorithms.base import Problem
from ordinate.algorithms.standardise import Scaling
from ordinate.arrays import Floats, Indices, Mask
from ordinate.schemas.params import LinearParams, TreeParams
from ordinate.tables.table import Table
from ordinate.training.columns import has_entity_name
from ordinate.training.folds import DESIGN_LEVELS, Splitter, dense_rank, sort_key
from ordinate.training.rows import TrainingRows

FEWEST_GROUPS, MANY_GROUPS = 10, 20
LEAST_OF_A_GRID = 0.4
SAMPLE_ROWS = 10_000
SAMPLE_PAIRS = 1000
MOST_COLUMNS = 100
# Cohen's kappa within groups at which a column is constant, and at which it helps to tell entities apart.
CONSTANT, RELATED = 0.97, 0.03
STANDARD_ERRORS = 4
MOST_REFINEMENTS = 3
# Columns that are fixed within groups are evidence of an entity if two other rows agree on them this seldom.
MOST_CHANCE = 0.2
FEW_COMBINATIONS = 4
# The mean size of a row's group, over the mean size of a group.
MOST_UNEVENNESS = 1.5
# The share of rows that may be the only one of their entity.
MOST_ALONE = 0.3
PROBED_GROUPINGS = 4
PROBE_ROWS, PROBE_COLUMNS, PROBE_FOLDS = 1500, 16, 3
# The least share of the quick model's error, and of the target's variance, that the groups must account for.
LEAST_CORRELATION = 0.3
LEAST_SHARE = 0.02
# Most tables have a category with some effect, and validating on new levels costs time.
LEAST_SHARE_OF_A_CATEGORY = 0.1


@dataclass(frozen=True)
class Entities:
    """`groups` labels each row, by `columns`. `constant` are the features that never vary within a group.

    `feature` is the position of one that names the entity, if any does. `share` is the part of the targets'
    variance that only knowing the entity explains.
    """

    groups: Indices
    columns: list[str]
    constant: list[str]
    feature: int | None
    share: float


def find_entities(
    table: Table, rows: TrainingRows, splitter: Splitter, others: list[str], time_column: str | None
) -> Entities | None:
    """`others` are the table's columns that have no part in the model."""
    sample = splitter.distinct_rows(SAMPLE_ROWS)
    if len(sample) < 2 * FEWEST_GROUPS:
        return None
    columns = _Columns(table, rows, others, sample)
    y = _standardised(rows.y[sample])
    times = columns.codes[columns.names.index(time_column)] if time_column in columns.names else None
    proposed = {}
    for members in columns.groupings():
        groups = dense_rank(columns.codes[members])
        # Rows of one time share that day's weather, but forward validation already keeps them together.
        if times is None or dense_rank([groups, times]).max() > groups.max():
            proposed[_first_rows(groups).tobytes()] = members, groups, _shared_variance(y, groups)[0]
    promising = sorted(proposed.values(), key=lambda one: -one[2])[:PROBED_GROUPINGS]
    best = None
    for members, groups, upper_bound in promising:
        if upper_bound > (best.share if best else LEAST_SHARE):
            share = _unexplained_share(rows, sample, y, groups)
            found = columns.describe(members, groups, share) if share > (best.share if best else 0) else None
            best = found or best
    return best


class _Columns:
    """The columns whose values repeat, as `codes` `(columns, sample rows)`. The features come first."""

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
        for first, name in enumerate(self.names):
            if len(self._values[first]) < FEWEST_GROUPS:
                return
            if self._names_things(name):
                yield [first]
            elif self._is_feature[first] and self._chance[first] <= MOST_CHANCE:
                yield from filter(None, [self._entity_from(first)])

    def describe(self, members: list[int], groups: Indices, share: float) -> Entities | None:
        """`None` unless the whole table bears the grouping out, and it is worth validating by."""
        constant = np.flatnonzero((self._kappas(groups)[0] >= CONSTANT) & self._is_feature).tolist()
        unique = [i for i in constant if len(self._values[i]) > groups.max()]
        naming = [self.names[i] for i in unique if self._is_id(i, alone=len(constant) == 1)]
        if (
            naming
            and len(constant) == 1
            and not has_entity_name(naming[0])
            and share < LEAST_SHARE_OF_A_CATEGORY
        ):
            return None
        if not naming and self._is_experiment(groups, constant):
            return None
        names = naming[:1] or [self.names[i] for i in members]
        every_group = dense_rank(sort_key(self._table, name) for name in names)
        if _share_alone(every_group) > MOST_ALONE:
            return None
        features = [feature.name for feature in self._rows.features]
        feature = features.index(naming[0]) if naming else None
        return Entities(every_group, names, sorted(self.names[i] for i in constant), feature, share)

    def _entity_from(self, first: int) -> list[int] | None:
        """Split one column's groups by the features that agree within them more often than by chance.

        Columns that are merely correlated agree too. An entity's go further: one of them is fixed by the
        others, or they occur in only a few of their combinations, and in about equal numbers unless two of
        them have many values.
        """
        members, groups = [first], self.codes[first]
        for _ in range(MOST_REFINEMENTS + 1):
            kappas, significant = self._kappas(groups)
            related = significant & self._is_feature & (kappas > RELATED)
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
        chances = np.sort(self._chance[members])
        together = _chance_of_agreeing(groups)
        is_few = together >= FEW_COMBINATIONS * chances.prod() * self._chance[fixed].prod()
        is_even = together * groups.max() <= MOST_UNEVENNESS
        return members if is_few and (is_even or chances[1] <= 1 / FEWEST_GROUPS) else None

    def _kappas(self, groups: Indices) -> tuple[Floats, Mask]:
        """By column, the agreement beyond chance of two rows of a group, and if it is significant."""
        order = np.argsort(groups, kind="stable")
        pairs = np.flatnonzero(np.diff(groups[order]) == 0)
        pairs = pairs[:: len(pairs) // SAMPLE_PAIRS + 1]
        if len(pairs) < FEWEST_GROUPS:
            return np.zeros(len(self.names)), np.zeros(len(self.names), bool)
        excess = (self.codes[:, order[pairs]] == self.codes[:, order[pairs + 1]]).mean(axis=1) - self._chance
        noise = np.sqrt(self._chance * (1 - self._chance) / len(pairs)) + 1 / len(pairs)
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
        whole = self._table.column(name).type == "number" and (values == np.floor(values)).all()
        return self._names_things(name) or bool(whole and (alone or np.ptp(values) == len(values) - 1))

    def _is_sparse(self, column: int) -> bool:
        """Whether the values repeat though most of those between them never occur, unlike rounded ones."""
        values = self._values[column][~np.isnan(self._values[column])]
        if not self._fewest_values <= len(values) <= self.codes.shape[1] / 2:
            return False
        steps = np.diff(values)
        return bool(np.median(steps) > 2.5 * steps.min())


def _chance_of_agreeing(codes: Indices) -> float:
    counts = np.bincount(codes)
    return float(counts @ (counts - 1) / len(codes) / (len(codes) - 1))


def _share_alone(groups: Indices) -> float:
    return np.count_nonzero(np.bincount(groups) == 1) / len(groups)


def _first_rows(groups: Indices) -> Indices:
    """Labels that are equal for equal groupings."""
    return np.asarray(np.unique(groups, return_index=True)[1][groups])


def _standardised(values: Floats) -> Floats:
    """With the extremes pulled in, so that a few rows cannot decide."""
    clipped = np.clip(values, *np.quantile(values, [0.01, 0.99], axis=0, method="nearest"))
    return Scaling.learn(clipped).apply(clipped)


def _shared_variance(values: Floats, groups: Indices) -> tuple[float, float]:
    """The covariance of two rows of a group, averaged over the columns, and its standard error if none."""
    sizes = np.bincount(groups)
    repeated = sizes > 1
    if not repeated.any():
        return 0.0, np.inf
    sums = np.array(
        [np.bincount(groups, column) ** 2 - np.bincount(groups, column**2) for column in values.T]
    )
    others, count = sizes[repeated] - 1, sizes[repeated].sum()
    covariance = (sums[:, repeated] / others).sum(axis=1).mean() / count
    return float(covariance), float(np.mean(values**2) * np.sqrt((2 + 2 / others).sum()) / count)


def _unexplained_share(rows: TrainingRows, sample: Indices, y: Floats, groups: Indices) -> float:
    """The variance that the rows of a group share and the features do not explain; 0 if it is slight."""
    chosen = _whole_groups(groups)
    groups, y = dense_rank([groups[chosen]]), y[chosen]
    if groups.max() + 1 < FEWEST_GROUPS:
        return 0.0
    X = _probe_columns(rows, sample[chosen], y)
    predictions = np.zeros((4, *y.shape))
    models = {"linear": LinearParams(alpha=0.01), "tree": TreeParams(min_samples_leaf=5)}
    for fold in range(PROBE_FOLDS):
        test = groups % PROBE_FOLDS == fold
        problem = Problem.of_numbers(X[~test], y[~test])
        for index, (name, params) in enumerate(models.items()):
            predictions[index, test] = trainer(name).predict_candidates(
                problem, params.candidates(), X[test]
            )[0]
    # The last two candidates are the mean of those, and the mean of the targets.
    predictions[2] = predictions[:2].mean(axis=0)
    errors = min(y - np.nan_to_num(predictions), key=lambda candidate: float(np.mean(candidate**2)))
    share, doubt = _shared_variance(errors, groups)
    least = max(LEAST_SHARE, LEAST_CORRELATION * float(np.mean(errors**2)), STANDARD_ERRORS * doubt)
    return share if share > least else 0.0


def _whole_groups(groups: Indices) -> Indices:
    """About `PROBE_ROWS` rows: a few from each of as many repeated groups as that allows."""
    labels = _first_rows(groups)
    order = np.argsort(labels, kind="stable")
    position = np.arange(len(order)) - labels[order].searchsorted(labels[order])
    repeated = np.bincount(groups)[groups[order]] > 1
    return np.asarray(order[repeated & (position < max(6, PROBE_ROWS // (groups.max() + 1)))][:PROBE_ROWS])


def _probe_columns(rows: TrainingRows, chosen: Indices, y: Floats) -> Floats:
    """The numbers, and markers for the commonest levels, that go most with the targets."""
    columns = []
    for index in rows.by_name():
        values = rows.source[chosen, index]
        if rows.features[index].type == "category":
            columns += [
                values == code for code in range(min(len(rows.features[index].levels), FEWEST_GROUPS))
            ]
        else:
            columns.append(np.nan_to_num(values, nan=np.median(np.append(values[~np.isnan(values)], 0))))
    X = _standardised(np.column_stack(columns).astype(np.float64))
    strongest = np.argsort(-np.abs(y.T @ X).max(axis=0), kind="stable")[:PROBE_COLUMNS]
    return np.ascontiguousarray(X[:, strongest])
