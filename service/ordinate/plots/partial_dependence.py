"""A model's curve along one feature, averaged over the others: its partial dependence (Friedman 2001)."""

from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Floats, Mask
from ordinate.model.model import Model
from ordinate.model.sampling import spread_rows
from ordinate.model.summary import summarise
from ordinate.schemas.summaries import LinearSummary, SvrSummary

MOST_LEVELS = 15
BAND_LEVEL = 0.9
# A support vector on the tube's edge is only this close to it, in the units that the solver works in.
_SOLVER_TOLERANCE = 1e-3
_GRID_POINTS = 300
_BUDGET_NANOSECONDS = 3e8
_MOST_BACKGROUND_ROWS = 50


@dataclass(frozen=True)
class Band:
    """Half of its height, along the grid or throughout. Only an SVR's tube has a `support_count`."""

    name: str
    half_width: Floats | float
    support_count: int | None = None


@dataclass(frozen=True)
class Dependence:
    """The `curve` along `grid`, and the sample's rows at `x`, each at the curve plus its own residual.

    With one feature, those are the rows as they are.
    """

    grid: Floats
    curve: Floats
    band: Band | None
    x: Floats
    y: Floats
    support_vectors: Mask | None


def partial_dependence(model: Model, feature: int, target: int) -> Dependence:
    """Rows that lack the feature, or have a level past the `MOST_LEVELS` most frequent, are left out."""
    sample = model.required_training_sample()
    source, values = sample.sample_source, sample.sample_source[:, feature]
    fitted = model.predict(source)[:, target]
    residuals = sample.sample_truth[:, target] - fitted
    if model.features[feature].type == "category":
        grid = np.arange(min(len(model.features[feature].levels), MOST_LEVELS), dtype=np.float64)
    else:
        known = values[~np.isnan(values)]
        grid = np.union1d(known, np.linspace(known.min(), known.max(), _GRID_POINTS)) if len(known) else known
    shown = np.isin(values, grid)
    curve, half_width = _average(model, feature, grid, target)
    places = grid.searchsorted(values[shown])
    # The few rows that were averaged over give the curve's shape well, but not its height.
    curve += (fitted[shown] - curve[places]).sum() / max(len(places), 1)
    y = curve[places] + residuals[shown]
    band = _band(model, target, half_width)
    support = _support_vectors(model, target, np.abs(residuals[shown]), band)
    return Dependence(grid, curve, band, values[shown], y, support)


def _average(model: Model, feature: int, grid: Floats, target: int) -> tuple[Floats, Floats | None]:
    """The mean prediction along the grid and, for a linear model, the mean half-width of its interval."""
    source = model.required_training_sample().sample_source
    affordable = int(_BUDGET_NANOSECONDS / (model.row_cost * max(len(grid), 1)))
    background = source[spread_rows(len(source), min(max(affordable, 1), _MOST_BACKGROUND_ROWS))]
    with_interval = model.card.algorithm == "linear" and model.has_intervals
    curve, half_width = np.zeros(len(grid)), np.zeros(len(grid))
    for row in background:
        rows = np.tile(row, (len(grid), 1))
        rows[:, feature] = grid
        predictions = model.predict(rows)
        curve += predictions[:, target] / len(background)
        if with_interval:
            _, upper = model.interval(rows, predictions, BAND_LEVEL)
            half_width += (upper - predictions)[:, target] / len(background)
    return curve, half_width if with_interval else None


def _support_vectors(model: Model, target: int, errors: Floats, tube: Band | None) -> Mask | None:
    """The rows on or beyond the tube's edge, and no more of them than the model has."""
    if tube is None or tube.support_count is None:
        return None
    scaled = (model.card.params or {}).get("scale")
    unit = model.required_training_sample().sample_truth[:, target].std() if scaled else 1
    support = np.greater_equal(errors, tube.half_width - _SOLVER_TOLERANCE * unit)
    support[np.argsort(-errors)[tube.support_count :]] = False
    return support


def _band(model: Model, target: int, interval: Floats | None) -> Band | None:
    narrowest = (model.card.params or {}).get("loss") == "max"
    summary = summarise(model) if narrowest or model.card.algorithm == "svr" else None
    if isinstance(summary, SvrSummary):
        return Band("Epsilon tube", summary.targets[target].epsilon, summary.targets[target].support_vectors)
    if isinstance(summary, LinearSummary):
        return Band("Narrowest band", summary.targets[target].max_residual)
    return None if interval is None else Band(f"{BAND_LEVEL:.0%} interval", interval)
