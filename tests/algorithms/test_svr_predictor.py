"""Predictions and explanations, against scikit-learn's predictions from the same support vectors."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.svm import SVR

from ordinate.algorithms.base import InvalidModel, Term
from ordinate.algorithms.svr.kernels import KERNELS, describe_kernel
from ordinate.algorithms.svr.predictor import Expansion, SvrPredictor

X, Y = make_friedman1(403, 6, noise=1.0, random_state=0)


def twins(kernel, rows=X):
    """A scikit-learn model, and the same model as a predictor."""
    reference = SVR(kernel=kernel, gamma=0.4, coef0=0.3, degree=3).fit(rows, Y)
    expansion = Expansion(
        spec=describe_kernel(kernel, 0.4, 0.3, 3),
        inputs=np.array([np.zeros(6), np.ones(6)]),
        vectors=reference.support_vectors_,
        weights=reference.dual_coef_,
        outputs=np.array([reference.intercept_, [0.0], [1.0]]),
        average_row=rows.mean(axis=0),
        epsilons=np.array([0.1]),
        support_counts=np.array([len(reference.support_)]),
    )
    return reference, SvrPredictor(expansion)


def terms_of(sources):
    return [Term(f"t{i}", "number", source, f"s{source}") for i, source in enumerate(sources)]


@pytest.mark.parametrize("kernel", KERNELS)
def test_predictions_are_scikit_learns_alone_in_a_batch_and_once_stored(kernel):
    reference, predictor = twins(kernel)
    rows = X * 3 - 1
    batch = predictor.predict(rows)
    assert_allclose(batch[:, 0], reference.predict(rows), rtol=1e-9)
    assert_array_equal([predictor.predict(row[np.newaxis])[0] for row in rows], batch)
    assert_array_equal(SvrPredictor.from_arrays(predictor.arrays(), 6, 1).predict(rows), batch)


def test_far_from_every_vector_the_rbf_prediction_is_the_intercept():
    reference, predictor = twins("rbf")
    far = np.array([[1e3] * 6, [1e200, -1e200] * 3, [1.7e308] * 6])
    assert_allclose(predictor.predict(far), reference.intercept_[0], rtol=1e-12)


@pytest.mark.parametrize("kernel", KERNELS)
def test_contributions_of_a_few_sources_are_their_shapley_values(kernel):
    reference, predictor = twins(kernel)
    sources, orders = np.array([2, 2, 0, 3, 3, 1]), list(permutations(range(4)))
    expected = np.zeros(4)
    for order in orders:
        path = [np.where(np.isin(sources, order[:step]), X[0], X.mean(axis=0)) for step in range(5)]
        expected[list(order)] += np.diff(reference.predict(path)) / len(orders)
    base, parts = predictor.contributions(X[:1], terms_of(sources), 4)
    assert_allclose(base, reference.predict([X.mean(axis=0)]))
    assert_allclose(parts[0, 0], expected, atol=1e-9)


@pytest.mark.parametrize(("kernel", "unit"), [*((kernel, 1) for kernel in KERNELS), ("rbf", 1e8)])
def test_sampled_contributions_add_up_whatever_the_order_of_the_columns(kernel, unit):
    rows, order = X * unit, [3, 5, 0, 1, 4, 2]
    _, predictor = twins(kernel, rows)
    base, parts = predictor.contributions(rows, terms_of(range(6)), 6)
    assert_allclose(base + parts.sum(axis=2), predictor.predict(rows), atol=1e-9)
    assert_array_equal(predictor.contributions(rows, terms_of(order), 6)[1][:, :, order], parts)


@pytest.mark.parametrize(
    "damage",
    [
        {"spec": np.array([7.0, 1, 0, 3])},
        {"spec": np.array([0.0, -1, 0, 3])},
        {"spec": np.array([2.0, 1, 0, 1e15])},
        {"inputs": np.zeros((2, 6))},
        {"weights": np.ones((1, 3))},
        {"vectors": np.ones((16, 5))},
    ],
)
def test_damaged_arrays_are_refused(damage):
    with pytest.raises(InvalidModel):
        SvrPredictor.from_arrays({**twins("rbf")[1].arrays(), **damage}, 6, 1)
