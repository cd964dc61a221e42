"""A linear model's equations in the user's units, with their tests."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import fdtrc, stdtr

from ordinate.algorithms.base import Term
from ordinate.algorithms.linear.inference import Inference, critical_t
from ordinate.arrays import Floats
from ordinate.schemas.summaries import (
    CategoryTest,
    Coefficient,
    FitStatistics,
    Importance,
    LinearSummary,
    LinearTarget,
)

if TYPE_CHECKING:
    from ordinate.algorithms.linear.predictor import LinearPredictor

_CONFIDENCE = 0.95
_RANK_CUT = 1e-9


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def summarise(
    model: "LinearPredictor", terms: Sequence[Term], targets: Sequence[str], importances: list[Importance]
) -> LinearSummary:
    used = set(model.basis.term.tolist())
    left_out = sorted((term for index, term in enumerate(terms) if index not in used), key=lambda t: t.source)
    return LinearSummary(
        importances=importances,
        reference_levels={term.source_name: term.level for term in left_out if term.level is not None},
        targets=[_equation(model, terms, target, name) for target, name in enumerate(targets)],
    )


def wald_test(estimates: Floats, root: Floats, df: int) -> tuple[float | None, float | None]:
    """F and its p, for estimates that are all truly zero and have the covariance `root.T @ root`."""
    errors = np.hypot.reduce(root, axis=0, initial=0)
    if not len(estimates) or not (np.isfinite(errors) & (errors > 0)).all():
        return None, None
    whitened, _, rank, _ = np.linalg.lstsq((root / errors).T, estimates / errors, _RANK_CUT)
    # The covariance is singular, as it is with fewer clusters than estimates.
    if rank < len(estimates):
        return None, None
    f = whitened @ whitened / rank
    return defined(f), defined(fdtrc(rank, df, f))


def defined(figure: float) -> float | None:
    return float(figure) if np.isfinite(figure) else None


def _equation(model: "LinearPredictor", terms: Sequence[Term], target: int, name: str) -> LinearTarget:
    basis, inference = model.basis, model.inference
    names = ["intercept", *basis.names(terms)]
    estimates = basis.unscaled(model.offset[[target]], model.coefficients[[target]])[0]
    order = [1 + column for column in basis.user_order(terms)]
    if model.fit_intercept:
        order.insert(0, 0)
    equation = LinearTarget(
        name=name,
        coefficients=[Coefficient(term=names[i], estimate=estimates[i]) for i in order],
        max_residual=model.max_residual[target],
    )
    if inference is None:
        return equation
    root = inference.root(target) @ model.orthonormaliser(inference)
    errors = np.hypot.reduce(basis.unscaled(root[:, 0], root[:, 1:]), axis=0)
    errors[1:][inference.estimable == 0] = np.nan
    df = inference.test_df(target)
    vifs = [None, *inference.diagnostics.vif] if inference.diagnostics else [None] * len(names)
    statistics = inference.diagnostics.targets[target] if inference.diagnostics else None
    return equation.model_copy(
        update={
            **dict(statistics or classical_statistics(inference, target)),
            "coefficients": [_coefficient(names[i], estimates[i], errors[i], df, vifs[i]) for i in order],
            "category_tests": _category_tests(model, inference, terms, target, root[:, 1:]),
        }
    )


def _coefficient(name: str, estimate: float, std_error: float, df: int, vif: float | None) -> Coefficient:
    t, margin = estimate / std_error, critical_t((df,), _CONFIDENCE)[0] * std_error
    return Coefficient(
        term=name,
        estimate=estimate,
        std_error=defined(std_error),
        t=defined(t),
        p=defined(2 * stdtr(df, -abs(t))),
        lower=defined(estimate - margin),
        upper=defined(estimate + margin),
        vif=vif,
    )


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def classical_statistics(inference: Inference, target: int) -> FitStatistics:
    """Those that follow from the sums of squares, with the classical F test."""
    if inference.residual_std is None or inference.total_norm is None:
        return FitStatistics()
    rank, df = len(inference.whitener), inference.residual_df
    residual_std, total = inference.residual_std[target], inference.total_norm[target]
    unexplained_each = (residual_std / total) ** 2 if total else np.nan
    r2 = 1 - unexplained_each * df
    f = np.divide(max(r2, 0), rank * unexplained_each) if rank else np.nan
    return FitStatistics(
        residual_std=defined(residual_std),
        r2=defined(r2),
        adjusted_r2=defined(1 - unexplained_each * (df + rank)),
        f=defined(f),
        f_p=defined(fdtrc(rank, df, f)),
        df=df,
        covariance="classical",
    )


def _category_tests(
    model: "LinearPredictor", inference: Inference, terms: Sequence[Term], target: int, root: Floats
) -> list[CategoryTest]:
    """For each category, and each interaction that has one: whether its levels differ at all."""
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for column in model.basis.user_order(terms):
        factors = [terms[term] for term in model.basis.column_terms[column]]
        # A combination of levels that no row has is not a part of the test.
        if any(term.kind == "level" for term in factors) and inference.whitener[:, column].any():
            groups[tuple(term.source_name for term in factors)].append(column)
    tests = []
    for sources, columns in groups.items():
        f, p = wald_test(model.coefficients[target, columns], root[:, columns], inference.test_df(target))
        if not inference.estimable[columns].all():
            f = p = None
        tests.append(CategoryTest(term=":".join(sources), df=len(columns), f=f, p=p))
    return tests
