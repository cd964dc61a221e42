"""Replies for people to read. The schemas are named only in annotations, to keep `--help` quick."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ordinate.cli.terminal import cell_text, print_table, say, tell

if TYPE_CHECKING:
    from ordinate.schemas.metrics import Metrics, Scores
    from ordinate.schemas.monitoring import Evaluation
    from ordinate.schemas.predictions import PredictionWarning
    from ordinate.schemas.summaries import Summary, TreeNode
    from ordinate.schemas.versions import ModelInfo, Version

_TREE_LEVELS = 3


def show_version(version: Version) -> None:
    ref = f"{version.model}@{version.version}"
    if version.status != "ready":
        say(f"{ref} is {version.status}.")
        return
    params = ", ".join(f"{name}={cell_text(value)}" for name, value in (version.params or {}).items())
    say(f"{ref} is ready: {version.algorithm} ({params}) on {version.row_count:,} rows.", "")
    if version.metrics:
        show_metrics(version.metrics)
    say("", *(f"Note: {note.message}" for note in version.notes))
    if promotion := version.promotion:
        say(f"{'Live' if promotion.promoted else 'Not live'}: {promotion.reason}")


def show_metrics(metrics: Metrics) -> None:
    _show_scores({f"validation ({metrics.method})": metrics.validation, "training": metrics.training})


def show_evaluation(evaluation: Evaluation) -> None:
    say(f"{evaluation.model}@{evaluation.version} on {evaluation.row_count:,} rows.", "")
    _show_scores({"this table": evaluation.scores, "validation": evaluation.validation})
    drifted = [column.name for column in evaluation.drift.features if column.verdict == "drifted"]
    where = f" in {', '.join(drifted)}" if drifted else ""
    say("", f"Drift: {evaluation.drift.verdict}{where}")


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


def show_summary(summary: Summary) -> None:
    match summary.algorithm:
        case "linear":
            for target in summary.targets:
                say(
                    f"{target.name}: linear, residual standard deviation {cell_text(target.residual_std)}", ""
                )
                print_table(list(dict(target.coefficients[0])), map(_values, target.coefficients))
                say("")
        case "svr":
            print_table(("target", "support vectors", "epsilon"), map(_values, summary.targets))
            say("")
        case "tree":
            nodes = {node.id: node for node in summary.nodes}
            say(f"A tree of depth {summary.depth} with {summary.leaves:,} leaves.", "")
            say(*_branches(nodes, summary.nodes[0], "all rows", 0), "")
    print_table(("feature", "importance"), map(_values, summary.importances))


def _show_scores(by_source: Mapping[str, Mapping[str, Scores] | None]) -> None:
    from ordinate.schemas.metrics import Scores

    rows = (
        (target, source, *_values(scores))
        for source, by_target in by_source.items()
        for target, scores in (by_target or {}).items()
    )
    print_table(("target", "scored on", *Scores.model_fields), rows)


def _branches(nodes: Mapping[int, TreeNode], node: TreeNode, label: str, level: int) -> Iterator[str]:
    value = ", ".join(map(cell_text, node.value if isinstance(node.value, list) else [node.value]))
    is_cut = node.left is not None and level == _TREE_LEVELS
    line = f"{'  ' * level}{label}: {value} ({node.row_count:,} rows)"
    yield f"{line} ..." if is_cut else line
    if node.left is not None and node.right is not None and not is_cut:
        yield from _branches(nodes, nodes[node.left], str(node.test), level + 1)
        yield from _branches(nodes, nodes[node.right], "otherwise", level + 1)


def _values(reply: Iterable[tuple[str, Any]]) -> list[Any]:
    return [value for _, value in reply]


def _aliases(model: ModelInfo) -> str:
    return ", ".join(f"{alias}={number}" for alias, number in model.aliases.items())


def _r2(version: Version) -> str:
    validation = (version.metrics and version.metrics.validation) or {}
    return ", ".join(cell_text(scores.r2) for scores in validation.values())
