"""A model's errors on its training rows, out of fold wherever it was validated."""

import numpy as np
from matplotlib.figure import Figure

from ordinate import formatting
from ordinate.arrays import Floats
from ordinate.model.model import Model
from ordinate.plots.canvas import ORANGE, Canvas, check_drawable, dots


def fit(canvas: Canvas, model: Model, target: int) -> Figure:
    truth, predicted, subtitle = sample_predictions(model, target)
    name = model.targets[target]
    figure, axes = canvas.chart(f"Predicted against actual {canvas.in_title(name)}", subtitle)
    dots(axes, truth, predicted)
    ends = [truth.min(), truth.max()]
    axes.plot(ends, ends, color=ORANGE, linewidth=1.4, label="A perfect prediction")
    axes.set(xlabel=canvas.on_axis(name, "Actual "), ylabel=canvas.on_axis(name, "Predicted "))
    canvas.legend(figure)
    return figure


def residuals(canvas: Canvas, model: Model, target: int) -> Figure:
    truth, predicted, subtitle = sample_predictions(model, target)
    name = model.targets[target]
    figure, axes = canvas.chart(f"Errors in {canvas.in_title(name)}", subtitle)
    dots(axes, predicted, truth - predicted)
    axes.axhline(0, color=ORANGE, linewidth=1.4)
    axes.set(xlabel=canvas.on_axis(name, "Predicted "), ylabel="Actual minus predicted")
    return figure


def sample_predictions(model: Model, target: int) -> tuple[Floats, Floats, str]:
    """The sample's true values and predictions, and a line that says what they are."""
    sample = model.required_training_sample()
    truth, predicted = sample.sample_truth[:, target], sample.out_of_fold[sample.sample_rows, target]
    held = ~np.isnan(predicted)
    validated = bool(held.any())
    if validated:
        truth, predicted = truth[held], predicted[held]
    else:
        predicted = model.predict(sample.sample_source)[:, target]
    check_drawable(truth, predicted)
    basis = "predicted out of fold" if validated else "as fitted, not validated"
    parts = [f"{rows_shown(model, len(truth))}, {basis}", *_scores(model, target, validated)]
    return truth, predicted, "  ·  ".join(parts)


def rows_shown(model: Model, count: int) -> str:
    total = len(model.required_training_sample().keys)
    return f"{count:,} rows" if count == total else f"{count:,} of {total:,} rows"


def _scores(model: Model, target: int, validated: bool) -> list[str]:
    metrics = model.card.metrics
    by_target = metrics and (metrics.validation if validated else metrics.training)
    if not by_target:
        return []
    scores = by_target[model.targets[target]]
    figures = {"R²": scores.r2, "RMSE": scores.rmse}
    return [
        f"{name}\N{NO-BREAK SPACE}{formatting.figure(value)}"
        for name, value in figures.items()
        if value is not None
    ]
