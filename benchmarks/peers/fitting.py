"""scikit-learn's models with Ordinate's default parameters, on the table in ./table.json."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

TABLE = json.loads(Path("table.json").read_text())  # Lists by column: numbers, categories, then y.
TARGET = np.array(TABLE.pop("y"))
COLUMNS = list(TABLE)
LEVELS = [sorted(set(cells)) for cells in TABLE.values() if isinstance(cells[0], str)]
CODES = [{level: code for code, level in enumerate(levels)} for levels in LEVELS]
NUMBER_COUNT = len(COLUMNS) - len(LEVELS)
WIDTH = NUMBER_COUNT + sum(map(len, LEVELS))


def encode(rows: list[Any], dtype: Any = np.float64) -> Any:
    """One-hot by hand, since a ColumnTransformer would cost the peer more than its whole request."""
    if not CODES:
        return np.array(rows, dtype)
    X, start, every_row = np.zeros((len(rows), WIDTH), dtype), NUMBER_COUNT, np.arange(len(rows))
    X[:, :start] = [row[:start] for row in rows]
    for column, codes in enumerate(CODES, NUMBER_COUNT):
        X[every_row, [start + codes[row[column]] for row in rows]] = 1
        start += len(codes)
    return X


def fit(algorithm: str) -> Any:
    X = encode(list(zip(*TABLE.values(), strict=True)))
    if algorithm == "svr":
        return fit_scaled_svr(X)
    return {"linear": LinearRegression, "tree": DecisionTreeRegressor}[algorithm]().fit(X, TARGET)


def fit_scaled_svr(X: Any) -> Any:
    """Scaling C, epsilon and tol equals standardising the target, and leaves nothing to undo per request."""
    scaler, spread = StandardScaler().fit(X), TARGET.std()
    scaler.mean_[NUMBER_COUNT:], scaler.scale_[NUMBER_COUNT:] = 0, 1
    svr = SVR(C=spread, epsilon=0.1 * spread, tol=1e-3 * spread).fit(scaler.transform(X), TARGET)
    return make_pipeline(scaler, svr)
