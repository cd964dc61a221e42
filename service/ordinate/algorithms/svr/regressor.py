"""Support vector regression with scikit-learn's parameters."""

from collections.abc import Sequence

import numpy as np

from ordinate.algorithms.base import Fit, FitFailed, Problem
from ordinate.algorithms.regressor import Regressor
from ordinate.algorithms.svr.goal import Goal
from ordinate.algorithms.svr.kernels import describe_kernel, value_cost
from ordinate.algorithms.svr.predictor import Expansion, SvrPredictor
from ordinate.algorithms.svr.scaled import Scaled
from ordinate.algorithms.svr.solvers import MAX_EXACT_ROWS, solver_for, uses_landmarks
from ordinate.arrays import Floats
from ordinate.schemas.common import Note

# A fit may take a few seconds, plus the work of computing its kernel matrix this many times.
_LEAST_WORK_LIMIT = 3e9
_MATRICES_IN_WORK_LIMIT = 300


class SvrRegressor(Regressor):
    """As `SVR`, with one fit per target; `scale` standardises first. It converges or raises `FitFailed`."""

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        C: float = 1.0,
        epsilon: float = 0.1,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        scale: bool = True,
        tol: float = 1e-3,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.scale = scale
        self.tol = tol

    @np.errstate(all="ignore")
    def solve(self, problem: Problem) -> Fit:
        expansion = self._expansion(problem)
        notes = _tube_notes(problem.targets, expansion.epsilons) if self.scale else []
        if uses_landmarks(expansion.spec, len(problem.X)):
            notes.append(_landmark_note(len(expansion.vectors)))
        return Fit(SvrPredictor(expansion), notes)

    def prepare(self, problem: Problem) -> tuple[Scaled, Floats]:
        """The rows and the kernel, as the solvers take them. Neither depends on `C` or `epsilon`."""
        scaled = Scaled(problem, scale=self.scale, centre=self.kernel == "linear")
        gamma = 1.0 if self.kernel == "linear" else scaled.gamma(self.gamma)
        return scaled, describe_kernel(self.kernel, gamma, self.coef0, self.degree)

    def goal(self, scaled: Scaled, target: int, share: float = 1.0) -> Goal:
        """What to solve for one target, within a share of the work limit."""
        row_count, term_count = scaled.X.shape
        max_work = _LEAST_WORK_LIMIT + _MATRICES_IN_WORK_LIMIT * row_count**2 * value_cost(term_count)
        return Goal(float(self.C), float(self.epsilon), scaled.tolerance(self.tol, target), share * max_work)

    def _expansion(self, problem: Problem) -> Expansion:
        scaled, spec = self.prepare(problem)
        solver = solver_for(spec, scaled.X, scaled.y, problem.seed)
        solutions = [solver.solve(target, self.goal(scaled, target)) for target in range(scaled.y.shape[1])]
        vectors, weights = solver.expansion(solutions)
        _, intercepts, support_counts = zip(*solutions, strict=True)
        epsilons = self.epsilon * scaled.outputs.scale
        if not np.isfinite(epsilons).all():
            raise FitFailed("In the target's units the tube is too wide for a number. Lower `epsilon`.")
        return Expansion(
            spec=spec,
            inputs=np.array([scaled.inputs.mean, scaled.inputs.scale]),
            vectors=vectors,
            weights=weights,
            outputs=np.array([intercepts, scaled.outputs.mean, scaled.outputs.scale]),
            average_row=scaled.average_row,
            epsilons=epsilons,
            support_counts=np.array(support_counts, dtype=np.int64),
        )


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
