"""The data, with the model's curve along one feature."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ordinate.arrays import Floats
from ordinate.formatting import quote
from ordinate.model.features import Feature
from ordinate.model.model import Model
from ordinate.plots.canvas import INK, ORANGE, NoPlot, chart, check_drawable, dots, label
from ordinate.plots.partial_dependence import Dependence, partial_dependence

_LEVEL_WIDTH = 0.7
# The years 100 to 9900, in epoch seconds: a date axis, with its margins, must stay within 1 to 9999.
_EARLIEST, _LATEST = -5.9e10, 2.5e11


def effect(model: Model, feature: int | None, target: int) -> Figure:
    """`feature` defaults to the most important."""
    feature = int(model.importances.argmax()) if feature is None else feature
    along, name = model.features[feature], model.targets[target]
    check_drawable(
        model.required_training_sample().sample_source[:, feature],
        model.required_training_sample().sample_truth,
    )
    dependence = partial_dependence(model, feature, target)
    if not len(dependence.grid):
        raise NoPlot(
            f"{quote(along.name)} is blank in the rows that the model keeps. Choose another `feature`."
        )
    check_drawable(dependence.curve, dependence.y)
    figure, axes = chart(
        f"How {label(name, 24)} changes with {label(along.name, 24)}", _subtitle(model, along, dependence)
    )
    if along.type == "category":
        _draw_levels(axes, along, dependence)
    else:
        _draw_curve(
            axes, _as_dates if along.type == "datetime" else np.asarray, dependence, model.card.algorithm
        )
    axes.set(xlabel=label(along.name), ylabel=label(name))
    figure.legend(loc="outside lower center", ncols=4, markerscale=1.4)
    return figure


def _subtitle(model: Model, along: Feature, dependence: Dependence) -> str:
    rows = f"{len(dependence.x):,} rows"
    if along.type == "category" and len(dependence.grid) < len(along.levels):
        rows += f" in the first {len(dependence.grid)} of {len(along.levels):,} levels"
    return rows if len(model.features) == 1 else f"{rows}, with the effect of the other columns averaged out"


def _draw_curve(axes: Axes, place: Callable[[Floats], Any], dependence: Dependence, algorithm: str) -> None:
    grid = place(dependence.grid)
    if grid.dtype.kind == "M":
        axes.xaxis.clear()
        axes.set_xmargin(0.005)
    _draw_rows(axes, place(dependence.x), dependence)
    steps = "steps-mid" if algorithm == "tree" else "default"
    axes.plot(
        grid,
        dependence.curve,
        color=ORANGE,
        linewidth=_line_width(dependence.curve),
        drawstyle=steps,
        label="Model",
    )
    if band := dependence.band:
        lower, upper = dependence.curve - band.half_width, dependence.curve + band.half_width
        axes.fill_between(grid, lower, upper, color=ORANGE, alpha=0.16, linewidth=0, label=band.name)


def _line_width(curve: Floats) -> float:
    """Thin for a curve that swings to and fro, as it does through many weeks, lest it hide the rows."""
    return 0.7 if np.abs(np.diff(curve)).sum() > 15 * np.ptp(curve) else 2


def _draw_levels(axes: Axes, along: Feature, dependence: Dependence) -> None:
    jitter = np.random.default_rng(0).uniform(-0.4, 0.4, len(dependence.x)) * _LEVEL_WIDTH
    _draw_rows(axes, dependence.x + jitter, dependence)
    left, right = dependence.grid - _LEVEL_WIDTH / 2, dependence.grid + _LEVEL_WIDTH / 2
    axes.hlines(dependence.curve, left, right, color=ORANGE, linewidth=2.2, label="Model", zorder=3)
    if band := dependence.band:
        heights, bottoms = 2 * band.half_width, dependence.curve - band.half_width
        axes.bar(dependence.grid, heights, _LEVEL_WIDTH, bottoms, color=ORANGE, alpha=0.16, label=band.name)
    names = [label(level, 20) for level in along.levels[: len(dependence.grid)]]
    crowded = len(names) * max(map(len, names)) > 55
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(dependence.grid, names, color=INK, **slant)
    axes.grid(False, axis="x")
    axes.use_sticky_edges = False


def _draw_rows(axes: Axes, x: Any, dependence: Dependence) -> None:
    if (support := dependence.support_vectors) is None:
        dots(axes, x, dependence.y, label="Rows")
        return
    dots(axes, x[~support], dependence.y[~support], among=len(x), label="Rows inside the tube")
    ring = {"markerfacecolor": "none", "markeredgecolor": INK, "markeredgewidth": 1}
    dots(axes, x[support], dependence.y[support], among=len(x), label="Support vectors", **ring)


def _as_dates(seconds: Floats) -> Any:
    return (np.clip(seconds, _EARLIEST, _LATEST) * 1000).astype("datetime64[ms]")
