"""Linear fits against statsmodels, scikit-learn and the primal linear programmes."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn.linear_model import ElasticNet, LassoLars, QuantileRegressor, Ridge
from sklearn.preprocessing import scale

from ordinate.algorithms import trainer
from ordinate.algorithms.base import ErrorStructure, FitFailed, FitProblem, InvalidModel, Term
from ordinate.algorithms.linear.predictor import LinearPredictor
from ordinate.schemas.params import LinearParams


def sample(rows=80, columns=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(3, 2, (rows, columns))
    return X, 7 + X @ rng.standard_normal(columns) + rng.standard_normal(rows)


def fit(X, y, weights=None, terms=None, interactions=(), **params):
    problem = FitProblem.of_numbers(X, y, weights)
    problem = replace(problem, terms=terms or problem.terms, interactions=interactions)
    problem = replace(problem, errors=ErrorStructure("classical"))
    return trainer("linear").fit(problem, LinearParams(**params).candidates()[0])


def fitted_values(X, y, **params):
    return fit(X, y, **params).predictor.predict(X)[:, 0]


def equations(X, y, terms=None, **params):
    problem = FitProblem.of_numbers(X, y)
    return (
        fit(X, y, terms=terms, **params)
        .predictor.summary(terms or problem.terms, problem.targets, [])
        .targets
    )


def figures(equation, field="estimate"):
    return [getattr(coefficient, field) for coefficient in equation.coefficients]


def assert_as_statsmodels(equation, reference):
    lower, upper = reference.conf_int().T
    expected = {"estimate": reference.params, "std_error": reference.bse, "t": reference.tvalues}
    for field, values in (expected | {"p": reference.pvalues, "lower": lower, "upper": upper}).items():
        assert_allclose(figures(equation, field), values, rtol=1e-6, atol=1e-200, err_msg=field)
    assert_allclose(
        [equation.r2, equation.adjusted_r2, equation.f, equation.f_p],
        [reference.rsquared, reference.rsquared_adj, reference.fvalue, reference.f_pvalue],
        rtol=1e-6,
    )
    assert_allclose(equation.residual_std, reference.scale**0.5)
    assert_allclose(equation.max_residual, np.abs(reference.resid).max())


@pytest.mark.parametrize("shape", [(6, 4), (80, 4), (9000, 9), (2500, 70)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_least_squares_has_the_statistics_of_statsmodels(shape, fit_intercept):
    X, y = sample(*shape)
    Y = np.column_stack([y, np.sin(y)])
    design = sm.add_constant(X) if fit_intercept else X
    for equation, target in zip(equations(X, Y, fit_intercept=fit_intercept), Y.T, strict=True):
        assert_as_statsmodels(equation, sm.OLS(target, design).fit())


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_powers_bends_and_intervals_are_those_of_the_raw_columns(fit_intercept):
    X, y = sample(200, 1)
    x, params = X[:, 0], {"degree": 3, "knots": 2, "fit_intercept": fit_intercept}
    knots = np.quantile(x, [1 / 3, 2 / 3])
    design = np.column_stack([x, x**2, x**3, *(np.maximum(x - knot, 0) for knot in knots)])
    reference = sm.OLS(y, sm.add_constant(design) if fit_intercept else design).fit()
    [equation] = equations(X, y, **params)
    assert_as_statsmodels(equation, reference)
    bends = [f"max(x0 - {knot:.15g}, 0)" for knot in knots]
    assert figures(equation, "term") == ["intercept"] * fit_intercept + ["x0", "x0^2", "x0^3", *bends]

    for of_mean in (False, True):
        limits = np.hstack(fit(X, y, **params).predictor.exact_interval(X, 0.8, of_mean=of_mean))
        assert_allclose(limits, reference.get_prediction().conf_int(obs=not of_mean, alpha=0.2))


@pytest.mark.parametrize(
    "params", [{}, {"knots": 3, "degree": 2}, {"alpha": 0.1, "l1_ratio": 0.5}, {"loss": "absolute"}], ids=str
)
def test_a_whole_weight_fits_as_that_many_copies(params):
    X, y = sample(2500)
    copies = np.random.default_rng(1).integers(1, 5, len(y))
    repeated = fit(X.repeat(copies, axis=0), y.repeat(copies), **params).predictor
    assert_allclose(fitted_values(X, y, weights=copies * 1.0, **params), repeated.predict(X)[:, 0], atol=1e-7)


def test_the_shares_of_a_product_are_its_shapley_values():
    X, y = sample(30, 3)
    y += X.prod(axis=1) + X[:, 0] * X[:, 2]
    predictor = fit(X, y, interactions=[(0, 1, 2), (2, 0)]).predictor

    def worth(known):
        return predictor.predict(np.where(np.isin(range(3), known), X[0], X)).mean()

    expected = np.zeros(3)
    for order in permutations(range(3)):
        expected[list(order)] += np.diff([worth(order[:count]) for count in range(4)]) / 6
    base, parts = predictor.contributions(X[:1], FitProblem.of_numbers(X, y).terms, 3)
    assert_allclose([*base, *parts[0, 0]], [y.mean(), *expected])


def test_many_rows_of_nearly_collinear_columns_keep_their_digits():
    X, _ = sample(9000, 3)
    X[:, 2] = X[:, 0] + 1e-6 * X[:, 2]
    assert_allclose(figures(equations(X, 5 + X @ [1, 2, 3])[0]), [5, 1, 2, 3], rtol=1e-8)


def test_a_column_gets_no_more_terms_than_its_values_can_tell_apart():
    i = np.arange(60.0)
    [equation] = equations(np.column_stack([i % 2, i % 3]), np.sin(i), degree=4, knots=3)
    assert figures(equation, "term") == ["intercept", "x0", "x1", "x1^2"]


@pytest.mark.parametrize(("fit_intercept", "kept"), [(True, ["c=b"]), (False, ["c=a", "c=b"])])
def test_the_first_level_is_the_reference_and_columns_keep_the_users_order(fit_intercept, kept):
    X, y = sample(columns=1)
    is_b = np.arange(len(y)) % 3 == 0
    terms = [
        Term("c=a", "level", 1, "c", "a"),
        Term("c=b", "level", 1, "c", "b"),
        Term("x", "number", 0, "x"),
    ]
    [equation] = equations(np.column_stack([~is_b, is_b, X]), y, terms, fit_intercept=fit_intercept)
    assert figures(equation, "term") == ["intercept"] * fit_intercept + ["x", *kept]
    assert_allclose(equation.residual_std**2, sm.OLS(y, np.column_stack([~is_b, is_b, X])).fit().scale)


def test_collinear_and_constant_columns_are_named_and_have_no_statistics():
    X, y = sample(columns=3)
    padded = np.column_stack([X, X[:, 0] + 2 * X[:, 1], np.full(len(y), 0.1), np.zeros(len(y))])
    model, reference = fit(padded, y), sm.OLS(y, sm.add_constant(X)).fit()
    assert_allclose(model.predictor.predict(padded)[:, 0], reference.fittedvalues)
    assert np.isfinite(model.predictor.exact_interval(padded + 100, 0.9)).all()
    messages = {note.code: note.message for note in model.notes}
    assert "collinear: 'x0', 'x1', 'x3'." in messages["collinear"]
    assert ": 'x4', 'x5'." in messages["constant_terms"]
    errors = figures(equations(padded, y)[0], "std_error")
    assert errors[1:] == [None, None, pytest.approx(reference.bse[3]), None, None, None]


def test_more_columns_than_rows_give_the_shortest_standardised_solution():
    X, y = sample(20, 90)
    model, [equation] = fit(X, y), equations(X, y)
    assert_allclose(figures(equation)[1:], np.linalg.lstsq(scale(X), y - y.mean(), 1e-10)[0] / X.std(axis=0))
    assert equation.residual_std is None
    assert model.predictor.exact_interval(X, 0.9) is None
    assert "more terms than rows" in model.notes[0].message
    assert "'x9' and 80 more" in model.notes[0].message


@pytest.mark.parametrize("shape", [(80, 4), (30, 70)])
@pytest.mark.parametrize("l1_ratio", [0, 0.3, 1])
def test_penalties_are_scikit_learns_on_standardised_data(shape, l1_ratio):
    X, y = sample(*shape)
    peer = (
        ElasticNet(0.05, l1_ratio=l1_ratio, tol=1e-13, max_iter=10**5) if l1_ratio else Ridge(0.05 * len(y))
    )
    [equation] = equations(X, y, alpha=0.05, l1_ratio=l1_ratio)
    expected = peer.fit(scale(X), scale(y)).coef_ * y.std() / X.std(axis=0)
    assert_allclose(figures(equation), [y.mean() - expected @ X.mean(axis=0), *expected], atol=1e-6)
    assert set(figures(equation, "std_error")) == {equation.f} == {None}


def test_a_light_lasso_converges_on_nearly_collinear_columns():
    X, y = sample(40, 100)
    X = X.cumsum(axis=1).cumsum(axis=1)
    expected = LassoLars(1e-4, max_iter=5000).fit(scale(X), scale(y)).predict(scale(X)) * y.std() + y.mean()
    assert_allclose(fitted_values(X, y, alpha=1e-4, l1_ratio=1), expected, atol=1e-2)


def awkward(kind):
    X, y = sample(1200, 3, seed=3)
    rng = np.random.default_rng(4)
    return {
        "heavy tails": (X, y + rng.standard_cauchy(len(y))),
        "mostly zero": (X, y * (rng.random(len(y)) < 0.1)),
        "ties": (X.round(), (y / 4).round()),
        "a rare marker": (np.column_stack([np.arange(len(y)) < 2, np.exp(X[:, 0]), X]), y),
        "collinear": (np.column_stack([X, X.sum(axis=1)]), y),
        "exact": (X, X.sum(axis=1)),
    }[kind]


AWKWARD = ["heavy tails", "mostly zero", "ties", "a rare marker", "collinear", "exact"]


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_absolute_loss_reaches_the_optimum(kind, fit_intercept):
    X, y = awkward(kind)
    ours = fitted_values(X, y, loss="absolute", fit_intercept=fit_intercept)
    peer = QuantileRegressor(alpha=0, fit_intercept=fit_intercept).fit(X, y)
    assert_allclose(np.abs(y - ours).sum(), np.abs(y - peer.predict(X)).sum(), atol=1e-7)


@pytest.mark.parametrize("kind", AWKWARD)
def test_max_loss_reaches_the_optimum(kind):
    X, y = awkward(kind)
    design, ones = sm.add_constant(X), np.ones((len(y), 1))
    sides = np.block([[design, -ones], [-design, -ones]])
    primal = linprog(np.eye(sides.shape[1])[-1], sides, np.append(y, -y), bounds=(None, None))
    assert_allclose(equations(X, y, loss="max")[0].max_residual, primal.fun, atol=1e-9)


def test_the_size_of_an_outlier_does_not_move_an_absolute_fit():
    X, y = sample(2000)
    mild, wild = (np.append(outlier, y[1:]) for outlier in (1e3, 1e12))
    [expected], [found] = equations(X, mild, loss="absolute"), equations(X, wild, loss="absolute")
    assert_allclose(figures(found), figures(expected), rtol=1e-9)


def test_what_cannot_be_fitted_fails_with_the_cause():
    X, y = sample()
    with pytest.raises(FitFailed, match="A penalty needs loss=squared"):
        fit(X, y, loss="max", alpha=1)
    with pytest.raises(FitFailed, match="too large"):
        fit(X * 1e-200, y * 1e200)
    with pytest.raises(FitFailed, match="6,060 terms"):
        fit(*sample(300, 60), knots=100)


@pytest.mark.parametrize(
    ("name", "index", "value"),
    [
        ("term", 0, 4),
        ("power", 0, 0),
        ("power", -1, 2**31),
        ("factor", 0, 0),
        ("products", 0, 5),
        ("counts", 1, 0),
        ("diagnostics", 0, 0),
        ("weights", 0, np.nan),
    ],
)
def test_a_damaged_model_is_refused(name, index, value):
    arrays = fit(*sample(), degree=2, interactions=[(0, 1)]).predictor.arrays()
    arrays[name] = arrays[name].copy()
    arrays[name][index] = value
    with pytest.raises(InvalidModel):
        LinearPredictor.from_arrays(arrays, 4, 1)
