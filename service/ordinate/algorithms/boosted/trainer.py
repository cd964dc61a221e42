"""Fits and tunes boosted trees, with one sequence of trees for each target."""

from collections.abc import Iterator, Sequence
from math import ceil, nan

import numpy as np
from sklearn.linear_model import ridge_regression

from ordinate.algorithms.base import Fit, FitProblem, Trainer
from ordinate.algorithms.boosted.binning import learn_borders
from ordinate.algorithms.boosted.growth import BinnedRows, GrowthSettings, grow_trees, row_keys
from ordinate.algorithms.boosted.predictor import BoostedPredictor, line_values
from ordinate.algorithms.boosted.trees import Trees, add_trees, binned, by_level
from ordinate.algorithms.standardise import Scaling
from ordinate.arrays import Floats
from ordinate.schemas.params import BoostedParams, Params

_DEFAULTS = BoostedParams().candidates()[0]
# Where no folds say when to stop.
_UNVALIDATED_TREES = 300
# Early stopping goes on until the learning rate times the count of trees reaches this.
_MOST_LEARNING = 120
_MOST_TREES = 5000
_SHORTEST_STAGE, _LONGEST_STAGE = 10, 100
# A tree's shape is as well chosen on this many rows as on more.
_SAMPLE_ROWS = 100_000
_SHORT_STEP = 0.05
# The penalty of the line that the trees start from, on standardised terms, for each unit of weight.
_RIDGE = {"trend": 1e-9, "linear": 0.03}


class BoostedTrainer(Trainer):
    def fit(self, problem: FitProblem, params: Params) -> Fit:
        booster, count = _Booster(problem, params), _tree_count(params)
        parts = []
        for done in range(0, count, _LONGEST_STAGE):
            problem.progress(done / count)
            parts.append(booster.grow(min(_LONGEST_STAGE, count - done)))
        return Fit(booster.predictor(parts))

    def grid(self, problem: FitProblem) -> list[Params]:
        """Trees alone, and trees that correct a line. Larger tables take longer steps."""
        rows = len(problem.y)
        shared = _DEFAULTS | {
            "learning_rate": round(float(np.clip(0.08 * (rows / 10_000) ** 0.25, 0.08, 0.2)), 2),
            "l2_regularization": float(f"{3 * problem.row_weights.mean():.3g}"),
            "subsample": 0.8 if rows < 20_000 else min(0.5, float(f"{_SAMPLE_ROWS / rows:.1g}")),
            "max_bins": 64 if rows < 500 else 128 if rows < 3000 else 256,
        }
        from_line = shared | {"start": "linear", "max_depth": 4 if rows < 1000 else 6}
        if rows > _SAMPLE_ROWS:
            # With so many rows, most of the error left on a smooth target comes from long steps.
            from_line["learning_rate"] = _SHORT_STEP
        candidates = [shared | {"max_features": 1.0} if problem.X.size < 10_000 else shared, from_line]
        if any(term.kind == "elapsed" for term in problem.terms):
            candidates.append(shared | {"start": "trend", "max_depth": 4})
        return candidates

    def predict_candidates(self, problem: FitProblem, candidates: Sequence[Params], X_test: Floats) -> Floats:
        return np.array([next(self.predict_stages(problem, [params], X_test)) for params in candidates])

    def stages(self, params: Params) -> list[Params]:
        if params["n_estimators"] is not None:
            return [params]
        counts = [_SHORTEST_STAGE]
        while counts[-1] < min(_MOST_LEARNING / params["learning_rate"], _MOST_TREES):
            step = _SHORTEST_STAGE * (1 + counts[-1] // (4 * _SHORTEST_STAGE))
            counts.append(counts[-1] + min(step, _LONGEST_STAGE))
        return [params | {"n_estimators": count} for count in counts]

    def settled(self, params: Params) -> Params:
        return params | {"n_estimators": _tree_count(params)}

    def predict_stages(
        self, problem: FitProblem, stages: Sequence[Params], X_test: Floats
    ) -> Iterator[Floats]:
        return _Booster(problem, stages[0]).predictions(X_test, [_tree_count(params) for params in stages])

    def work(self, row_count: int, term_count: int, candidates: Sequence[Params]) -> float:
        binning = 40 * row_count * term_count
        return sum(binning + _tree_count(p) * _tree_work(row_count, term_count, p) for p in candidates)


class _Booster:
    """A fit that can be continued. It keeps the rows as bins, an eighth of their size."""

    def __init__(self, problem: FitProblem, params: Params) -> None:
        weights, targets = np.array(problem.row_weights), Scaling.learn(problem.y, problem.weights)
        quantile = {"squared": nan, "absolute": 0.5, "quantile": params["quantile"]}[params["loss"]]
        y = targets.apply(problem.y)
        self._average_row, slopes = _starting_line(problem, y, params["start"])
        residuals = y.T - line_values(problem.X, self._average_row, np.zeros(len(slopes)), slopes)
        offsets = np.zeros(len(slopes))
        if params["loss"] != "squared":
            offsets = np.array([_quantile(own, weights, quantile) for own in residuals])
        self._residuals = np.ascontiguousarray(residuals - offsets[:, np.newaxis])
        self._scales, self._intercepts = targets.scale, targets.undo(offsets)
        self._slopes = slopes * targets.scale[:, np.newaxis]

        borders = learn_borders(problem.X, problem.weights, params["max_bins"])
        self._terms = np.flatnonzero(np.isfinite(borders[:, 0]))
        self._borders = borders[self._terms]
        bins = binned(problem.X, self._terms, self._borders)
        keys = row_keys(bins, np.unique(problem.y[:, 0], return_inverse=True)[1], problem.seed)
        self._rows = BinnedRows(bins, np.isfinite(self._borders).sum(axis=1) + 1, keys, weights)
        self._settings = GrowthSettings(
            quantile=quantile,
            learning_rate=float(params["learning_rate"]),
            l2=float(params["l2_regularization"]),
            subsample=float(params["subsample"]),
            column_count=_tried_columns(len(self._terms), params),
        )
        self._depth, self._grown = params["max_depth"], 0

    def grow(self, count: int) -> list[Trees]:
        """The next trees of each target, in its own units. There are none if no term varies."""
        by_target = [Trees.allocate(count if len(self._terms) else 0, self._depth) for _ in self._scales]
        for trees, residuals, scale in zip(by_target, self._residuals, self._scales, strict=True):
            grow_trees(self._rows, residuals, self._settings, trees, self._grown)
            np.multiply(trees.values, scale, out=trees.values)
        self._grown += count
        return by_target

    def predictions(self, X: Floats, counts: Sequence[int]) -> Iterator[Floats]:
        """After each of these rising counts of trees."""
        bins = binned(X, self._terms, self._borders)
        sums = line_values(X, self._average_row, self._intercepts, self._slopes)

        def after(count: int) -> Floats:
            for trees, own in zip(self.grow(count - self._grown), sums, strict=True):
                add_trees(bins, *by_level(trees.columns, trees.cuts), trees.values, own)
            return sums.T.copy()

        return map(after, counts)

    def predictor(self, parts: Sequence[list[Trees]]) -> BoostedPredictor:
        """From all that `grow` has returned."""
        by_target = [map(np.concatenate, zip(*own, strict=True)) for own in zip(*parts, strict=True)]
        trees = map(np.stack, zip(*by_target, strict=True))
        line = self._average_row, self._intercepts, self._slopes
        return BoostedPredictor(*line, self._terms, self._borders, *trees)


def _starting_line(problem: FitProblem, y: Floats, start: str) -> tuple[Floats, Floats]:
    """The average row, and ridge slopes `(targets, terms)` for a centred `y`: 0 for the terms left out."""
    scaling, slopes = Scaling.learn(problem.X, problem.weights), np.zeros((y.shape[1], len(problem.terms)))
    used = [start == "linear" or (start == "trend" and term.kind == "elapsed") for term in problem.terms]
    if any(used):
        standard = scaling.apply(problem.X)
        standard = standard if all(used) else standard[:, used]
        penalty = _RIDGE[start] * problem.row_weights.sum()
        found = ridge_regression(standard, y, penalty, sample_weight=problem.weights, check_input=False)
        slopes[:, used] = found / scaling.scale[used]
    return scaling.mean, slopes


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _tried_columns(count: int, params: Params) -> int:
    """An even number, since they are tried in pairs."""
    return min(count, 2 * ceil(params["max_features"] * count / 2))


def _tree_count(params: Params) -> int:
    return int(params["n_estimators"] or _UNVALIDATED_TREES)


def _tree_work(row_count: int, term_count: int, params: Params) -> float:
    depth, bins = params["max_depth"], min(params["max_bins"], row_count)
    per_column = 0.8 * depth * params["subsample"] * row_count + 0.4 * bins * 2**depth
    per_row = 5 if params["loss"] == "squared" else 100
    return float(per_row * row_count + _tried_columns(term_count, params) * per_column)


TRAINER = BoostedTrainer()
