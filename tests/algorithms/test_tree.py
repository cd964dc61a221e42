"""Trees against scikit-learn's, and where float32 fails it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeRegressor

from ordinate.algorithms import trainer
from ordinate.algorithms.base import FitProblem, InvalidModel
from ordinate.algorithms.tree.predictor import TreePredictor
from ordinate.algorithms.tree.sorting import ranks_of, sort_columns
from ordinate.schemas.params import TreeParams

CRITERIA = ["squared_error", "absolute_error"]
SEEDS = st.integers(0, 2**32 - 1)
LIMITS = {
    "max_depth": st.integers(1, 12),
    "max_leaf_nodes": st.integers(2, 60),
    "min_samples_split": st.integers(2, 50) | st.floats(0.01, 0.5),
    "min_impurity_decrease": st.floats(1e-4, 0.3),
    "ccp_alpha": st.floats(1e-4, 0.3),
}
seeded = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def sample(seed=0, rows=400, columns=5):
    """Distinct values that float32 holds exactly."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.permutation(rows) / 256 - 0.5 for _ in range(columns)])
    return X, 10 * np.sin(3 * X[:, 0]) + 5 * X[:, -1] + rng.standard_normal(rows)


def fit(X, y, weights=None, **params):
    [params] = TreeParams(**params).candidates()
    return trainer("tree").fit(FitProblem.of_numbers(X, np.asarray(y), weights), params).predictor


def assert_as_scikit_learn(X, y, weights=None, **params):
    ours = fit(X, y, weights, **params)
    peer = DecisionTreeRegressor(**params, random_state=0).fit(X, y, weights)
    assert np.count_nonzero(~ours.is_split) == peer.get_n_leaves()
    assert_allclose(ours.predict(X), peer.predict(X).reshape(len(X), -1), atol=1e-10)
    return ours, peer.tree_


@seeded
@given(
    SEEDS,
    st.integers(2, 500),
    st.integers(1, 6),
    st.fixed_dictionaries(
        {}, optional=LIMITS | {"min_samples_leaf": st.integers(1, 9) | st.floats(0.01, 0.6)}
    ),
)
def test_leaves_and_training_predictions_are_scikit_learns(seed, rows, columns, params):
    assert_as_scikit_learn(*sample(seed, rows, columns), **params)


@seeded
@given(SEEDS, st.fixed_dictionaries({"min_samples_leaf": st.integers(20, 60)}, optional=LIMITS))
def test_splits_are_scikit_learns_where_leaves_are_too_large_for_ties(seed, params):
    ours, peer = assert_as_scikit_learn(*sample(seed, 1000), **params)
    our_splits = np.column_stack([ours.term, ours.threshold, ours.row_count])[ours.is_split]
    peer_splits = np.column_stack([peer.feature, peer.threshold, peer.n_node_samples])[peer.feature >= 0]
    assert sorted(our_splits.tolist()) == sorted(peer_splits.tolist())


@pytest.mark.parametrize("params", [{}, {"min_samples_leaf": 4}, {"ccp_alpha": 0.02}])
def test_columns_with_few_values_are_split_as_scikit_learn_does(params):
    X, y = sample()
    assert_as_scikit_learn(np.column_stack([(3 * X).round(), X > 0.8, np.ones(len(y))]), y, **params)


@pytest.mark.parametrize(
    "params",
    [{"max_depth": 2}, {"max_leaf_nodes": 4}, {"ccp_alpha": 0.3}, {"min_impurity_decrease": 0.3}, {}],
)
def test_absolute_error_trees_are_scikit_learns(params):
    assert_as_scikit_learn(*sample(), criterion="absolute_error", **params)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("params", [{"max_depth": 3}, {"ccp_alpha": 0.02}, {"min_impurity_decrease": 0.02}])
def test_several_targets_are_split_on_their_standardised_values(criterion, params):
    X, y = sample()
    Y = np.column_stack([y, 1e6 * X[:, 1] + 1e4 * y, np.cos(y) + X[:, 2]])
    peer = DecisionTreeRegressor(criterion=criterion, **params, random_state=0).fit(X, scale(Y))
    expected = peer.predict(X) * Y.std(axis=0) + Y.mean(axis=0)
    assert_allclose(fit(X, Y, criterion=criterion, **params).predict(X), expected)


@seeded
@given(
    SEEDS, st.integers(1, 2), st.fixed_dictionaries({"min_samples_leaf": st.integers(1, 9)}, optional=LIMITS)
)
def test_levels_and_other_two_valued_columns_are_split_as_scikit_learn_does(seed, targets, params):
    X, y = sample(seed, 200)
    levels = np.eye(7)[np.arange(len(y)) % 7]
    X = np.column_stack([levels[:, :3], X[:, 0], np.where(X[:, 1:] > 0, 5, -2), levels[:, 3:]])
    Y = np.column_stack([y + X @ np.arange(X.shape[1]) / 9, np.sin(y)])
    assert_as_scikit_learn(X, scale(Y[:, :targets]).squeeze(), **params)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("params", [{}, {"max_depth": 3}, {"ccp_alpha": 0.2}, {"min_impurity_decrease": 0.2}])
def test_weighted_trees_are_scikit_learns(criterion, params):
    X, y = sample()
    weights = np.random.default_rng(1).uniform(0.05, 3, len(y))
    assert_as_scikit_learn(np.column_stack([X, X[:, 0] > 0.2]), y, weights, criterion=criterion, **params)


def test_a_split_that_gains_nothing_is_made_for_those_below_it():
    X, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    assert_array_equal(fit(X, y).predict(X)[:, 0], y)


i = np.arange(100.0)
ODD_SCALES = {
    "neighbouring floats": (1 + i * 2.0**-52, i),
    "the largest x": ((i - 50) * 3e306, i),
    "the smallest x": (i * 5e-324, i),
    "the largest y": (i, (i - 50) * 3e306),
    "a tiny y": (i, i * 1e-300),
    "a far y": (i, 1e15 + i),
    "an outlying y": (i, np.append(i[:-1] / 7, 1e12)),
}


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("kind", ODD_SCALES)
def test_a_full_tree_is_exact_at_any_scale(criterion, kind):
    x, y = ODD_SCALES[kind]
    tree = fit(x[:, None], y, criterion=criterion)
    assert_array_equal(tree.predict(x[:, None])[:, 0], y)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_several_targets_near_the_largest_float_do_not_overflow(criterion):
    X, y = sample()
    Y, params = np.column_stack([y, -y * X[:, 1]]), {"criterion": criterion, "max_depth": 3}
    expected = fit(X, Y, **params).predict(X) * 2.0**1019
    assert_allclose(fit(X, Y * 2.0**1019, **params).predict(X), expected)


def test_ranks_are_exact_where_values_differ_only_in_their_last_bits():
    rng = np.random.default_rng(0)
    close = 1 + rng.integers(0, 3000, 3000) * 2.0**-52
    X = np.column_stack([close, -close, close * rng.integers(1, 900, 3000), rng.choice([0.0, -0.0, 1], 3000)])
    assert_array_equal(ranks_of(sort_columns(X)), rankdata(X, "dense", axis=0) - 1)


def test_a_tree_deeper_than_the_recursion_limit_is_stored_and_explained():
    x = np.arange(1500.0)[:, None]
    problem = FitProblem.of_numbers(x, x % 2)
    tree = TreePredictor.from_arrays(fit(x, x % 2).arrays(), 1, 1)
    assert_array_equal(tree.predict(x), problem.y)
    assert tree.summary(problem.terms, problem.targets, []).depth == 1499
    assert len(tree.paths(x[-1:], problem.terms)[0]) == 1499


def test_candidates_cut_from_one_tree_predict_as_if_grown_alone():
    (X, y), (new, _) = sample(), sample(1, 50)
    problem, fitter = FitProblem.of_numbers(X, y), trainer("tree")
    candidates = TreeParams(
        max_depth=[2, 5, None], max_leaf_nodes=[None, 12], min_samples_split=[2, 0.1], ccp_alpha=[0, 0.05, 2]
    ).candidates()
    expected = [fitter.fit(problem, params).predictor.predict(new) for params in candidates]
    assert_array_equal(fitter.predict_candidates(problem, candidates, new), expected)


@pytest.mark.parametrize(
    ("name", "index", "value"),
    [
        ("left", 0, 99),
        ("left", 0, 0),
        ("left", 1, 0),
        ("left", slice(0, 2), [3, 3]),
        ("left", slice(0, 4), [5, 3, 2, 1]),
        ("term", -1, 5),
        ("threshold", -1, 0.0),
        ("threshold", 0, np.nan),
        ("value", 0, np.inf),
        ("row_count", -1, 0),
    ],
)
def test_a_damaged_tree_is_refused(name, index, value):
    arrays = fit(*sample(), max_depth=2).arrays()
    arrays[name][index] = value
    with pytest.raises(InvalidModel):
        TreePredictor.from_arrays(arrays, 5, 1)
