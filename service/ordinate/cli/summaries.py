"""What a model learned, for people to read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ordinate.cli.terminal import cell_text, params_text, print_table, say, with_flags
from ordinate.formatting import counted

if TYPE_CHECKING:
    from pydantic import BaseModel

    from ordinate.schemas.summaries import LinearTarget, Summary, TreeNode

_TREE_LEVELS = 3


def show_summary(summary: Summary) -> None:
    match summary.algorithm:
        case "linear":
            for target in summary.targets:
                _show_equation(target)
            for category, level in summary.reference_levels.items():
                say(f"The reference level of {category} is {level}.", "")
        case "svr":
            _show_table(summary.targets)
        case "tree":
            nodes = {node.id: node for node in summary.nodes}
            say(f"A tree of depth {summary.depth} with {summary.leaves:,} leaves.", "")
            say(*_branches(nodes, summary.nodes[0], "all rows", 0), "")
        case "boosted":
            say(f"{counted(summary.trees, 'tree')} of depth {summary.depth}.", "")
        case "blend":
            rows = (
                (member.algorithm, member.weight, params_text(member.params)) for member in summary.members
            )
            print_table(("member", "weight", "params"), rows)
            say("")
    _show_table(summary.importances)


def _show_equation(target: LinearTarget) -> None:
    name = target.left_side
    say(f"{name}: linear, residual standard deviation {cell_text(target.residual_std)}")
    if target.aic is not None:
        say(f"AIC {cell_text(target.aic)}, BIC {cell_text(target.bic)}")
    if target.covariance:
        say(f"Standard errors: {target.covariance}. {with_flags(target.covariance_reason or '')}")
    say("")
    _show_table(target.coefficients)
    _show_table(target.category_tests)
    _show_table(target.influential_rows)


def _show_table(replies: Sequence[BaseModel]) -> None:
    if replies:
        headings = [name.replace("_", " ") for name in dict(replies[0])]
        print_table(headings, (list(dict(reply).values()) for reply in replies))
        say("")


def _branches(nodes: Mapping[int, TreeNode], node: TreeNode, label: str, level: int) -> Iterator[str]:
    value = ", ".join(map(cell_text, node.value if isinstance(node.value, list) else [node.value]))
    is_cut = node.left is not None and level == _TREE_LEVELS
    line = f"{'  ' * level}{label}: {value} ({node.row_count:,} rows)"
    yield f"{line} ..." if is_cut else line
    if node.left is not None and node.right is not None and not is_cut:
        yield from _branches(nodes, nodes[node.left], str(node.test), level + 1)
        yield from _branches(nodes, nodes[node.right], "otherwise", level + 1)
