"""Lasso and elastic net by scikit-learn, on a factorisation's triangle: columns and targets of length 1."""

import numpy as np
from sklearn.linear_model import enet_path, lars_path_gram

from ordinate.algorithms.base import FitFailed
from ordinate.arrays import Floats

# Duality gaps, as shares of the target's sum of squares. The second is scikit-learn's default.
_WANTED_GAP = 1e-10
_ACCEPTED_GAP = 1e-4
_MAX_SWEEPS = 20_000
_MAX_LARS_COLUMNS = 1_000


def elastic_net(A: Floats, B: Floats, alpha: float, l1_ratio: float) -> Floats:
    """Per target, the minimum of `|b - A w|² / 2 + alpha * (l1_ratio |w| + (1 - l1_ratio) |w|² / 2)`."""
    return np.array([_descend(A, b, alpha, l1_ratio) for b in B.T])


def _descend(A: Floats, b: Floats, alpha: float, l1_ratio: float) -> Floats:
    start = _lars(A, b, alpha * l1_ratio, alpha * (1 - l1_ratio))
    # scikit-learn divides the squared error, and the gap that it reports, by the number of rows.
    _, path, gaps = enet_path(
        A,
        b,
        l1_ratio=l1_ratio,
        alphas=[alpha / len(A)],
        coef_init=start,
        tol=_WANTED_GAP,
        max_iter=_MAX_SWEEPS,
    )
    if not gaps[0] * len(A) <= _ACCEPTED_GAP:
        raise FitFailed(
            f"The fit did not converge with alpha={alpha:g}, as the columns are nearly collinear. "
            "Raise alpha, or lower l1_ratio."
        )
    return np.asarray(path[:, 0])


def _lars(A: Floats, b: Floats, l1: float, l2: float) -> Floats | None:
    """A start for coordinate descent, which alone crawls on correlated columns such as spectra."""
    width = A.shape[1]
    if width > _MAX_LARS_COLUMNS or l1 < _WANTED_GAP:
        return None
    gram, products = A.T @ A + l2 * np.eye(width), A.T @ b
    # Its tolerance on the penalty is absolute, so the target is scaled to make the penalty 1.
    _, _, scaled = lars_path_gram(
        products / l1, gram, n_samples=1, alpha_min=1, method="lasso", max_iter=10 * width, return_path=False
    )
    start: Floats = l1 * scaled
    improves = start @ (gram @ start / 2 - products) + l1 * np.abs(start).sum() < 0
    return start if improves else None
