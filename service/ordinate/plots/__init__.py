"""Pictures of a model. matplotlib is imported at the first one, so that serving starts without it."""

from typing import Literal

from ordinate.errors import InvalidInput
from ordinate.formatting import quote, quote_all
from ordinate.model.model import Model
from ordinate.tables.columns import UnknownColumn, find_column

PlotKind = Literal["fit", "residuals", "effect", "importance", "tree"]
ImageFormat = Literal["svg", "png"]

DEFAULT_DEPTH = 3
MAX_DEPTH = 6


def draw(
    model: Model,
    kind: PlotKind,
    image_format: ImageFormat,
    *,
    feature: str | None = None,
    target: str | None = None,
    depth: int = DEFAULT_DEPTH,
) -> bytes:
    """An image of a model that has its training sample. Safe in any thread.

    `target` defaults to the first, and `feature` to the most important.
    """
    from ordinate.plots import canvas, effect, importance, residuals, tree

    if not 1 <= depth <= MAX_DEPTH:
        raise InvalidInput(f"A tree is drawn to a `depth` of 1 to {MAX_DEPTH}; its summary has every node.")
    column = 0 if target is None else _position("target", target, model.targets)
    along = None if feature is None else _position("feature", feature, [f.name for f in model.features])
    plots = {
        "fit": lambda: residuals.fit(model, column),
        "residuals": lambda: residuals.residuals(model, column),
        "effect": lambda: effect.effect(model, along, column),
        "importance": lambda: importance.importance(model),
        "tree": lambda: tree.tree(model, column, depth),
    }
    return canvas.render(plots[kind], image_format)


def _position(role: str, name: str, names: list[str]) -> int:
    try:
        return names.index(find_column(name, names))
    except UnknownColumn as error:
        detail = f"The model has no {role} {quote(name)}. Its {role}s are {quote_all(names)}."
        raise InvalidInput(detail, code=error.code) from error
