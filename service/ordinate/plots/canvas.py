"""The look that every plot shares, and the way from a figure to bytes."""

import warnings
from collections.abc import Callable
from io import BytesIO
from threading import Lock
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.textpath import TextToPath
from matplotlib.ticker import ScalarFormatter

from ordinate.arrays import Floats
from ordinate.errors import InvalidInput

BLUE, ORANGE, INK, GREY, PALE = "#2563b0", "#d9620f", "#1f2933", "#66717e", "#e4e8ec"
WIDTH, HEIGHT = 6.0, 3.9

_LARGEST_DRAWN = 1e150
_STYLE: dict[Any, Any] = {
    # Users' text is never a formula, and in an SVG it stays text, which a browser can show in any script.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ordinate",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 9),
    "axes.formatter.offset_threshold": 6,
    "date.converter": "concise",
    "grid.color": PALE,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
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


def chart(title: str, subtitle: str, size: tuple[float, float] = (WIDTH, HEIGHT)) -> tuple[Figure, Axes]:
    """A figure with one pair of axes, and a heading at its left edge. `size` is in inches."""
    width, height = size
    figure = Figure(size)
    figure.set_layout_engine("constrained", rect=(0, 0, 1, 1 - 0.62 / height), w_pad=0.12, h_pad=0.08)
    _shrink_to_fit(figure.text(0.14 / width, 1 - 0.3 / height, title, size=12, weight="bold"), width - 0.28)
    _shrink_to_fit(figure.text(0.14 / width, 1 - 0.52 / height, subtitle, size=9, color=GREY), width - 0.28)
    axes = figure.add_subplot()
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(_GroupedDigits())
    axes.locator_params(nbins=6)
    return figure, axes


def dots(axes: Axes, x: Any, y: Floats, *, among: int = 0, **style: Any) -> None:
    """Points that are smaller and fainter the more there are, here or `among` all that are drawn."""
    crowd = np.log10(max(among, len(y), 1))
    size, alpha = np.interp(crowd, (1.5, 3.3), (5.5, 3)), np.interp(crowd, (1.5, 3.3), (0.8, 0.35))
    style.setdefault("markeredgewidth", 0)
    axes.plot(x, y, "o", color=BLUE, markersize=size, alpha=alpha, **style)


def check_drawable(*arrays: Floats) -> None:
    if any((np.abs(values) > _LARGEST_DRAWN).any() for values in arrays):
        raise NoPlot(f"Values beyond {_LARGEST_DRAWN:g} cannot be drawn. Train on them in a larger unit.")


def label(text: str, longest: int = 40) -> str:
    """A user's text on one line, without the characters that XML forbids, and cut in the middle if long."""
    line = "".join(character if character.isprintable() else " " for character in text)
    if len(line) <= longest:
        return line
    tail = longest // 3
    return f"{line[: longest - tail - 1]}…{line[-tail:]}"


def _shrink_to_fit(text: Text, inches: float) -> None:
    length, _, _ = TextToPath().get_text_width_height_descent(
        text.get_text(), text.get_fontproperties(), False
    )
    text.set_fontsize(text.get_fontproperties().get_size() * min(1, inches * 72 / max(length, 1)))


class _GroupedDigits(ScalarFormatter):
    """Separates thousands, from five digits on so that years are left alone."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        text = super().__call__(x, pos)
        digits = text.lstrip("\N{MINUS SIGN}")
        grouped = digits.isdigit() and np.abs(self.axis.get_view_interval()).max() >= 1e4  # type: ignore[union-attr]
        return text.replace(digits, f"{int(digits):,}") if grouped else text
