"""Fits an SVR to a problem, and says what was decided."""

from collections.abc import Sequence

import numpy as np

from ordinate.estimators.base import Fit, Floats, Problem, Trainer
from ordinate.estimators.svr import search
from ordinate.estimators.svr.estimator import SupportVectorRegressor
from ordinate.estimators.svr.predictor import Expansion, SvrPredictor
from ordinate.estimators.svr.solvers import MAX_EXACT_ROWS
from ordinate.estimators.svr.units import Scaled
from ordinate.schemas.common import Note
from ordinate.schemas.params import Params


class SvrTrainer(Trainer):
    def fit(self, problem: Problem, params: Params) -> Fit:
        scaled = Scaled(problem, bool(params["scale"]))
        with np.errstate(all="ignore"):
            estimator = scaled.estimator(params).fit_checked(scaled.X, scaled.y)
            expansion = _expansion(estimator, scaled)
        notes = _tube_notes(problem.targets, expansion.epsilons) if params["scale"] else []
        if len(problem.X) > MAX_EXACT_ROWS:
            notes.append(_landmark_note(estimator))
        return Fit(SvrPredictor(expansion), notes)

    def grid(self, problem: Problem) -> list[Params]:
        return search.default_grid(problem)

    def predict_candidates(self, problem: Problem, candidates: Sequence[Params], X_test: Floats) -> Floats:
        return search.predict_candidates(problem, candidates, X_test)

    def work(self, row_count: int, term_count: int, candidates: Sequence[Params]) -> float:
        return search.work(row_count, term_count, candidates)


def _expansion(estimator: SupportVectorRegressor, scaled: Scaled) -> Expansion:
    return Expansion(
        spec=estimator.spec_,
        inputs=np.array([scaled.inputs.mean, scaled.inputs.scale]),
        vectors=estimator.support_vectors_,
        weights=estimator.dual_coef_,
        outputs=np.array([estimator.intercept_, scaled.outputs.mean, scaled.outputs.scale]),
        average_row=scaled.average_row,
        epsilons=estimator.epsilon * scaled.outputs.scale,
        support_counts=np.count_nonzero(estimator.dual_coef_, axis=1),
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


def _landmark_note(estimator: SupportVectorRegressor) -> Note:
    method = (
        "its slopes were found directly, with the tube's edge slightly rounded"
        if estimator.kernel == "linear"
        else f"all rows were fitted, on {len(estimator.support_vectors_):,} sampled landmarks (Nystroem)"
    )
    return Note(
        code="svr_landmarks", message=f"Past {MAX_EXACT_ROWS:,} rows an SVR is approximate: {method}."
    )


TRAINER = SvrTrainer()
