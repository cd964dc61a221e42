"""The data, with the model's curve along one feature."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ordinate.arrays import Floats
from ordinate.formatting import quote
from ordinate.model.features import Feature
from ordinate.model.model import Model
from ordinate.plots.canvas import INK, ORANGE, Canvas, NoPlot, check_drawable, dots
from ordinate.plots.partial_dependence import Dependence, partial_dependence

_LEVEL_HEIGHT = 0.7
# The years 100 to 9900, in epoch seconds: a date axis, with its margins, must stay within 1 to 9999.
_EARLIEST, _LATEST = -5.9e10, 2.5e11


def effect(canvas: Canvas, model: Model, column: int | None, target: int) -> Figure:
    """`column` numbers the feature, and defaults to the most important."""
    column = int(model.importances.argmax()) if column is None else column
    feature, name, sample = model.features[column], model.targets[target], model.required_training_sample()
    check_drawable(sample.sample_source[:, column], sample.sample_truth)
    dependence = partial_dependence(model, column, target)
    if not len(dependence.grid):
        raise NoPlot(
            f"{quote(feature.name)} is blank in the rows that the model keeps. Choose another `feature`."
        )
    check_drawable(dependence.curve, dependence.y)
    title = f"How {canvas.in_title(name)} changes with {canvas.in_title(feature.name)}"
    subtitle = _subtitle(model, feature, dependence)
    if feature.type == "category":
        figure, axes = canvas.chart(title, subtitle, max(1.2 + 0.27 * len(dependence.grid), 2.6))
        _draw_levels(axes, dependence)
        canvas.name_rows(axes, feature.levels[: len(dependence.grid)])
        axes.set(xlabel=canvas.on_axis(name))
    else:
        figure, axes = canvas.chart(title, subtitle)
        _draw_curve(axes, feature, dependence, in_steps=model.card.algorithm == "tree")
        if feature.type == "datetime":
            canvas.mark_dates(axes)
        axes.set(xlabel=canvas.on_axis(feature.name), ylabel=canvas.on_axis(name))
    canvas.legend(figure)
    return figure


def _subtitle(model: Model, feature: Feature, dependence: Dependence) -> str:
    rows = f"{len(dependence.x):,} rows"
    if feature.type == "category" and len(dependence.grid) < len(feature.levels):
        rows += f" in the first {len(dependence.grid)} of {len(feature.levels):,} levels"
    return rows if len(model.features) == 1 else f"{rows}, with the effect of the other columns averaged out"


def _draw_curve(axes: Axes, feature: Feature, dependence: Dependence, in_steps: bool) -> None:
    place = _as_dates if feature.type == "datetime" else np.asarray
    grid, curve = place(dependence.grid), dependence.curve
    _draw_rows(axes, place(dependence.x), dependence.y, dependence)
    style = "steps-mid" if in_steps else "default"
    axes.plot(grid, curve, color=ORANGE, linewidth=_line_width(curve), drawstyle=style, label="Model")
    if band := dependence.band:
        axes.fill_between(
            grid, band.lower, band.upper, color=ORANGE, alpha=0.16, linewidth=0, label=band.name
        )


def _line_width(curve: Floats) -> float:
    """Thin for a curve that oscillates, such as a weekly cycle over years, so that the rows stay visible."""
    return 0.7 if np.abs(np.diff(curve)).sum() > 15 * np.ptp(curve) else 2


def _draw_levels(axes: Axes, dependence: Dependence) -> None:
    jitter = np.random.default_rng(0).uniform(-0.4, 0.4, len(dependence.x)) * _LEVEL_HEIGHT
    _draw_rows(axes, dependence.y, dependence.x + jitter, dependence)
    top, bottom = dependence.grid - _LEVEL_HEIGHT / 2, dependence.grid + _LEVEL_HEIGHT / 2
    axes.vlines(dependence.curve, top, bottom, color=ORANGE, linewidth=2.2, label="Model", zorder=3)
    if band := dependence.band:
        widths = band.upper - band.lower
        axes.barh(
            dependence.grid, widths, _LEVEL_HEIGHT, band.lower, color=ORANGE, alpha=0.16, label=band.name
        )
    axes.use_sticky_edges = False


def _draw_rows(axes: Axes, x: Any, y: Floats, dependence: Dependence) -> None:
    if (support := dependence.support_vectors) is None:
        dots(axes, x, y, label="Rows")
        return
    dots(axes, x[~support], y[~support], among=len(x), label="Rows inside the tube")
    ring = {"markerfacecolor": "none", "markeredgecolor": INK, "markeredgewidth": 1}
    dots(axes, x[support], y[support], among=len(x), label="Support vectors", **ring)


def _as_dates(seconds: Floats) -> Any:
    return (np.clip(seconds, _EARLIEST, _LATEST) * 1000).astype("datetime64[ms]")
