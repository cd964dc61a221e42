"""The features that a model relies on most."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ordinate.formatting import percent
from ordinate.model.model import Model
from ordinate.model.summary import rank_importances
from ordinate.plots.canvas import BLUE, INK, WIDTH, chart, label

MOST_BARS = 20


def importance(model: Model) -> Figure:
    shown = rank_importances(model)[:MOST_BARS]
    subtitle = "Each column's share of the variation in the predictions"
    if len(shown) < len(model.features):
        subtitle += f"; the first {len(shown)} of {len(model.features):,} columns"
    title = f"What the prediction of {label(', '.join(model.targets), 30)} relies on"
    figure, axes = chart(title, subtitle, (WIDTH, 1.3 + 0.3 * max(len(shown), 2)))
    shares = [entry.importance for entry in shown]
    bars = axes.barh(range(len(shown)), shares, height=0.66, color=BLUE)
    axes.bar_label(bars, [percent(share) for share in shares], padding=4, size=9)
    axes.set_yticks(range(len(shown)), [label(entry.feature, 32) for entry in shown], color=INK)
    axes.set(xlim=(0, 1.12 * max(shares, default=0) or 1), ylim=(max(len(shown), 1) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5, 10)))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    return figure
