"""Replies for people to read. The schemas are named only in annotations, to keep `--help` quick."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ordinate.cli.terminal import cell_text, params_text, print_table, say, tell, with_flags
from ordinate.formatting import counted, quote_all

if TYPE_CHECKING:
    from ordinate.schemas.common import Note
    from ordinate.schemas.metrics import Metrics, OtherSplit, Scores
    from ordinate.schemas.monitoring import Accuracy, AccuracyFigures, ActualsMatch, Drift, Evaluation
    from ordinate.schemas.predictions import PredictionWarning
    from ordinate.schemas.versions import ModelInfo, Version


def show_version(version: Version) -> None:
    ref = f"{version.model}@{version.version}"
    if version.status != "ready":
        say(f"{ref} is {version.status}.")
        return
    params = f" ({params_text(version.params)})" if version.params else ""
    say(f"{ref} is ready: {version.algorithm}{params} on {version.row_count:,} rows.", "")
    if version.metrics:
        show_metrics(version.metrics)
    say("")
    _show_notes(version.notes)
    if promotion := version.promotion:
        say(f"{'Live' if promotion.promoted else 'Not live'}: {with_flags(promotion.reason)}")


def show_metrics(metrics: Metrics) -> None:
    splits: list[Metrics | OtherSplit] = [metrics, *metrics.other_splits]
    validated = {f"validation ({split.method})": split.validation for split in splits}
    _show_scores({**validated, "training": metrics.training})
    for target, scores in (metrics.validation or {}).items():
        if scores.r2_lower is not None:
            limits = f"{cell_text(scores.r2_lower)} to {cell_text(scores.r2_upper)}"
            say(f"The 90% range of r2 for {target} is {limits}.")


def show_evaluation(evaluation: Evaluation) -> None:
    say(f"{evaluation.model}@{evaluation.version} on {evaluation.row_count:,} rows.", "")
    _show_scores({"this table": evaluation.scores, "validation": evaluation.validation})
    say("")
    _show_notes(evaluation.notes)
    show_drift(evaluation.drift)


def show_drift(drift: Drift) -> None:
    drifted = [column for column in (*drift.features, *drift.predictions) if column.verdict == "drifted"]
    say(f"Drift: {drift.verdict}, on {counted(drift.row_count, 'row')}.")
    say(*(f"  {column.description}" for column in drifted))


def show_match(match: ActualsMatch) -> None:
    say(f"{match.matched:,} matched, {match.unmatched:,} unmatched, {match.skipped:,} skipped.")
    if match.unmatched:
        tell(f"Warning: no prediction was recorded for {quote_all(match.unmatched_ids)}.")


def show_accuracy(accuracy: Accuracy) -> None:
    recorded = counted(accuracy.recorded, "recorded prediction")
    say(f"{accuracy.row_count:,} of {recorded} have a true value.", "")
    parts: dict[str, AccuracyFigures] = {"all": accuracy}
    parts |= {f"version {part.version}": part for part in accuracy.versions}
    parts |= {f"{accuracy.every} of {part.start}": part for part in accuracy.periods}
    rows = (
        (target, label, part.row_count, scores.r2, scores.rmse, scores.mae, part.coverage.get(target))
        for label, part in parts.items()
        for target, scores in part.scores.items()
    )
    print_table(("target", "predictions", "rows", "r2", "rmse", "mae", "coverage"), rows)


def show_warnings(warnings: Iterable[PredictionWarning]) -> None:
    for warning in warnings:
        rows = ", ".join(map(str, warning.rows))
        if warning.count > len(warning.rows):
            rows += ", ..."
        tell(f"Warning: {warning.code} in {warning.column!r} ({warning.count:,}): row {rows}")


def show_models(models: list[ModelInfo]) -> None:
    rows = ((model.name, model.latest_version, _aliases(model), model.created_at) for model in models)
    print_table(("model", "latest", "aliases", "created"), rows)


def show_aliases(model: ModelInfo) -> None:
    say(f"{model.name}: {_aliases(model)}")


def show_versions(versions: list[Version]) -> None:
    rows = (
        (v.version, v.status, v.algorithm, v.row_count, _r2(v), ", ".join(v.aliases), v.created_at)
        for v in versions
    )
    print_table(("version", "status", "algorithm", "rows", "r2", "aliases", "created"), rows)


def _show_notes(notes: Iterable[Note]) -> None:
    say(*(f"Note: {with_flags(note.message)}" for note in notes))


def _show_scores(by_source: Mapping[str, Mapping[str, Scores] | None]) -> None:
    from ordinate.schemas.metrics import Scores

    rows = (
        (target, source, *(getattr(scores, name) for name in Scores.model_fields))
        for source, by_target in by_source.items()
        for target, scores in (by_target or {}).items()
    )
    print_table(("target", "scored on", *Scores.model_fields), rows)


def _aliases(model: ModelInfo) -> str:
    return ", ".join(f"{alias}={number}" for alias, number in model.aliases.items())


def _r2(version: Version) -> str:
    validation = (version.metrics and version.metrics.validation) or {}
    return ", ".join(cell_text(scores.r2) for scores in validation.values())
