"""A model's curve along one feature, averaged over the others: its partial dependence (Friedman 2001)."""

from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Floats, Mask
from ordinate.model.model import Model
from ordinate.model.sampling import spread_rows
from ordinate.model.summary import summarise
from ordinate.schemas.summaries import LinearSummary, SvrSummary, SvrTarget

MOST_LEVELS = 15
BAND_LEVEL = 0.9
# A support vector on the tube's edge is only this close to it, in the units that the solver works in.
_SOLVER_TOLERANCE = 1e-3
_GRID_POINTS = 300
_BUDGET_NANOSECONDS = 3e8
_MOST_BACKGROUND_ROWS = 50


@dataclass(frozen=True)
class Band:
    """Its edges along the grid."""

    name: str
    lower: Floats
    upper: Floats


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
    curve, limits = _average(model, feature, grid, target)
    places = grid.searchsorted(values[shown])
    # The few rows that were averaged over give the curve's shape well, but not its height.
    shift = (fitted[shown] - curve[places]).sum() / max(len(places), 1)
    curve += shift
    band = None if limits is None else Band(f"{BAND_LEVEL:.0%} interval", *(limits + shift))
    support = None
    # The tube and the narrowest band have one height only on the scale that was fitted.
    has_height = model.card.algorithm == "svr" or (model.card.params or {}).get("loss") == "max"
    summary = summarise(model) if has_height and model.output.transforms[target] == "none" else None
    if isinstance(summary, SvrSummary):
        tube = summary.targets[target]
        band = Band("Epsilon tube", curve - tube.epsilon, curve + tube.epsilon)
        support = _support_vectors(model, target, np.abs(residuals[shown]), tube)
    elif isinstance(summary, LinearSummary):
        half_width = summary.targets[target].max_residual
        band = Band("Narrowest band", curve - half_width, curve + half_width)
    return Dependence(grid, curve, band, values[shown], curve[places] + residuals[shown], support)


def _average(model: Model, feature: int, grid: Floats, target: int) -> tuple[Floats, Floats | None]:
    """The mean prediction along the grid and, if the model has intervals, their mean limits `(2, grid)`."""
    source = model.required_training_sample().sample_source
    affordable = int(_BUDGET_NANOSECONDS / (model.row_cost * max(len(grid), 1)))
    background = source[spread_rows(len(source), min(max(affordable, 1), _MOST_BACKGROUND_ROWS))]
    curve, limits = np.zeros(len(grid)), np.zeros((2, len(grid)))
    for row in background:
        rows = np.tile(row, (len(grid), 1))
        rows[:, feature] = grid
        predictions = model.predict(rows)
        curve += predictions[:, target] / len(background)
        if model.has_intervals:
            limits += np.array(model.interval(rows, predictions, BAND_LEVEL))[:, :, target] / len(background)
    return curve, limits if model.has_intervals else None


def _support_vectors(model: Model, target: int, errors: Floats, tube: SvrTarget) -> Mask:
    """The rows on or beyond the tube's edge, and no more of them than the model has."""
    scaled = (model.card.params or {}).get("scale")
    unit = model.required_training_sample().sample_truth[:, target].std() if scaled else 1
    support: Mask = errors >= tube.epsilon - _SOLVER_TOLERANCE * unit
    support[np.argsort(-errors)[tube.support_vectors :]] = False
    return support
