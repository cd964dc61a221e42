"""One training, from a typed table to a model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from ordinate.algorithms import trainer
from ordinate.algorithms.base import ErrorStructure
from ordinate.arrays import Mask
from ordinate.errors import TooLarge
from ordinate.model.drift_periods import Periods
from ordinate.model.encoding.encodings import MAX_LEVELS
from ordinate.model.features import Feature, describe_features, source_matrix
from ordinate.model.importances import measure_importances
from ordinate.model.intervals.limits import PredictionIntervals
from ordinate.model.model import Model
from ordinate.model.reference_bins import ReferenceBins
from ordinate.model.training_sample import TrainingSample
from ordinate.schemas.common import Note
from ordinate.schemas.params import BLEND, PARAMS
from ordinate.schemas.training import TrainSpec
from ordinate.schemas.versions import FeatureInfo, ModelCard
from ordinate.settings import Limits
from ordinate.tables.table import Table
from ordinate.training.calibration import calibrate
from ordinate.training.column_roles import Roles, assign_roles
from ordinate.training.columns import choose_features
from ordinate.training.leaks import find_leaks
from ordinate.training.metrics import measure
from ordinate.training.progress import Progress, part
from ordinate.training.rows import TrainingRows
from ordinate.training.slipped_cells import find_slips, slip_note
from ordinate.training.targets import output_stage, transform_notes, zero_floor
from ordinate.training.terms import resolve_terms
from ordinate.training.usable_rows import UsableRows, target_matrix
from ordinate.training.validation_plan import Splits, Validated

SEARCH_SHARE = 0.95


def warm() -> None:
    """Load every trainer. It starts no thread, so a fork may follow."""
    _thread_pools()


def train(
    table: Table,
    spec: TrainSpec,
    limits: Limits,
    *,
    threads: int,
    progress: Progress,
    kept_references: Mapping[str, str] | None = None,
) -> Model:
    """Choose, validate and fit a model. The same table and spec give the same one, whatever `threads` is.

    `kept_references` are the reference levels of an earlier version, which hold where `spec` gives none.
    """
    # The folds take the cores. A threaded BLAS would fight them, and its sums depend on its thread count.
    with _thread_pools().limit(limits=1):
        return _train(table, spec, limits, threads, progress, kept_references or {})


@cache
def _thread_pools() -> ThreadpoolController:
    """The native thread pools, looked for once the trainers have loaded their libraries."""
    for algorithm in PARAMS:
        trainer(algorithm)
    return ThreadpoolController()


def _train(
    table: Table,
    spec: TrainSpec,
    limits: Limits,
    threads: int,
    progress: Progress,
    references: Mapping[str, str],
) -> Model:
    roles = assign_roles(spec, table.columns, limits)
    usable = UsableRows.of(table, roles)
    rows, notes = _training_rows(usable, roles, spec, references)
    _check_cells(len(rows.y), rows.features, limits)

    # Whoever names one algorithm gets it fitted on every row.
    leaves_out_slips = len(spec.algorithms) > 1
    is_sound, slip_notes = np.ones(len(rows.y), bool), []
    for slip in find_slips(rows):
        is_sound[slip.rows] = False
        places = [usable.place(row) for row in slip.rows]
        slip_notes.append(slip_note(slip, places, left_out=leaves_out_slips))
    if slip_notes and leaves_out_slips:
        usable, is_sound = usable.keep(is_sound, []), is_sound[is_sound]
        rows, notes = _training_rows(usable, roles, spec, references)

    validated = Splits(usable.table, rows, roles, spec).search(threads, part(progress, 0, SEARCH_SHARE))
    notes = [*usable.table.notes, *notes, *slip_notes, *find_leaks(rows)]
    if spec.interactions and validated.outcome.algorithm not in ("linear", BLEND):
        message = "Only a linear model takes `interactions`; this one finds its own."
        notes.append(Note(code="interactions_unused", message=message))
    return _assemble(usable.table, rows, roles, validated, is_sound, notes)


def _training_rows(
    usable: UsableRows, roles: Roles, spec: TrainSpec, references: Mapping[str, str]
) -> tuple[TrainingRows, list[Note]]:
    table = usable.table
    names, notes = choose_features(table, roles)
    features, y = describe_features(table, names), target_matrix(table, roles.targets)
    source = source_matrix(table, features)
    terms = resolve_terms(spec, [column.name for column in table.columns], features, source, references)
    rows = TrainingRows(
        features=terms.features,
        source=source,
        targets=roles.targets,
        y=y,
        output=output_stage(roles, y, is_tuned=spec.is_tuned),
        weights=np.array(table.values(roles.weight[0])) if roles.weight else None,
        seed=spec.seed,
        output_is_given=any(name in roles.transforms for name in roles.targets),
        choices=terms.choices,
        interactions=terms.interactions,
        errors=ErrorStructure(spec.covariance, rows=usable.positions, lines=table.lines),
    )
    return rows, notes


def _check_cells(row_count: int, features: list[Feature], limits: Limits) -> None:
    term_count = sum(min(len(feature.levels), MAX_LEVELS) or 1 for feature in features)
    if row_count * term_count > limits.max_cells:
        raise TooLarge(
            f"With a column for each level, the table has {row_count:,} x {term_count:,} cells, and the "
            f"limit is {limits.max_cells:,} (ORDINATE_MAX_CELLS). Send fewer rows, or `exclude` a category "
            "that has many levels.",
            options=("exclude",),
        )


def _assemble(
    table: Table, rows: TrainingRows, roles: Roles, validated: Validated, is_sound: Mask, notes: list[Note]
) -> Model:
    """Complete the fit with what serving and monitoring need. Rows with a slipped cell set no range."""
    outcome = validated.outcome
    encoder, predictor, output = outcome.encoder, outcome.fit.predictor, outcome.output
    fitted = np.ascontiguousarray(output.apply(predictor.predict(encoder.encode(rows.source))))
    out_of_fold = np.full(rows.y.shape, np.nan) if outcome.out_of_fold is None else outcome.out_of_fold
    sound = slice(None) if is_sound.all() else is_sound
    bins = ReferenceBins.learn(
        rows.features, rows.source[sound], rows.y[sound], fitted[sound], out_of_fold[sound]
    )
    periods = None
    if validated.time_column and table.column(validated.time_column).type != "category":
        times = table.values(validated.time_column)[sound]
        periods = Periods.learn(rows.source[sound], fitted[sound], times, bins)
    notes = [*notes, *encoder.notes, *validated.notes, *outcome.notes, *outcome.fit.notes]
    card = ModelCard(
        algorithm=outcome.algorithm,
        params=outcome.params,
        features=[FeatureInfo(name=feature.name, type=feature.type) for feature in rows.features],
        targets=rows.targets,
        row_count=len(rows.y),
        metrics=measure(rows, validated, fitted),
        leaderboard=outcome.leaderboard,
        notes=[*notes, *transform_notes(rows.targets, output)],
    )
    model = Model(
        card=card,
        target_columns=[table.column(name) for name in rows.targets],
        encoder=encoder,
        predictor=predictor,
        output=output,
        reference_bins=bins,
        intervals=PredictionIntervals.exact(rows.features, rows.output, zero_floor(roles, rows.y[sound])),
        importances=measure_importances(encoder, predictor, rows.source, rows.seed),
        training_sample=TrainingSample.gather(rows.source, rows.y, out_of_fold, rows.seed, rows.weights),
        time_column=validated.time_column,
        periods=periods,
    )
    return replace(model, intervals=calibrate(model, rows, validated, fitted))
