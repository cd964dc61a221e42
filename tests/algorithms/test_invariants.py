"""What holds for every algorithm."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

from ordinate.algorithms import predictor_class, trainer
from ordinate.algorithms.base import FitProblem, InvalidModel
from ordinate.schemas.params import PARAMS

# Every registered algorithm runs at its defaults, and also with these.
VARIANTS = [
    ("linear", {"degree": 3, "knots": 2}),
    ("linear", {"alpha": 0.01, "l1_ratio": 0.5}),
    ("linear", {"loss": "absolute"}),
    ("linear", {"loss": "max"}),
    ("tree", {"max_leaf_nodes": 20, "min_samples_leaf": 3, "min_samples_split": 10}),
    ("tree", {"criterion": "absolute_error", "min_samples_leaf": 8}),
    ("svr", {"kernel": "linear"}),
    ("boosted", {"start": "linear", "n_estimators": 40, "max_depth": 3, "max_bins": 16}),
    ("boosted", {"loss": "quantile", "quantile": 0.6, "n_estimators": 100, "max_depth": 3}),
]
SPECS = [(algorithm, {}) for algorithm in PARAMS] + VARIANTS
# An SVR stops within a tolerance of its optimum; the others reach theirs.
TOLERANCE = dict.fromkeys(PARAMS, 1e-9) | {"linear": 1e-7, "svr": 0.02}

rng = np.random.default_rng(0)
X, NEW = rng.random((150, 4)), rng.random((37, 4))
Y = np.column_stack([5 * X[:, 0] + np.sin(3 * X[:, 1]), 4 * X[:, 0] - X[:, 2]])
Y += 0.1 * rng.standard_normal(Y.shape)


class Case:
    def __init__(self, algorithm, params, targets):
        self.algorithm, self.trainer, self.tolerance = algorithm, trainer(algorithm), TOLERANCE[algorithm]
        [self.params] = PARAMS[algorithm](**params).candidates()
        self.problem = FitProblem.of_numbers(X, Y[:, :targets])
        self.model = self.fit()

    def fit(self, **changes):
        return self.trainer.fit(replace(self.problem, **changes), self.params).predictor

    def load(self, arrays):
        return predictor_class(self.algorithm).from_arrays(arrays, X.shape[1], len(self.problem.targets))


@pytest.fixture(scope="module", params=[(*spec, targets) for spec in SPECS for targets in (1, 2)], ids=str)
def case(request):
    return Case(*request.param)


def test_it_learns(case):
    assert r2_score(case.problem.y, case.model.predict(X)) > 0.8


def test_a_row_alone_is_predicted_as_in_a_batch(case):
    alone = np.vstack([case.model.predict(row[None]) for row in NEW])
    assert_allclose(alone, case.model.predict(NEW), atol=1e-10)
    assert case.model.predict(NEW[:0]).shape == (0, len(case.problem.targets))


def test_a_whole_weight_fits_as_that_many_copies(case):
    counts = np.random.default_rng(3).integers(1, 4, len(X))
    copied = case.fit(X=X.repeat(counts, axis=0), y=case.problem.y.repeat(counts, axis=0))
    assert_allclose(
        case.fit(weights=counts.astype(float)).predict(NEW), copied.predict(NEW), atol=case.tolerance
    )


def test_the_order_of_rows_does_not_matter(case):
    order = np.random.default_rng(1).permutation(len(X))
    shuffled = case.fit(X=X[order], y=case.problem.y[order])
    assert_allclose(shuffled.predict(NEW), case.model.predict(NEW), atol=case.tolerance)


@pytest.mark.parametrize(("factor", "shift"), [(2.0**-400, 0), (2.0**400, 0), (1000, 2e4)])
def test_units_do_not_matter(case, factor, shift):
    converted = case.fit(X=X * factor + shift, y=case.problem.y * factor - shift)
    predictions = (converted.predict(NEW * factor + shift) + shift) / factor
    assert_allclose(predictions, case.model.predict(NEW), atol=case.tolerance)


def test_a_constant_target_is_predicted(case):
    assert_allclose(case.fit(y=np.full_like(case.problem.y, 0.1)).predict(NEW), 0.1)


def test_a_stored_model_predicts_what_the_fitted_one_did(case):
    stored = {name: array.copy() for name, array in case.model.arrays().items()}
    assert_array_equal(case.load(stored).predict(NEW), case.model.predict(NEW))


def test_an_array_of_the_wrong_shape_is_refused(case):
    arrays = case.model.arrays()
    for name, array in arrays.items():
        with pytest.raises(InvalidModel):
            case.load({**arrays, name: array[None, ..., None]})


def test_contributions_add_up_to_the_prediction(case):
    terms = [replace(term, source=term.source // 2) for term in case.problem.terms]
    base, parts = case.model.contributions(NEW, terms, 2)
    assert_allclose(base + parts.sum(axis=2), case.model.predict(NEW), atol=1e-8)
    assert (np.abs(parts[..., 0]).mean(axis=0) > np.abs(parts[..., 1]).mean(axis=0)).all()


@pytest.mark.parametrize("algorithm", PARAMS)
def test_a_search_predicts_what_each_fit_would(algorithm):
    fitter, problem = trainer(algorithm), FitProblem.of_numbers(X, Y)
    given = [PARAMS[name](**params).candidates()[0] for name, params in SPECS if name == algorithm]
    candidates = fitter.grid(problem) + given
    for params, predicted in zip(
        candidates, fitter.predict_candidates(problem, candidates, NEW), strict=True
    ):
        fitted = fitter.fit(problem, params).predictor
        assert_allclose(predicted, fitted.predict(NEW), atol=TOLERANCE[algorithm])
    assert 0 < fitter.work(100, 4, candidates[:1]) < fitter.work(100, 4, candidates)


@pytest.mark.parametrize("algorithm", PARAMS)
@pytest.mark.parametrize("shape", [(2, 0), (2, 1), (3, 40)])
def test_the_smallest_folds_can_be_searched(algorithm, shape):
    rows = np.random.default_rng(2).random(shape)
    fitter, problem = trainer(algorithm), FitProblem.of_numbers(rows, np.arange(len(rows)))
    assert np.isfinite(fitter.predict_candidates(problem, fitter.grid(problem), rows)).all()


def test_serving_does_not_import_scikit_learn():
    for algorithm in PARAMS:
        predictor_class(algorithm)
    imports = "".join(f"import ordinate.algorithms.{algorithm}.predictor;" for algorithm in PARAMS)
    script = imports + "import sys; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "sklearn" not in modules.stdout.split()
