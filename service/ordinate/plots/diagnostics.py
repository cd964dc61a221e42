"""Whether the errors are normal, and which rows move a least-squares fit."""

from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ordinate.algorithms.linear.covariance import FULL_LEVERAGE
from ordinate.algorithms.linear.predictor import LinearPredictor
from ordinate.algorithms.standardise import Scaling
from ordinate.arrays import Floats
from ordinate.model.model import Model
from ordinate.plots.canvas import GREY, ORANGE, Canvas, NoPlot, check_drawable, dots
from ordinate.plots.residuals import rows_shown, sample_predictions
from ordinate.schemas.summaries import InfluentialRow

_NAMED_ROWS = 3
_COOKS_DISTANCE = 0.5


def qq(canvas: Canvas, model: Model, target: int) -> Figure:
    name = canvas.in_title(model.targets[target])
    if (found := least_squares_residuals(model, target)) is not None:
        residuals, subtitle = found[0], f"{rows_shown(model, len(found[0]))}, as fitted"
        if (transform := model.output.transforms[target]) != "none":
            name = f"{transform}({name})"
    else:
        truth, predicted, subtitle = sample_predictions(model, target)
        errors = (truth - predicted)[:, None]
        residuals = Scaling.learn(errors).apply(errors)[:, 0]
    figure, axes = canvas.chart(f"Are the errors in {name} normal?", subtitle)
    shares = (np.arange(len(residuals)) + 0.5) / len(residuals)
    normal = np.array([*map(NormalDist().inv_cdf, shares)])
    dots(axes, normal, np.sort(residuals))
    axes.plot(normal[[0, -1]], normal[[0, -1]], color=ORANGE, linewidth=1.4, label="Normal errors")
    axes.set(xlabel="Normal quantile", ylabel="Standardised residual")
    canvas.legend(figure)
    return figure


def leverage(canvas: Canvas, model: Model, target: int) -> Figure:
    found, predictor = least_squares_residuals(model, target), model.predictor
    if found is None or not isinstance(predictor, LinearPredictor) or predictor.inference is None:
        raise NoPlot("Only plain least squares, with more rows than terms, has leverages. Try residuals.")
    residuals, leverages = found
    title = f"Rows that move the fit of {canvas.in_title(model.targets[target])}"
    figure, axes = canvas.chart(title, f"{rows_shown(model, len(residuals))}, as fitted")
    dots(axes, leverages, residuals)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel="Leverage", ylabel="Standardised residual")
    axes.margins(0.06, 0.1)
    if diagnostics := predictor.inference.diagnostics:
        _mark_influential(axes, diagnostics.targets[target].influential_rows)
    _draw_cooks_distance(axes, predictor.inference.row_count - predictor.inference.residual_df)
    canvas.legend(figure)
    return figure


@np.errstate(all="ignore")
def least_squares_residuals(model: Model, target: int) -> tuple[Floats, Floats] | None:
    """The sample's standardised residuals, on the scale that was fitted, and its leverages."""
    predictor, sample = model.predictor, model.required_training_sample()
    if not isinstance(predictor, LinearPredictor) or (inference := predictor.inference) is None:
        return None
    if inference.residual_std is None or not inference.residual_std[target]:
        return None
    X, weights = model.encoder.encode(sample.sample_source), sample.relative_weights
    orthonormaliser = predictor.orthonormaliser(inference)
    coordinates = orthonormaliser[:, 0] + predictor.basis.expand(X) @ orthonormaliser[:, 1:].T
    leverages = weights * np.sum(coordinates**2, axis=1)
    errors = (model.output.forward(sample.sample_truth) - predictor.predict(X))[:, target]
    residuals = errors / inference.residual_std[target] * np.sqrt(weights / (1 - leverages))
    shown = leverages < FULL_LEVERAGE
    check_drawable(residuals[shown])
    return (residuals[shown], leverages[shown]) if shown.any() else None


def _mark_influential(axes: Axes, rows: list[InfluentialRow]) -> None:
    """They come from all the rows, so the sample may lack them."""
    places = [(row.leverage, row.standardised_residual) for row in rows]
    ring = {"fillstyle": "none", "color": ORANGE, "markersize": 7, "label": "Most influential"}
    axes.plot(*np.reshape(places, (-1, 2)).T, "o", **ring)  # type: ignore[arg-type]
    named: list[Floats] = []
    for row, place in zip(rows[:_NAMED_ROWS], places, strict=False):
        position = (np.array(place) - axes.viewLim.min) / axes.viewLim.size
        if all((np.abs(position - other) > (0.3, 0.06)).any() for other in named):
            named.append(position)
            text = f"row {row.row:,}" if row.line is None else f"line {row.line:,}"
            side, offset = ("right", -7) if position[0] > 0.5 else ("left", 7)
            background = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
            axes.annotate(
                text, place, (offset, 0), textcoords="offset points", ha=side, va="center", bbox=background
            )


def _draw_cooks_distance(axes: Axes, parameter_count: int) -> None:
    right, (bottom, top) = axes.get_xlim()[1], axes.get_ylim()
    leverages = np.linspace(0, min(right, 1), 200)[1:]
    residuals = np.sqrt(_COOKS_DISTANCE * parameter_count * (1 - leverages) / leverages)
    axes.set(xlim=(0, right), ylim=(bottom, top))
    if residuals[-1] < max(top, -bottom):
        axes.plot(
            leverages, residuals, "--", color=GREY, linewidth=1, label=f"Cook's distance {_COOKS_DISTANCE}"
        )
        axes.plot(leverages, -residuals, "--", color=GREY, linewidth=1)
