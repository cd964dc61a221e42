"""The solvers against scikit-learn's, on seeded synthetic problems."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVR

from ordinate.algorithms.base import FitProblem
from ordinate.algorithms.standardise import Scaling
from ordinate.algorithms.svr import gram
from ordinate.algorithms.svr.interior_point import solve_interior
from ordinate.algorithms.svr.kernels import KERNELS, describe_kernel, kernel_sums, packed
from ordinate.algorithms.svr.objective import NotConverged, Objective
from ordinate.algorithms.svr.solvers import ExactSolver, LandmarkSolver
from ordinate.algorithms.svr.trainer import TRAINER, SvrTrainer
from ordinate.schemas.params import SvrParams


def friedman(rows, features=5, seed=0):
    X, y = make_friedman1(rows, features, noise=1.0, random_state=seed)
    return scale(X), scale(y)


def random_case(kernel, seed):
    rng = np.random.default_rng(seed)
    X, y = friedman(int(rng.choice([20, 150, 700])), int(rng.choice([5, 12, 70])), seed)
    X[-3:] = X[:3]
    # A small gamma and a negative coef0 keep the sigmoid problem convex.
    gamma, coef0 = (0.02, -1.0) if kernel == "sigmoid" else (10 ** rng.uniform(-1, 0.5), rng.uniform(0, 1))
    params = {
        "kernel": kernel,
        "gamma": gamma / X.shape[1],
        "coef0": coef0,
        "degree": int(rng.integers(2, 5)),
    }
    C = 10 ** rng.uniform(-1, -0.5 if kernel == "linear" else 0.7)
    return X, y, params | {"C": C, "epsilon": rng.choice([0, 0.1, 0.4])}


def fit(X, y, weights=None, **params):
    [params] = SvrParams(**params).candidates()
    return SvrTrainer(tolerance=1e-5).fit(FitProblem.of_numbers(X, y, weights), params).predictor


def spec_of(params):
    return describe_kernel(params["kernel"], params["gamma"], params["coef0"], params["degree"])


def dual_objective(X, y, weights, params):
    K = pairwise_kernels(X, metric=params["kernel"], filter_params=True, **params)
    return weights @ K @ weights / 2 - y @ weights + params["epsilon"] * np.abs(weights).sum()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_fit_is_scikit_learns(kernel, seed):
    X, y, params = random_case(kernel, seed)
    weights = np.random.default_rng(seed).uniform(0.2, 2, len(y)) if seed % 2 else np.ones(len(y))
    reference = SVR(**params, tol=1e-5).fit(X, y, weights)
    theirs = np.zeros(len(y))
    theirs[reference.support_] = reference.dual_coef_[0]

    objective = Objective(params["C"], params["epsilon"], 1e-5, 1e10)
    ours = ExactSolver(spec_of(params), X, y[np.newaxis], weights).solve(0, objective).coefficients
    assert (np.abs(ours) <= params["C"] * weights).all()
    assert ours.sum() == pytest.approx(0, abs=1e-9)
    assert dual_objective(X, y, ours, params) == pytest.approx(dual_objective(X, y, theirs, params), rel=1e-4)
    fitted = fit(X, y, weights, **params, scale=False)
    assert_allclose(fitted.predict(X)[:, 0], reference.predict(X), atol=5e-3)


@pytest.mark.parametrize("cached_rows", [0, 3000, 10_000])
def test_the_fit_is_the_same_whatever_part_of_the_kernel_matrix_is_cached(cached_rows, monkeypatch):
    monkeypatch.setattr(gram, "_MAX_CACHED_ROWS", cached_rows)
    X, y = friedman(2000, 10)
    fitted = fit(X, y, C=3)
    assert_allclose(fitted.predict(X[:300])[:, 0], SVR(C=3, tol=1e-5).fit(X, y).predict(X[:300]), atol=1e-3)


@pytest.mark.parametrize(("C", "epsilon"), [(0.1, 0.0), (1.0, 0.1), (10.0, 0.8)])
def test_the_interior_point_fit_is_scikit_learns(C, epsilon):
    X, y = friedman(200, 8)
    X = np.column_stack([X, X[:, 0] + X[:, 1]])
    weights = 1.0 + np.arange(len(y)) % 3
    reference = SVR(kernel="linear", C=C, epsilon=epsilon, tol=1e-6).fit(X, y, weights)
    slopes, intercept, support_count = solve_interior(X, y, weights, Objective(C, epsilon, 1e-3, 1e10))
    assert_allclose(X @ slopes + intercept, reference.predict(X), atol=1e-4)
    assert support_count == len(reference.support_)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_landmarks_that_span_the_rows_come_close_to_the_exact_fit(kernel):
    X, y = friedman(800)
    params = {"kernel": kernel, "gamma": 0.1, "coef0": 1.0, "degree": 3}
    weights = np.where(X[:, 0] > 0, 4, 0.25)
    solver = LandmarkSolver(spec_of(params), X, y[np.newaxis], weights, seed=0)
    solution = solver.solve(0, Objective(1.0, 0.1, 1e-3, 1e10))
    sums = kernel_sums(spec_of(params), X, *packed(spec_of(params), *solver.expansion([solution])))
    assert r2_score(SVR(**params).fit(X, y, weights).predict(X), sums[:, 0] + solution.intercept) > 0.999


def test_a_fit_that_passes_its_work_limit_fails_with_the_gap():
    X, y = friedman(600)
    solver = ExactSolver(describe_kernel("rbf", 0.2, 0, 3), X, y[np.newaxis], np.ones(len(y)))
    with pytest.raises(NotConverged, match="work limit the gap was"):
        solver.solve(0, Objective(1000.0, 0.0, 1e-3, max_work=1e6))


def test_candidates_that_share_work_predict_what_their_own_fits_would():
    X, y = friedman(700)
    problem = FitProblem.of_numbers(X[:600] * 7 + 3, np.column_stack([y, y**2 * 100])[:600])
    choices = SvrParams(kernel=["rbf", "linear"], C=[10, 1, 1e-15], epsilon=[0.05, 0.3], scale=True)
    candidates, X_test = choices.candidates(), X[600:] * 7 + 3
    shared = TRAINER.predict_candidates(problem, candidates, X_test)
    alone = np.array([TRAINER.fit(problem, params).predictor.predict(X_test) for params in candidates])
    assert np.abs((shared - alone) / problem.y.std(axis=0)).max() < 1e-2


def test_a_candidate_that_fails_is_nan_and_spares_the_others():
    X, y = friedman(50)
    candidates = SvrParams(kernel="poly", gamma=[1e200, 0.1]).candidates()
    failed, sound = TRAINER.predict_candidates(FitProblem.of_numbers(X, y), candidates, X)
    assert np.isnan(failed).all()
    assert_allclose(sound[:, 0], SVR(kernel="poly", gamma=0.1).fit(X, y).predict(X), atol=1e-2)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("term_count", [0, 2])
def test_with_nothing_to_go_by_the_fit_is_the_median(kernel, term_count):
    problem = FitProblem.of_numbers(np.ones((5, term_count)), np.array([1.0, 2, 3, 4, 100]))
    fit = TRAINER.fit(problem, SvrParams(kernel=kernel, epsilon=0).candidates()[0])
    assert_allclose(fit.predictor.predict(problem.X), 3, atol=0.05)


@pytest.mark.parametrize("unit", [1e-300, 1.0, 1e300])
def test_scaling_is_scikit_learns_in_any_unit(unit):
    X = np.random.default_rng(0).normal(size=(200, 3)) + np.array([0, 5, 1e6])
    scaling, reference = Scaling.learn(X * unit), StandardScaler().fit(X)
    assert_allclose(scaling.mean / unit, reference.mean_, rtol=1e-12)
    assert_allclose(scaling.apply(X * unit), reference.transform(X), atol=1e-8)


def test_a_constant_column_standardises_to_zeros():
    X = np.tile([0.1, 0.0, 1e300], (1000, 1))
    assert_array_equal(Scaling.learn(X).apply(X), 0)
