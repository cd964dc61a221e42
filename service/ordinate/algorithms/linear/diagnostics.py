"""What the training rows tell of an unpenalised fit: its covariance, tests and influential rows."""

from dataclasses import dataclass, replace
from math import log, pi, sqrt

import numpy as np
from scipy.special import chdtrc

from ordinate.algorithms.base import FitProblem
from ordinate.algorithms.linear.covariance import (
    FULL_LEVERAGE,
    CoefficientCovariance,
    Design,
    choose_covariance,
    least_squares_root,
    quantile_root,
)
from ordinate.algorithms.linear.inference import Diagnostics, Inference, orthonormaliser
from ordinate.algorithms.linear.qr import Factorisation, relative_weights
from ordinate.algorithms.linear.summary import classical_statistics, defined, wald_test
from ordinate.arrays import Counts, Floats
from ordinate.compiled import READ_VECTOR, kernel
from ordinate.schemas.summaries import FitStatistics, InfluentialRow

INFLUENTIAL_ROWS = 10
# Residuals below this share of the target's spread are rounding, whose size means nothing.
_EXACT_FIT = 1e-11


@dataclass(frozen=True)
class _Residuals:
    """By target, over its `target_norm` so that squares cannot overflow; and each row's leverage."""

    errors: Floats
    variances: Floats
    breusch_pagan_p: list[float | None]
    leverage: Floats


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def infer(
    problem: FitProblem, qr: Factorisation, residuals: Floats, quantile: float | None
) -> Inference | None:
    """For least squares, or for a `quantile`; `None` if the rows cannot show the uncertainty."""
    row_count, whitener = len(residuals), np.ascontiguousarray(qr.whitener / qr.norm)
    weights = relative_weights(problem)
    design = Design(
        basis=qr.basis,
        X=problem.X,
        orthonormaliser=orthonormaliser(whitener, qr.mean, row_count, qr.fit_intercept),
        weights=np.ones(row_count) if weights is None else weights,
        parameter_count=qr.rank + qr.fit_intercept,
    )
    if design.residual_df < 1:
        return None
    errors = np.ascontiguousarray(residuals.T / qr.target_norm[:, None])
    found = _examine(design, errors, is_orthonormal=weights is None and qr.fit_intercept)
    methods = [choose_covariance(problem.errors, design, p) for p in found.breusch_pagan_p]
    estimable = (qr.varies & ~qr.collinear).astype(np.uint8)
    inference = Inference(whitener, estimable, row_count, design.residual_df)
    if quantile is None:
        inference = _with_least_squares_errors(inference, qr, design, methods, found)
        statistics = _least_squares_statistics(inference, problem, qr, design, methods, found)
    else:
        by_target = zip(methods, errors, (problem.y / qr.target_norm).std(axis=0), strict=True)
        roots = [quantile_root(design, *each, quantile) for each in by_target]
        if any(root is None for root in roots):
            return None
        inference = replace(inference, roots=np.array(roots) * qr.target_norm[:, None, None])
        methods = [replace(method, name="powell") if method.name == "hc3" else method for method in methods]
        statistics = [FitStatistics() for _ in methods]
    for entry, method, p in zip(statistics, methods, found.breusch_pagan_p, strict=True):
        entry.covariance, entry.covariance_reason, entry.df = method.name, method.reason, method.df
        entry.breusch_pagan_p = p
    return replace(inference, diagnostics=Diagnostics(vif=_vifs(problem, qr), targets=statistics))


def _examine(design: Design, errors: Floats, is_orthonormal: bool) -> _Residuals:
    """One pass finds the leverages and Koenker's form of the Breusch-Pagan test.

    That regresses the squared errors on a constant and the columns, without weights.
    """
    row_count, width = len(design.X), len(design.orthonormaliser)
    variances = np.einsum("ij,ij,j->i", errors, errors, design.weights) / row_count
    totals = np.zeros(len(errors))
    leverage, products, gram = np.empty(row_count), np.zeros((len(errors), width)), np.zeros((width, width))
    for rows, coordinates in design.blocks():
        np.einsum("ij,ij->j", coordinates, coordinates, out=leverage[rows])
        if not is_orthonormal:
            coordinates[0] = 1 / sqrt(row_count)
            gram += coordinates @ coordinates.T
        centred = errors[:, rows] ** 2 * design.weights[rows] - variances[:, None]
        products += centred @ coordinates.T
        totals += np.einsum("ij,ij->i", centred, centred)
    solution, rank = products.T, width
    if not is_orthonormal:
        solution, _, rank, _ = np.linalg.lstsq(gram, products.T, 1e-10)  # type: ignore[assignment]
    r2 = (products * solution.T).sum(axis=1) / totals
    p_values = chdtrc(rank - 1, row_count * r2)
    p_values[(variances * row_count < _EXACT_FIT**2) | (rank < 2)] = np.nan
    leverage *= design.weights
    return _Residuals(errors, variances, [defined(p) for p in p_values], leverage)


def _with_least_squares_errors(
    inference: Inference,
    qr: Factorisation,
    design: Design,
    methods: list[CoefficientCovariance],
    found: _Residuals,
) -> Inference:
    roots = None
    if any(method.name != "classical" for method in methods):
        by_target = zip(methods, found.errors, qr.target_norm, strict=True)
        roots = np.array(
            [least_squares_root(design, m, e, found.leverage) * norm for m, e, norm in by_target]
        )
    residual_std = np.sqrt(found.variances * inference.row_count / design.residual_df) * qr.target_norm
    total_norm = qr.target_norm * qr.B.any(axis=0)
    return replace(inference, residual_std=residual_std, total_norm=total_norm, roots=roots)


def _least_squares_statistics(
    inference: Inference,
    problem: FitProblem,
    qr: Factorisation,
    design: Design,
    methods: list[CoefficientCovariance],
    found: _Residuals,
) -> list[FitStatistics]:
    mean_weight = 1.0 if problem.weights is None else problem.weights.mean()
    statistics = []
    for target, (method, norm) in enumerate(zip(methods, qr.target_norm, strict=True)):
        entry = classical_statistics(inference, target)
        deviation = sqrt(found.variances[target] * inference.row_count / design.residual_df)
        entry.residual_std = defined(deviation * norm * sqrt(mean_weight))
        if method.name != "classical":
            estimates = qr.orthonormal_coefficients[target] * norm
            entry.f, entry.f_p = wald_test(estimates, inference.root(target)[:, 1:], method.df)
        if deviation * sqrt(design.residual_df) >= _EXACT_FIT:
            entry.aic, entry.bic = _information_criteria(design, deviation * norm, problem.weights is None)
            errors = found.errors[target]
            entry.influential_rows = _influential(problem, design, errors, deviation, found.leverage)
        statistics.append(entry)
    return statistics


def _information_criteria(design: Design, residual_std: float, unweighted: bool) -> tuple[float, float]:
    """AIC and BIC of normal errors. As in statsmodels, the variance is not counted as a parameter."""
    count = len(design.X)
    deviance = count * (log(2 * pi * design.residual_df / count) + 2 * log(residual_std) + 1)
    if not unweighted:
        deviance -= np.log(design.weights).sum()
    return deviance + 2 * design.parameter_count, deviance + log(count) * design.parameter_count


def _influential(
    problem: FitProblem, design: Design, errors: Floats, deviation: float, leverage: Floats
) -> list[InfluentialRow]:
    """The rows of the largest Cook's distance. `deviation` is the standard one of the `errors`."""
    rows, lines, found = problem.errors.rows, problem.errors.lines, []
    for row in _most_influential(errors, design.weights, leverage).tolist():
        share = leverage.item(row)
        standardised = errors.item(row) / deviation * sqrt(design.weights[row] / (1 - share))
        found.append(
            InfluentialRow(
                row=row if rows is None else rows.item(row),
                line=None if lines is None else lines.item(row),
                cooks_distance=standardised**2 * share / (1 - share) / design.parameter_count,
                leverage=share,
                standardised_residual=standardised,
            )
        )
    return found


@kernel(f"i8[::1]({READ_VECTOR}, {READ_VECTOR}, {READ_VECTOR})")
def _most_influential(errors: Floats, weights: Floats, leverage: Floats) -> Counts:
    """The largest first. A row that fixes a coefficient by itself has no residual, and no distance."""
    rows, distances = np.zeros(INFLUENTIAL_ROWS + 1, np.int64), np.zeros(INFLUENTIAL_ROWS + 1)
    count = 0
    for row in range(len(errors)):
        distance = weights[row] * errors[row] ** 2 * leverage[row] / (1 - leverage[row]) ** 2
        if leverage[row] < FULL_LEVERAGE and distance > distances[INFLUENTIAL_ROWS - 1]:
            place = count
            while place and distances[place - 1] < distance:
                rows[place], distances[place] = rows[place - 1], distances[place - 1]
                place -= 1
            rows[place], distances[place] = row, distance
            count = min(count + 1, INFLUENTIAL_ROWS)
    return rows[:count]


def _vifs(problem: FitProblem, qr: Factorisation) -> list[float | None]:
    """Each coefficient's variance, over what it would be if its column were unrelated to the others."""
    basis = qr.basis
    vifs = np.sum(qr.whitener**2, axis=0)
    # The summary gives coefficients of raw powers, and the basis has centred ones.
    powers = [column for term in basis.powered_terms for column in basis.power_columns(term)]
    if powers:
        spreads = np.hypot.reduce(basis.unscaled(np.zeros(qr.rank), qr.whitener / qr.norm), axis=0)[1:]
        for column in powers:
            raw = problem.X[:, basis.term[column]] ** basis.power[column]
            centred = raw - np.average(raw, weights=problem.weights) * qr.fit_intercept
            vifs[column] = np.average((centred * spreads[column]) ** 2, weights=problem.weights) * len(raw)
    return [defined(vif) for vif in np.where(qr.varies & ~qr.collinear, vifs, np.nan)]
