"""Fitting and tuning of an SVR."""

from collections.abc import Sequence
from typing import Any, cast

from ordinate.algorithms.base import Fit, Problem, Trainer
from ordinate.algorithms.svr.candidates import estimate_work, predict_candidates
from ordinate.algorithms.svr.regressor import SvrRegressor
from ordinate.algorithms.svr.scaled import Scaled
from ordinate.arrays import Floats
from ordinate.schemas.params import Params, SvrParams

# (`gamma` as a multiple of `scale`, `epsilon`, the values of `C`). Good fits lie along a ridge where C
# times gamma is 1 to 30; beyond it they are slow and overfit. The smallest gamma is a nearly linear fit.
_Path = tuple[float, float, tuple[float, ...]]
_GRID: list[_Path] = [
    (0.01, 0.1, (10, 100, 1000)),
    (0.05, 0.1, (10, 100)),
    (0.25, 0.1, (1, 3, 10, 30)),
    (1, 0.1, (1, 3, 10)),
    (3, 0.1, (1, 3)),
    # A wide tube suits a noisy target.
    (0.25, 0.3, (3, 30)),
    (1, 0.3, (1,)),
]
# On few rows the slow corner is affordable, and so is the narrow tube that suits an exact target.
_FEW_ROWS = 2000
_GRID_FOR_FEW_ROWS: list[_Path] = [
    (0.25, 0.1, (100,)),
    (1, 0.1, (30,)),
    (3, 0.1, (10,)),
    (0.25, 0.02, (100,)),
    (1, 0.02, (100,)),
]
# A curve or a surface can have much finer detail than the spread of its features.
_FEW_TERMS = 3
_GRID_FOR_FEW_TERMS: list[_Path] = [(10, 0.1, (1, 10)), (30, 0.1, (1, 10)), (100, 0.1, (3,))]


class SvrTrainer(Trainer):
    def fit(self, problem: Problem, params: Params) -> Fit:
        return SvrRegressor(**cast(dict[str, Any], params)).solve(problem)

    def grid(self, problem: Problem) -> list[Params]:
        row_count, term_count = problem.X.shape
        paths = _GRID + _GRID_FOR_FEW_ROWS * (row_count <= _FEW_ROWS)
        paths += _GRID_FOR_FEW_TERMS * (term_count <= _FEW_TERMS)
        points = sorted((share * C, share, C, epsilon) for share, epsilon, values in paths for C in values)
        usual, defaults = Scaled(problem, scale=True).gamma("scale"), SvrParams().model_dump()
        return [
            defaults | {"C": float(C), "epsilon": epsilon, "gamma": float(f"{share * usual:.3g}")}
            for _, share, C, epsilon in points
        ]

    def predict_candidates(self, problem: Problem, candidates: Sequence[Params], X_test: Floats) -> Floats:
        return predict_candidates(problem, candidates, X_test)

    def work(self, row_count: int, term_count: int, candidates: Sequence[Params]) -> float:
        return estimate_work(row_count, term_count, candidates)


TRAINER = SvrTrainer()
