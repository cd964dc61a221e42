"""Pictures of a model. matplotlib is imported at the first one, so that serving starts without it."""

from typing import Literal

from ordinate.errors import InvalidInput
from ordinate.formatting import quote, quote_all
from ordinate.model.model import Model
from ordinate.tables.columns import UnknownColumn, find_column

PlotKind = Literal["fit", "residuals", "qq", "leverage", "effect", "importance", "tree"]
ImageFormat = Literal["svg", "png"]

DEFAULT_DEPTH = 3
MAX_DEPTH = 6
# In CSS pixels.
MIN_WIDTH, DEFAULT_WIDTH, MAX_WIDTH = 280, 576, 1200


def draw(
    model: Model,
    kind: PlotKind,
    image_format: ImageFormat,
    *,
    feature: str | None = None,
    target: str | None = None,
    depth: int = DEFAULT_DEPTH,
    width: int = DEFAULT_WIDTH,
) -> bytes:
    """An image of a model that has its training sample. Safe in any thread.

    `target` defaults to the first, and `feature` to the most important.
    """
    from ordinate.plots import diagnostics, effect, importance, residuals, tree
    from ordinate.plots.canvas import Canvas, render

    column = 0 if target is None else _position("target", target, model.targets)
    along = None if feature is None else _position("feature", feature, [f.name for f in model.features])
    canvas = Canvas.of_pixels(width)
    plots = {
        "fit": lambda: residuals.fit(canvas, model, column),
        "residuals": lambda: residuals.residuals(canvas, model, column),
        "qq": lambda: diagnostics.qq(canvas, model, column),
        "leverage": lambda: diagnostics.leverage(canvas, model, column),
        "effect": lambda: effect.effect(canvas, model, along, column),
        "importance": lambda: importance.importance(canvas, model),
        "tree": lambda: tree.tree(canvas, model, column, depth),
    }
    return render(plots[kind], image_format)


def _position(role: str, name: str, names: list[str]) -> int:
    try:
        return names.index(find_column(name, names))
    except UnknownColumn as error:
        detail = f"The model has no {role} {quote(name)}. Its {role}s are {quote_all(names)}."
        raise InvalidInput(detail, code=error.code) from error
