"""One training, from a typed table to a model."""

from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from ordinate.algorithms import trainer
from ordinate.algorithms.output import OutputStage
from ordinate.arrays import Floats
from ordinate.errors import TooLarge
from ordinate.model.features import describe_features, source_matrix
from ordinate.model.importances import measure_importances
from ordinate.model.intervals import Calibration
from ordinate.model.model import Model
from ordinate.model.reference_bins import ReferenceBins
from ordinate.model.scores import score
from ordinate.model.training_sample import TrainingSample
from ordinate.schemas.metrics import Metrics, ValidatedScores
from ordinate.schemas.params import PARAMS
from ordinate.schemas.training import TrainSpec
from ordinate.schemas.versions import FeatureInfo, ModelCard
from ordinate.settings import Limits
from ordinate.tables.table import Table
from ordinate.training.columns import choose_features
from ordinate.training.folds import Validation, plan_validation
from ordinate.training.leaks import find_leaks
from ordinate.training.progress import Progress, part
from ordinate.training.roles import assign_roles
from ordinate.training.rows import TrainingRows, keep_labelled, target_matrix
from ordinate.training.search.cross_validation import CrossValidator
from ordinate.training.search.search import search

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
    output = OutputStage.identity(len(roles.targets))
    rows = TrainingRows(features, source_matrix(table, features), roles.targets, y, output, seed=spec.seed)
    encoder = rows.learn_encoder()
    _check_cells(len(y), len(encoder.terms), limits)

    validation = plan_validation(table, rows, roles, spec)
    validator = CrossValidator(rows, rows.problem(encoder, threads))
    outcome = search(spec, validator, validation, part(progress, 0, SEARCH_SHARE))
    fit = validator.fit(outcome.algorithm, outcome.params)
    progress(FIT_SHARE)

    fitted = np.ascontiguousarray(output.apply(fit.predictor.predict(validator.problem.X)))
    data_notes = [*table.notes, *feature_notes, *find_leaks(rows), *encoder.notes]
    card = ModelCard(
        algorithm=outcome.algorithm,
        params=outcome.params,
        features=[FeatureInfo(name=feature.name, type=feature.type) for feature in features],
        targets=roles.targets,
        row_count=len(y),
        metrics=_metrics(rows, validation, outcome.out_of_fold, fitted),
        leaderboard=outcome.leaderboard,
        notes=[*data_notes, *validation.notes, *outcome.notes, *fit.notes],
    )
    out_of_fold = np.full(y.shape, np.nan) if outcome.out_of_fold is None else outcome.out_of_fold
    return Model(
        card=card,
        target_columns=[table.column(name) for name in roles.targets],
        encoder=encoder,
        predictor=fit.predictor,
        output=output,
        reference_bins=ReferenceBins.learn(features, rows.source, y, fitted, out_of_fold),
        calibration=Calibration.learn(y, out_of_fold, rows.source, spec.seed),
        importances=measure_importances(encoder, fit.predictor, rows.source, spec.seed),
        training_sample=TrainingSample.gather(rows.source, y, out_of_fold, spec.seed),
    )


def _check_cells(row_count: int, term_count: int, limits: Limits) -> None:
    if row_count * term_count > limits.max_cells:
        raise TooLarge(
            f"With a column for each level and calendar cycle, the table has {row_count:,} x {term_count:,} "
            f"cells, and the limit is {limits.max_cells:,} (ORDINATE_MAX_CELLS). Send fewer rows, or "
            "`exclude` a category that has many levels."
        )


def _metrics(
    rows: TrainingRows, validation: Validation, out_of_fold: Floats | None, fitted: Floats
) -> Metrics:
    training = score(rows.targets, rows.y, fitted, rows.weights)
    if out_of_fold is None:
        return Metrics(method="none", validation=None, training=training)
    scores = score(rows.targets, rows.y, out_of_fold, rows.weights)
    return Metrics(
        method=validation.method,
        validation={k: ValidatedScores(**dict(v)) for k, v in scores.items()},
        training=training,
    )
