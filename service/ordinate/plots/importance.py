"""The features that a model relies on most."""

from matplotlib.figure import Figure

from ordinate.formatting import percent
from ordinate.model.model import Model
from ordinate.model.summary import rank_importances
from ordinate.plots.canvas import BLUE, Canvas

MOST_BARS = 20


def importance(canvas: Canvas, model: Model) -> Figure:
    shown = rank_importances(model)[:MOST_BARS]
    subtitle = "Each column's share of the variation in the predictions"
    if len(shown) < len(model.features):
        subtitle += f"; the first {len(shown)} of {len(model.features):,} columns"
    title = f"What the prediction of {canvas.in_title(', '.join(model.targets))} relies on"
    figure, axes = canvas.chart(title, subtitle, 0.3 + 0.3 * max(len(shown), 2))
    shares = [entry.importance for entry in shown]
    bars = axes.barh(range(len(shown)), shares, height=0.66, color=BLUE)
    axes.bar_label(bars, [*map(percent, shares)], padding=4, size=9)
    canvas.name_rows(axes, [entry.feature for entry in shown])
    # Each bar has its figure, so there is no scale.
    axes.set(xlim=(0, max(shares) or 1), xticks=[])
    axes.spines.bottom.set_visible(False)
    return figure
