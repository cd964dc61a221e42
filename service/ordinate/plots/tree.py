"""The top of a decision tree, from left to right, so that long tests and many leaves both have room."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from ordinate import formatting
from ordinate.algorithms.base import Term
from ordinate.algorithms.tree.predictor import TreePredictor
from ordinate.model.model import Model
from ordinate.plots.canvas import GREY, Canvas, NoPlot
from ordinate.plots.text import shorten, text_width
from ordinate.schemas.summaries import TreeNode

# In inches.
_BOX_WIDTH, _BOX_HEIGHT, _COLUMN, _ROW = 2.05, 0.62, 2.55, 0.72
_BOX_TEXT_WIDTH = 1.9
_FONT_SIZE = 8.5
_TEXT: dict[str, Any] = {"ha": "center", "size": _FONT_SIZE, "in_layout": False}
_EXACT_DIGITS = 13
_SHADES = LinearSegmentedColormap.from_list("value", ["#f5f8fc", "#9cc0ec"])


@dataclass(frozen=True)
class _Box:
    """A node at `x`, `y`; it has no `children` if it is a leaf or if they are too deep to be drawn."""

    node: TreeNode
    test: str | None
    value: float
    x: float
    y: float
    children: tuple["_Box", ...]

    def walk(self) -> Iterator["_Box"]:
        yield self
        for child in self.children:
            yield from child.walk()


def tree(canvas: Canvas, model: Model, target: int, depth: int) -> Figure:
    predictor = model.predictor
    if not isinstance(predictor, TreePredictor):
        raise NoPlot(
            f"Only a tree can be drawn as one, and this model is {model.card.algorithm}. Try effect."
        )
    slots = count()

    def place(number: int, level: int) -> _Box:
        node = predictor.describe(number, model.encoder.terms)
        below = [child for child in (node.left, node.right) if child is not None and level < depth]
        children = tuple(place(child, level + 1) for child in below)
        y = (children[0].y + children[1].y) / 2 if children else next(slots) * _ROW
        test = _test(node, model.encoder.terms[predictor.term[number]]) if node.test else None
        value = model.output.apply(np.atleast_2d(node.value)).item(target)
        return _Box(node, test, value, level * _COLUMN, y, children)

    return _draw(canvas, list(place(0, 0).walk()), model.targets[target], depth, int(predictor.depths.max()))


def _draw(canvas: Canvas, boxes: list[_Box], target: str, depth: int, full_depth: int) -> Figure:
    width = max(max(box.x for box in boxes) + _BOX_WIDTH + 0.05, canvas.width - 0.3)
    bottom = max(box.y for box in boxes) + _ROW / 2
    subtitle = "Each box has a test, the prediction so far and its rows; bluer is higher"
    if depth < full_depth:
        subtitle += f". The first {depth} of {full_depth} levels"
    # The boxes keep their size, so a deep tree is wider than was asked.
    title = f"Decision tree for {canvas.in_title(target)}"
    figure, axes = Canvas(width + 0.3).chart(title, subtitle, bottom + _ROW / 2 + 0.16)
    axes.set(xlim=(-0.05, width), ylim=(bottom, -_ROW / 2))
    axes.set_axis_off()
    # Halved, so that the difference of two very large values does not overflow.
    scale = Normalize(min(box.value for box in boxes) / 2, max(box.value for box in boxes) / 2)
    for box in boxes:
        _draw_box(axes, box, float(scale(box.value / 2)))
        for child, answer in zip(box.children, ("yes", "no"), strict=False):
            _draw_branch(axes, box, child, answer)
    return figure


def _draw_box(axes: Axes, box: _Box, shade: float) -> None:
    node, corner = box.node, (box.x, box.y - _BOX_HEIGHT / 2)
    cut = node.test is not None and not box.children
    outline = "round,pad=0,rounding_size=0.07"
    style: dict[str, Any] = {"fc": _SHADES(shade), "ec": GREY, "lw": 0.8, "ls": "--" if cut else "-"}
    axes.add_patch(FancyBboxPatch(corner, _BOX_WIDTH, _BOX_HEIGHT, boxstyle=outline, **style))
    middle, rows = box.x + _BOX_WIDTH / 2, formatting.counted(node.row_count, "row")
    value = formatting.figure(box.value)
    head, foot = (box.test, f"{value}  ·  {rows}") if box.test else (value, rows)
    axes.text(middle, box.y - 0.09, head, va="center", weight="bold", **_TEXT)
    axes.text(middle, box.y + 0.19, foot, va="center", **_TEXT)


def _test(node: TreeNode, term: Term) -> str:
    """The test on one line or two. Only the user's own words are shortened: a name, or a level."""
    test, room = node.test or "", _BOX_TEXT_WIDTH * 72 / _FONT_SIZE
    name = term.name if test.startswith(f"{term.name} <= ") else term.source_name
    condition = test.removeprefix(f"{name} ")
    if node.level is not None:
        verb = condition.removesuffix(node.level)
        condition = verb + shorten(node.level, room - text_width(verb, bold=True), bold=True)
    elif node.threshold is not None and condition.startswith("<= "):
        exact = condition.removeprefix("<= ")
        rounded = formatting.figure(node.threshold, digits=7)
        condition = f"≤ {exact if len(exact) <= _EXACT_DIGITS else rounded}"
    else:
        condition = condition.replace("is at or before", "≤")
    name = shorten(name, room, bold=True)
    line = f"{name} {condition}"
    return line if text_width(line, bold=True) <= room else f"{name}\n{condition}"


def _draw_branch(axes: Axes, parent: _Box, child: _Box, answer: str) -> None:
    start = parent.x + _BOX_WIDTH
    bend = start + 0.14
    axes.plot([start, bend, bend, child.x], [parent.y, parent.y, child.y, child.y], color=GREY, linewidth=0.9)
    axes.text((bend + child.x) / 2, child.y - 0.04, answer, color=GREY, **_TEXT)
