"""Rows that repeat an entity, such as the visits of a patient or the runs of a machine.

A grouping counts if the errors of a quick model, on groups that it has not seen, are largely shared within
each group.
"""

import numpy as np

from ordinate.algorithms import trainer
from ordinate.algorithms.base import FitProblem
from ordinate.algorithms.standardise import Scaling
from ordinate.arrays import Floats, Indices
from ordinate.schemas.params import LinearParams, TreeParams
from ordinate.tables.table import Table
from ordinate.training.columns import has_entity_name
from ordinate.training.folds import FoldSplitter, dense_rank
from ordinate.training.groupings import FEWEST_GROUPS, SAMPLE_ROWS, STANDARD_ERRORS, Entities, RepeatedColumns
from ordinate.training.rows import TrainingRows

PROBED_GROUPINGS = 4
PROBE_ROWS, PROBE_COLUMNS, PROBE_LEVELS, PROBE_FOLDS = 1500, 16, 10, 3
# The least share of the quick model's error, and of the target's variance, that the groups must account for.
LEAST_CORRELATION = 0.3
LEAST_SHARE = 0.02
# Most tables have a category with some effect, and validating on new levels costs time.
LEAST_SHARE_OF_A_CATEGORY = 0.1


def find_entities(
    table: Table, rows: TrainingRows, splitter: FoldSplitter, others: list[str], time_column: str | None
) -> tuple[Entities | None, float]:
    """The entities, and the share of the targets' variance that only knowing them explains.

    `others` are the table's columns that have no part in the model.
    """
    sample = splitter.distinct_rows(SAMPLE_ROWS)
    if len(sample) < 2 * FEWEST_GROUPS:
        return None, 0.0
    columns = RepeatedColumns(table, rows, others, sample)
    y = _standardised(rows.y[sample])
    times = columns.codes[columns.names.index(time_column)] if time_column in columns.names else None
    proposed = {}
    for members in columns.groupings():
        groups = dense_rank(columns.codes[members])
        # Rows of one time share that day's weather, but forward validation already keeps them together.
        is_one_time = times is not None and dense_rank([groups, times]).max() == groups.max()
        if groups.max() + 1 >= FEWEST_GROUPS and not is_one_time:
            proposed[_first_rows(groups).tobytes()] = members, groups, _shared_variance(y, groups)[0]
    promising = sorted(proposed.values(), key=lambda one: -one[2])[:PROBED_GROUPINGS]
    best, best_share = None, 0.0
    for members, groups, most_share in promising:
        if most_share > max(best_share, LEAST_SHARE):
            share = _unexplained_share(rows, sample, y, groups)
            found = columns.describe(members, groups) if share > best_share else None
            if found and (share >= LEAST_SHARE_OF_A_CATEGORY or not _is_plain_category(found)):
                best, best_share = found, share
    return best, best_share


def _is_plain_category(entities: Entities) -> bool:
    alone = entities.feature is not None and len(entities.constant) == 1
    return alone and not has_entity_name(entities.columns[0])


def _first_rows(groups: Indices) -> Indices:
    """Labels that are equal for equal groupings."""
    return np.asarray(np.unique(groups, return_index=True)[1][groups])


def _standardised(values: Floats) -> Floats:
    """With the extremes pulled in, so that a few rows cannot decide."""
    clipped = np.clip(values, *np.quantile(values, [0.01, 0.99], axis=0, method="nearest"))
    return Scaling.learn(clipped).apply(clipped)


def _shared_variance(values: Floats, groups: Indices) -> tuple[float, float]:
    """The mean covariance of two rows of a group, and its standard error were the rows independent."""
    sizes = np.bincount(groups)
    repeated = sizes > 1
    if not repeated.any():
        return 0.0, np.inf
    sums = np.array([np.bincount(groups, one) ** 2 - np.bincount(groups, one**2) for one in values.T])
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
        problem = FitProblem.of_numbers(X[~test], y[~test])
        for index, (name, params) in enumerate(models.items()):
            [predicted] = trainer(name).predict_candidates(problem, params.candidates(), X[test])
            predictions[index, test] = predicted
    # The last two candidates are the mean of those, and the mean of the targets.
    predictions[2] = predictions[:2].mean(axis=0)
    errors = min(y - np.nan_to_num(predictions), key=lambda candidate: float(np.mean(candidate**2)))
    share, standard_error = _shared_variance(errors, groups)
    least = max(LEAST_SHARE, LEAST_CORRELATION * float(np.mean(errors**2)), STANDARD_ERRORS * standard_error)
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
            codes = range(len(rows.features[index].levels))
            columns += [values == code for code in codes[:PROBE_LEVELS]]
        else:
            columns.append(np.nan_to_num(values, nan=np.median(np.append(values[~np.isnan(values)], 0))))
    X = _standardised(np.column_stack(columns).astype(np.float64))
    strongest = np.argsort(-np.abs(y.T @ X).max(axis=0), kind="stable")[:PROBE_COLUMNS]
    return np.ascontiguousarray(X[:, strongest])
