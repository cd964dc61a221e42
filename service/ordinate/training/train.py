"""One training, from a typed table to a model."""

from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from ordinate.algorithms import trainer
from ordinate.arrays import Floats
from ordinate.errors import TooLarge
from ordinate.model.assemble import assemble
from ordinate.model.features import describe_features, source_matrix
from ordinate.model.model import Model
from ordinate.model.scores import score
from ordinate.schemas.metrics import Metrics
from ordinate.schemas.params import PARAMS
from ordinate.schemas.training import TrainSpec
from ordinate.schemas.versions import Card, FeatureInfo
from ordinate.settings import Limits
from ordinate.tables.table import Table
from ordinate.training.columns import choose_features
from ordinate.training.examples import TrainingRows, keep_labelled, target_matrix
from ordinate.training.folds import Validation, plan_validation
from ordinate.training.leaks import find_leaks
from ordinate.training.plan import assign_roles
from ordinate.training.progress import Progress, part
from ordinate.training.search.candidates import search
from ordinate.training.search.cross_validation import Bench

SEARCH_SHARE = 0.85
FIT_SHARE = 0.95


def warm() -> None:
    """Load every trainer. It starts no thread, so a fork may follow."""
    _thread_pools()


def train(table: Table, spec: TrainSpec, limits: Limits, *, threads: int, progress: Progress) -> Model:
    """Choose, validate and fit a model. The same table and spec give the same one, whatever `threads` is."""
    # The folds take the cores. A threaded BLAS would fight them, and its sums depend on its thread count.
    with _thread_pools().limit(limits=1):
        return _train(table, spec, limits, threads, progress)


@cache
def _thread_pools() -> ThreadpoolController:
    """The native thread pools, looked for once the trainers have loaded their libraries."""
    for algorithm in PARAMS:
        trainer(algorithm)
    return ThreadpoolController()


def _train(table: Table, spec: TrainSpec, limits: Limits, threads: int, progress: Progress) -> Model:
    roles = assign_roles(spec, table.columns, limits)
    table = keep_labelled(table, roles.targets)
    names, feature_notes = choose_features(table, roles)
    features = describe_features(table, names)
    y = target_matrix(table, roles.targets)
    examples = TrainingRows(features, source_matrix(table, features), roles.targets, y, spec.seed)
    encoder = examples.learn_encoder()
    _check_cells(len(y), len(encoder.terms), limits)

    validation = plan_validation(table, examples, roles, spec)
    bench = Bench(examples, examples.problem(encoder, threads))
    outcome = search(spec, bench, validation, part(progress, 0, SEARCH_SHARE))
    fit = bench.fit(outcome.algorithm, outcome.params)
    progress(FIT_SHARE)

    fitted = fit.predictor.predict(bench.problem.X)
    data_notes = [*table.notes, *feature_notes, *find_leaks(examples), *encoder.notes]
    card = Card(
        algorithm=outcome.algorithm,
        params=outcome.params,
        features=[FeatureInfo(name=feature.name, type=feature.type) for feature in features],
        targets=roles.targets,
        row_count=len(y),
        metrics=_metrics(examples, validation, outcome.out_of_fold, fitted),
        leaderboard=outcome.leaderboard,
        notes=[*data_notes, *validation.notes, *outcome.notes, *fit.notes],
    )
    return assemble(
        card=card,
        features=features,
        target_columns=[table.column(name) for name in roles.targets],
        encoder=encoder,
        predictor=fit.predictor,
        source=examples.source,
        y=y,
        out_of_fold=outcome.out_of_fold,
        fitted=fitted,
        seed=spec.seed,
    )


def _check_cells(row_count: int, term_count: int, limits: Limits) -> None:
    if row_count * term_count > limits.max_cells:
        raise TooLarge(
            f"With a column for each level and calendar cycle, the table has {row_count:,} x {term_count:,} "
            f"cells, and the limit is {limits.max_cells:,} (ORDINATE_MAX_CELLS). Send fewer rows, or "
            "`exclude` a category that has many levels."
        )


def _metrics(
    examples: TrainingRows, validation: Validation, out_of_fold: Floats | None, fitted: Floats
) -> Metrics:
    training = score(examples.targets, examples.y, fitted)
    if out_of_fold is None:
        return Metrics(method="none", validation=None, training=training)
    rows = np.sort(validation.held_out)
    scores = score(examples.targets, examples.y[rows], out_of_fold[rows])
    return Metrics(method=validation.method, validation=scores, training=training)
