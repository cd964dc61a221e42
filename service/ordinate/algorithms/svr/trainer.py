"""Fitting and tuning of an SVR."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial

import numpy as np

from ordinate.algorithms.base import Fit, FitFailed, FitProblem, Trainer
from ordinate.algorithms.svr.kernels import describe_kernel, kernel_sums, packed
from ordinate.algorithms.svr.objective import Objective, Solution
from ordinate.algorithms.svr.predictor import Expansion, SvrPredictor
from ordinate.algorithms.svr.scaling import ScaledProblem
from ordinate.algorithms.svr.solvers import MAX_EXACT_ROWS, solver_for, uses_landmarks
from ordinate.algorithms.svr.work_estimate import path_work, work_limit
from ordinate.arrays import Floats
from ordinate.schemas.common import Note
from ordinate.schemas.params import Params, SvrParams

_KERNEL_PARAMS = ("scale", "relevance", "kernel", "gamma", "degree", "coef0")
# Once a candidate has failed, those after it on its path are harder still. They get this share of the limit.
_SHARE_AFTER_FAILURE = 0.02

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
_FEW_CANDIDATES: list[_Path] = [(0.05, 0.2, (10,)), (0.25, 0.2, (3, 20)), (1, 0.2, (1, 4)), (3, 0.2, (2,))]


class SvrTrainer(Trainer):
    """As scikit-learn's `SVR`, with one fit per target. `tolerance` is its `tol`."""

    def __init__(self, tolerance: float = 1e-3) -> None:
        self._tolerance = tolerance

    @np.errstate(all="ignore")
    def fit(self, problem: FitProblem, params: Params) -> Fit:
        scaled = ScaledProblem(problem, *_scaling_of(params))
        expansion = _KernelFits(scaled, params, self._tolerance, problem.seed).expansion(params)
        notes = _tube_notes(problem.targets, expansion.epsilons) if params["scale"] else []
        if uses_landmarks(expansion.spec, len(problem.X)):
            notes.append(_landmark_note(len(expansion.vectors)))
        return Fit(SvrPredictor(expansion), notes)

    def grid(self, problem: FitProblem) -> list[Params]:
        return _candidates(problem, _whole_grid(problem), ScaledProblem(problem, scale=True).gamma("scale"))

    def relevance_grid(self, problem: FitProblem, *, few: bool) -> list[Params]:
        """Candidates with `relevance`: the whole grid, or a few that show whether an SVR suits the rows."""
        paths = _FEW_CANDIDATES if few else _whole_grid(problem)
        if few and len(problem.terms) <= _FEW_TERMS:
            paths = paths + _GRID_FOR_FEW_TERMS
        candidates = _candidates(problem, paths, 1 / max(len(problem.terms), 1))
        return [params | {"relevance": True} for params in candidates]

    @np.errstate(all="ignore")
    def predict_candidates(self, problem: FitProblem, candidates: Sequence[Params], X_test: Floats) -> Floats:
        predictions = np.full((len(candidates), len(X_test), problem.y.shape[1]), np.nan)
        scaled = cache(partial(ScaledProblem, problem))
        for path in _paths(candidates):
            first = candidates[path[0]]
            with suppress(FitFailed):
                fits = _KernelFits(scaled(*_scaling_of(first)), first, self._tolerance, problem.seed)
                if solved := fits.solve_path({i: candidates[i] for i in path}):
                    predictions[list(solved)] = fits.predict(list(solved.values()), X_test)
        predictions[~np.isfinite(predictions).all(axis=(1, 2))] = np.nan
        return predictions

    def work(self, row_count: int, term_count: int, candidates: Sequence[Params]) -> float:
        paths = [[candidates[i] for i in path] for path in _paths(candidates)]
        return sum(path_work(row_count, term_count, path) for path in paths)


class _KernelFits:
    """Fits that differ only in `C` and `epsilon`. They share kernel values, and each starts from the last."""

    def __init__(self, scaled: ScaledProblem, params: Params, tolerance: float, seed: int) -> None:
        self._scaled = scaled
        gamma = 1.0 if params["kernel"] == "linear" else self._scaled.gamma(params["gamma"])
        self._spec = describe_kernel(params["kernel"], gamma, params["coef0"], params["degree"])
        self._solver = solver_for(self._spec, scaled, seed)
        self._tolerances = [self._scaled.tolerance(tolerance, i) for i in range(scaled.y.shape[1])]

    def solve(self, params: Params, share: float = 1.0) -> list[Solution]:
        """Each target's solution, within a share of the work limit."""
        C, epsilon = float(params["C"]), float(params["epsilon"])
        max_work = share * work_limit(*self._scaled.X.shape)
        return [
            self._solver.solve(target, Objective(C, epsilon, tolerance, max_work))
            for target, tolerance in enumerate(self._tolerances)
        ]

    def solve_path(self, path: dict[int, Params]) -> dict[int, list[Solution]]:
        """The solutions of the candidates that converged."""
        solved, share = {}, 1.0
        for index, params in path.items():
            try:
                solved[index] = self.solve(params, share)
            except FitFailed:
                share = _SHARE_AFTER_FAILURE
        return solved

    def predict(self, solved: list[list[Solution]], X: Floats) -> Floats:
        """`(candidates, rows, targets)`, from one pass over the rows."""
        solutions = [solution for by_target in solved for solution in by_target]
        panels, coefficients = packed(self._spec, *self._solver.expansion(solutions))
        sums = kernel_sums(self._spec, self._scaled.inputs.apply(X), panels, coefficients)
        sums += [solution.intercept for solution in solutions]
        return self._scaled.outputs.undo(sums.reshape(len(X), len(solved), len(solved[0])).swapaxes(0, 1))

    def expansion(self, params: Params) -> Expansion:
        scaled, solutions = self._scaled, self.solve(params)
        vectors, coefficients = self._solver.expansion(solutions)
        _, intercepts, support_counts = zip(*solutions, strict=True)
        epsilons = params["epsilon"] * scaled.outputs.scale
        if not np.isfinite(epsilons).all():
            raise FitFailed("In the target's units the tube is too wide for a number. Lower `epsilon`.")
        return Expansion(
            spec=self._spec,
            inputs=np.array([scaled.inputs.mean, scaled.inputs.scale]),
            vectors=vectors,
            weights=coefficients,
            outputs=np.array([intercepts, scaled.outputs.mean, scaled.outputs.scale]),
            average_row=scaled.average_row,
            epsilons=epsilons,
            support_counts=np.array(support_counts, dtype=np.int64),
        )


def _whole_grid(problem: FitProblem) -> list[_Path]:
    row_count, term_count = problem.X.shape
    paths = list(_GRID)
    if row_count <= _FEW_ROWS:
        paths += _GRID_FOR_FEW_ROWS
    if term_count <= _FEW_TERMS:
        paths += _GRID_FOR_FEW_TERMS
    return paths


def _candidates(problem: FitProblem, paths: Sequence[_Path], usual_gamma: float) -> list[Params]:
    points = sorted((share * C, share, C, epsilon) for share, epsilon, values in paths for C in values)
    defaults, weight = SvrParams().model_dump(), problem.row_weights.mean()
    return [
        defaults | {"C": _rounded(C / weight), "epsilon": epsilon, "gamma": _rounded(share * usual_gamma)}
        for _, share, C, epsilon in points
    ]


def _scaling_of(params: Params) -> tuple[bool, bool, bool]:
    """The arguments of its `ScaledProblem`."""
    return params["scale"], params["kernel"] == "linear", params["relevance"]


def _paths(candidates: Sequence[Params]) -> list[list[int]]:
    """The candidates of each kernel, from the easiest to the hardest."""
    paths = defaultdict(list)
    for i in sorted(range(len(candidates)), key=lambda i: (candidates[i]["C"], -candidates[i]["epsilon"])):
        paths[tuple(candidates[i][name] for name in _KERNEL_PARAMS)].append(i)
    return list(paths.values())


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _landmark_note(count: int) -> Note:
    return Note(
        code="svr_landmarks",
        message=f"Past {MAX_EXACT_ROWS:,} rows a kernel SVR is approximate: it is fitted to all the rows, "
        f"but rests on {count:,} of them, sampled as landmarks (Nystroem's method).",
    )


def _tube_notes(targets: Sequence[str], epsilons: Floats) -> list[Note]:
    return [
        Note(
            code="svr_scaled",
            column=target,
            message=f"Numbers and targets were standardised, so `epsilon` is a tube of ±{epsilon:.4g} "
            f"in the units of {target!r}. With `scale` false they are fitted as they are.",
        )
        for target, epsilon in zip(targets, epsilons, strict=True)
    ]


TRAINER = SvrTrainer()
