"""Standard errors, tests and diagnostics of linear fits, against statsmodels."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.outliers_influence import variance_inflation_factor

from ordinate.algorithms import trainer
from ordinate.algorithms.base import ErrorStructure, FitFailed, FitProblem
from ordinate.schemas.params import LinearParams

ROWS = 2300
rng = np.random.default_rng(0)
X = rng.normal(3, 1, (ROWS, 3)) @ [[1, 0.5, 0], [0, 1, 0], [0, 0.3, 1]]
EVEN = 1 + X @ [0.1, -0.05, 0] + rng.standard_normal(ROWS)
UNEVEN = 1 + X @ [0.1, -0.05, 0] + X[:, 0] * rng.standard_normal(ROWS)
WEIGHTS, GROUPS, TIME = rng.uniform(0.5, 9, ROWS), rng.integers(0, 40, ROWS), np.arange(ROWS)
ROBUST = {
    "classical": {},
    "hc3": {"cov_type": "HC3"},
    "cluster": {"cov_type": "cluster", "cov_kwds": {"groups": GROUPS}},
    "hac": {"cov_type": "HAC", "cov_kwds": {"maxlags": 8}},
}


class Fitted:
    def __init__(self, X, y, weights=None, errors=None, **params):
        problem = replace(FitProblem.of_numbers(X, y, weights), errors=ErrorStructure(**errors or {}))
        self.fit = trainer("linear").fit(problem, LinearParams(**params).candidates()[0])
        self.equations = self.fit.predictor.summary(problem.terms, problem.targets, []).targets
        self.equation = self.equations[0]

    def __getitem__(self, field):
        return [getattr(coefficient, field) for coefficient in self.equation.coefficients]


@pytest.mark.parametrize("covariance", ROBUST)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_each_covariance(covariance, weights, fit_intercept):
    errors = {"covariance": covariance, "groups": GROUPS, "time": TIME}
    ours = Fitted(X, UNEVEN, weights, errors, fit_intercept=fit_intercept)
    design = sm.add_constant(X) if fit_intercept else X
    theirs = sm.WLS(UNEVEN, design, 1 if weights is None else weights).fit(use_t=True, **ROBUST[covariance])
    found = [ours[field] for field in ("estimate", "std_error", "p", "lower", "upper")]
    assert_allclose(found, [theirs.params, theirs.bse, theirs.pvalues, *theirs.conf_int().T], rtol=1e-6)
    equation = ours.equation
    assert_allclose(
        [equation.f, equation.f_p, equation.aic, equation.bic, equation.r2, equation.residual_std**2],
        [theirs.fvalue, theirs.f_pvalue, theirs.aic, theirs.bic, theirs.rsquared, theirs.scale],
        rtol=1e-6,
    )
    assert_allclose(
        equation.breusch_pagan_p, het_breuschpagan(theirs.wresid, sm.add_constant(X))[1], rtol=1e-6
    )
    lower, upper = ours.fit.predictor.exact_interval(X[:5], 0.95, of_mean=True)
    assert_allclose(np.hstack([lower, upper]), theirs.t_test(design[:5]).conf_int(), rtol=1e-6)


def test_rows_that_share_a_time_count_as_their_sum_in_any_order():
    time = np.random.default_rng(1).integers(0, 200, ROWS)
    settings = {"time": time, "maxlags": 4, "use_correction": False}
    theirs = sm.OLS(EVEN, sm.add_constant(X)).fit(cov_type="hac-groupsum", cov_kwds=settings)
    assert_allclose(Fitted(X, EVEN, errors={"time": time})["std_error"], theirs.bse, rtol=1e-6)


@pytest.mark.parametrize(
    ("y", "errors", "covariance", "reason"),
    [
        (EVEN, {}, "classical", "do not plainly differ"),
        (UNEVEN, {}, "hc3", "Breusch-Pagan"),
        (UNEVEN[:49], {}, "classical", "too few rows"),
        (X.sum(axis=1), {}, "classical", "too few"),
        (UNEVEN, {"time": TIME}, "hac", "8 lags"),
        (UNEVEN, {"time": TIME, "groups": GROUPS}, "cluster", "40 groups"),
    ],
)
def test_the_default_follows_the_rows(y, errors, covariance, reason):
    ours = Fitted(X[: len(y)], y, errors=errors)
    assert ours.equation.covariance == covariance
    assert reason in ours.equation.covariance_reason
    assert ours.fit.uneven_errors == (y is UNEVEN)


def test_each_target_has_its_own_covariance():
    both = Fitted(X, np.column_stack([EVEN, UNEVEN])).equations
    for equation, y in zip(both, (EVEN, UNEVEN), strict=True):
        assert_allclose([entry.std_error for entry in equation.coefficients], Fitted(X, y)["std_error"])


def test_clusters_need_groups():
    with pytest.raises(FitFailed, match="group_by"):
        Fitted(X, EVEN, errors={"covariance": "cluster"})


def test_a_level_of_one_row_does_not_get_a_tiny_robust_error():
    ours = Fitted(np.column_stack([X, TIME == 0]), UNEVEN)
    assert ours.equation.covariance == "hc3"
    assert ours["std_error"][-1] == pytest.approx(ours.equation.residual_std, rel=0.01)


@pytest.mark.parametrize("weights", [np.ones(300), WEIGHTS[:300]], ids=["unweighted", "weighted"])
def test_influential_rows(weights):
    roots = np.sqrt(weights)
    influence = sm.OLS(UNEVEN[:300] * roots, sm.add_constant(X[:300]) * roots[:, None]).fit().get_influence()
    columns = influence.cooks_distance[0], influence.hat_matrix_diag, influence.resid_studentized_internal
    expected = np.column_stack([np.arange(300), *columns])[np.argsort(-columns[0])[:10]]
    rows = Fitted(X[:300], UNEVEN[:300], weights).equation.influential_rows
    assert_allclose([(r.row, r.cooks_distance, r.leverage, r.standardised_residual) for r in rows], expected)


def test_variance_inflation_is_that_of_the_raw_powers():
    design = sm.add_constant(np.column_stack([x**power for x in X.T for power in (1, 2)]))
    expected = [variance_inflation_factor(design, column) for column in range(1, 7)]
    ours = Fitted(X, EVEN, degree=2)
    assert_allclose(ours["vif"][1:], expected, rtol=1e-6)
    assert (ours["vif"][0], ours.fit.notes) == (None, [])


@pytest.mark.parametrize("quantile", [0.02, 0.25, 0.9])
@pytest.mark.parametrize("weights", [None, WEIGHTS[:900]], ids=["unweighted", "weighted"])
def test_a_quantile_fit_reaches_the_optimum(quantile, weights):
    rows, y = X[:900], UNEVEN[:900]
    ours = Fitted(rows, y, weights, loss="quantile", quantile=quantile).fit.predictor
    theirs = QuantileRegressor(quantile=quantile, alpha=0).fit(rows, y, weights)
    losses = [
        mean_pinball_loss(y, m.predict(rows), sample_weight=weights, alpha=quantile) for m in (ours, theirs)
    ]
    assert_allclose(*losses, rtol=1e-9)


@pytest.mark.parametrize("quantile", [0.2, 0.5, 0.75])
def test_a_quantile_fit_has_standard_errors(quantile):
    # statsmodels smooths the loss within 1e-6 of zero, which large units make harmless.
    rows, y = X[:201], 1e4 * EVEN[:201]
    theirs = sm.QuantReg(y, sm.add_constant(rows)).fit(quantile)
    ours = Fitted(rows, y, loss="quantile", quantile=quantile)
    assert_allclose(
        [ours["estimate"], ours["std_error"], ours["p"]], [theirs.params, theirs.bse, theirs.pvalues], 1e-6
    )
    assert ours.fit.predictor.exact_interval(rows, 0.9) is None


def test_the_strongest_pairs_are_found_and_no_others():
    rows = np.random.default_rng(2).normal(size=(400, 12))
    y = rows[:, 0] + 2 * rows[:, 3] * rows[:, 7] + 0.5 * rows[:, 0] * rows[:, 1] + EVEN[:400]
    assert Fitted(rows, y, pairs=5)["term"][13:] == ["x3:x7", "x0:x1"]
    assert Fitted(rows, y, pairs=1)["term"][13:] == ["x3:x7"]
    assert Fitted(rows, EVEN[:400], pairs=5)["term"][13:] == []
