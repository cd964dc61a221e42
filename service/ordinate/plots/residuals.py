"""A model's errors on its training rows, out of fold wherever it was validated."""

import numpy as np
from matplotlib.figure import Figure

from ordinate import formatting
from ordinate.arrays import Floats
from ordinate.model.model import Model
from ordinate.plots.canvas import ORANGE, chart, check_drawable, dots, label


def fit(model: Model, target: int) -> Figure:
    truth, predicted, subtitle = _rows(model, target)
    name = model.targets[target]
    figure, axes = chart(f"Predicted against actual {label(name)}", subtitle)
    dots(axes, truth, predicted)
    ends = [truth.min(), truth.max()]
    axes.plot(ends, ends, color=ORANGE, linewidth=1.4, label="A perfect prediction")
    axes.set(xlabel=f"Actual {label(name)}", ylabel=f"Predicted {label(name)}")
    axes.legend(loc="upper left")
    return figure


def residuals(model: Model, target: int) -> Figure:
    truth, predicted, subtitle = _rows(model, target)
    name = model.targets[target]
    figure, axes = chart(f"Errors in {label(name)}", subtitle)
    dots(axes, predicted, truth - predicted)
    axes.axhline(0, color=ORANGE, linewidth=1.4)
    axes.set(xlabel=f"Predicted {label(name)}", ylabel="Actual minus predicted")
    return figure


def _rows(model: Model, target: int) -> tuple[Floats, Floats, str]:
    """The sample's true values and predictions, and a line that says what they are."""
    sample = model.required_training_sample()
    truth, predicted = sample.sample_truth[:, target], sample.out_of_fold[sample.sample_rows, target]
    held = ~np.isnan(predicted)
    if held.any():
        truth, predicted = truth[held], predicted[held]
    else:
        predicted = model.predict(sample.sample_source)[:, target]
    check_drawable(truth, predicted)
    rows = (
        f"{len(truth):,} rows"
        if len(truth) == len(sample.keys)
        else f"{len(truth):,} of {len(sample.keys):,} rows"
    )
    basis = "predicted out of fold" if held.any() else "as fitted, not validated"
    return truth, predicted, "  ·  ".join([f"{rows}, {basis}", *_scores(model, target, validated=held.any())])


def _scores(model: Model, target: int, *, validated: bool | np.bool_) -> list[str]:
    metrics = model.card.metrics
    by_target = metrics and (metrics.validation if validated else metrics.training)
    if not by_target:
        return []
    scores = by_target[model.targets[target]]
    figures = {"R²": scores.r2, "RMSE": scores.rmse}
    return [f"{name} {formatting.figure(value)}" for name, value in figures.items() if value is not None]
