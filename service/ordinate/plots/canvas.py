"""The look that every plot shares, and the way from a figure to bytes."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from threading import Lock
from typing import Any, Self

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from ordinate.arrays import Floats
from ordinate.errors import InvalidInput
from ordinate.plots.text import shorten, text_width, wrap

BLUE, ORANGE, INK, GREY, PALE = "#2563b0", "#d9620f", "#1f2933", "#66717e", "#e4e8ec"
FONT_SIZE = 9.5

_TITLE_SIZE, _SUBTITLE_SIZE, _LINE_SPACING = 12, 9, 1.5
_MARGIN = 0.14
_CSS_PIXELS_PER_INCH = 96
_LARGEST_DRAWN = 1e150
_CJK_FONTS = {"Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Hiragino Sans GB"}
_STYLE: dict[Any, Any] = {
    # Users' text is never a formula, and in an SVG it stays text, which a browser can show in any script.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ordinate",
    "font.family": ["sans-serif", *sorted(_CJK_FONTS.intersection(get_font_names()))[:1]],
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": FONT_SIZE,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 9),
    "axes.formatter.offset_threshold": 6,
    "grid.color": PALE,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.5,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "savefig.dpi": 180,
}
# matplotlib's settings belong to the whole process.
_DRAWING = Lock()

warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font|Matplotlib currently does not support")


class NoPlot(InvalidInput):
    code = "no_such_plot"


def render(plot: Callable[[], Figure], image_format: str) -> bytes:
    """The same plot gives the same bytes."""
    image = BytesIO()
    metadata = {"Date": None, "Creator": None} if image_format == "svg" else {"Software": None}
    with _DRAWING, matplotlib.rc_context(_STYLE):
        plot().savefig(image, format=image_format, metadata=metadata)
    return image.getvalue()


@dataclass(frozen=True)
class Canvas:
    """A plot's width, in inches. Text has the same size at every width."""

    width: float

    @classmethod
    def of_pixels(cls, width: int) -> Self:
        return cls(width / _CSS_PIXELS_PER_INCH)

    def ems(self, share: float, size: float = FONT_SIZE) -> float:
        """The room for text in that share of the width."""
        return share * (self.width - 2 * _MARGIN) * 72 / size

    def in_title(self, name: str) -> str:
        return shorten(name, min(self.ems(0.9, _TITLE_SIZE), 20), bold=True)

    def on_axis(self, name: str, prefix: str = "") -> str:
        """A name that fits along either axis."""
        return prefix + shorten(name, min(self.ems(0.7), 17) - text_width(prefix))

    def chart(self, title: str, subtitle: str, height: float = 3.3) -> tuple[Figure, Axes]:
        """A figure with one pair of axes, and a heading above its `height` in inches."""
        titles = wrap(title, self.ems(1, _TITLE_SIZE), bold=True)
        subtitles = wrap(subtitle, self.ems(1, _SUBTITLE_SIZE))
        lines: list[tuple[str, float, dict[str, Any]]] = [
            *((line, _TITLE_SIZE, {"weight": "bold"}) for line in titles),
            *((line, _SUBTITLE_SIZE, {"color": GREY}) for line in subtitles),
        ]
        baselines = 0.06 + np.cumsum([_LINE_SPACING * size / 72 for _, size, _ in lines])
        total = height + baselines[-1] + 0.1
        figure = Figure((self.width, total))
        figure.set_layout_engine("constrained", rect=(0, 0, 1, height / total), w_pad=0.12, h_pad=0.08)
        for (line, size, style), baseline in zip(lines, baselines, strict=True):
            figure.text(_MARGIN / self.width, 1 - baseline / total, line, size=size, **style)
        axes = figure.add_subplot()
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(_GroupedDigits())
        axes.xaxis.set_major_locator(_SpacedTicks(axes))
        axes.locator_params("y", nbins=6)
        return figure, axes

    def legend(self, figure: Figure) -> None:
        """Below the axes, in as many columns as fit."""
        _, names = figure.axes[0].get_legend_handles_labels()
        columns = int(self.ems(1) // (max(map(text_width, names)) + 3))
        figure.legend(loc="outside lower center", ncols=max(columns, 1), markerscale=1.4)

    def mark_dates(self, axes: Axes) -> None:
        locator = AutoDateLocator(minticks=2, maxticks=max(int(self.ems(0.8) / 4.5), 4))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        axes.set_xmargin(0.005)

    def name_rows(self, axes: Axes, names: Sequence[str]) -> None:
        """Label the rows 0, 1, ... from the top down: unlike columns, they have room for long names."""
        axes.set_yticks(range(len(names)), [shorten(name, self.ems(0.4)) for name in names], color=INK)
        axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.grid(False, axis="y")


def dots(axes: Axes, x: Any, y: Floats, *, among: int = 0, **style: Any) -> None:
    """Points that are smaller and fainter the more there are, here or `among` all that are drawn."""
    log_count = np.log10(max(among, len(y), 1))
    size, alpha = np.interp(log_count, (1.5, 3.3), (5.5, 3)), np.interp(log_count, (1.5, 3.3), (0.8, 0.35))
    style.setdefault("markeredgewidth", 0)
    axes.plot(x, y, "o", color=BLUE, markersize=size, alpha=alpha, **style)


def check_drawable(*arrays: Floats) -> None:
    if any((np.abs(values) > _LARGEST_DRAWN).any() for values in arrays):
        raise NoPlot(f"Values beyond {_LARGEST_DRAWN:g} cannot be drawn. Train on them in a larger unit.")


class _SpacedTicks(MaxNLocator):
    """As many round ticks along the bottom as have room for their labels."""

    def __init__(self, axes: Axes) -> None:
        super().__init__(steps=(1, 2, 2.5, 5, 10))
        self._axes = axes

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        room = self._axes.bbox.width / self._axes.figure.dpi * 72 / FONT_SIZE
        for count in range(6, 0, -1):
            self.set_params(nbins=count)
            ticks = super().tick_values(vmin, vmax)
            labels = self._axes.xaxis.get_major_formatter().format_ticks(list(ticks))
            if (ticks[1] - ticks[0]) * room >= (max(map(text_width, labels)) + 1) * abs(vmax - vmin):
                break
        return ticks


class _GroupedDigits(ScalarFormatter):
    """Separates thousands, from five digits on so that years are left alone, and abbreviates millions."""

    def format_ticks(self, values: list[float]) -> list[str]:
        texts, largest = super().format_ticks(values), max(map(abs, values), default=0)
        if self.get_offset() or largest < 1e4 or any(value % 1 for value in values):
            return texts
        if largest >= 1e6 and not any(value % 5e4 for value in values):
            return [self.fix_minus(f"{value / 1e6:g}M") if value else "0" for value in values]
        return [self.fix_minus(f"{value + 0.0:,.0f}") for value in values]
