"""The peer in accuracy: scikit-learn's three estimators, each tuned by GridSearchCV on scaled data.

It is slow, so each result is kept under .cache/ until its grid, a row cap or scikit-learn changes.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import sklearn
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from benchmarks.harness import ROOT, reference_file

ESTIMATORS = ("linear", "tree", "svr")
# libsvm's time grows faster than the square of the rows.
SVR_SEARCH_ROWS = 2000
SVR_FIT_ROWS = 20_000


@dataclass(frozen=True)
class File:
    """A public table, with what pandas must be told to read it. `targets` are positions."""

    name: str
    targets: tuple[int, ...] = (-1,)
    splits: int = 10
    dropped: tuple[str, ...] = ()
    options: tuple[tuple[str, object], ...] = ()


NUMBERED = (("index_col", 0),)
FILES = [
    File("stackloss.csv", options=NUMBERED),
    File("gasoline.csv", targets=(-402,), options=NUMBERED),
    File("Advertising.csv", options=NUMBERED),
    File("engel.csv"),
    File("Hitters.csv", targets=(-2,)),
    File("Auto.csv", targets=(0,), dropped=("name",), options=(("na_values", "?"),)),
    File("ENB2012_data.xlsx", targets=(-2, -1)),
    File("Concrete_Data.csv"),
    File("winequality-red.csv", options=(("sep", ";"),)),
    File("abalone.csv", options=(("header", None),)),
    File("SeoulBikeData.csv", targets=(1,), options=(("encoding", "cp1252"),)),
    File("housing.csv", targets=(-2,), splits=5),
    File("diamonds.csv", targets=(6,), splits=3),
]


@dataclass(frozen=True)
class Result:
    """R² in the search, and on the held-out rows. `sampled` searches saw only some of the rows."""

    searched: float
    held_out: float
    sampled: bool


def split_rows(row_count: int, seed: int) -> list[np.ndarray]:
    """Four fifths of the rows to train on, shuffled, and a fifth to hold out."""
    return train_test_split(np.arange(row_count), test_size=0.2, random_state=seed)


def peer_result(file: File, seed: int, estimator: str) -> Result:
    method = (_estimator_and_grid(estimator, 1), SVR_SEARCH_ROWS, SVR_FIT_ROWS, sklearn.__version__)
    version = hashlib.sha256(repr(method).encode()).hexdigest()[:12]
    kept = ROOT / "benchmarks" / ".cache" / f"accuracy-{version}" / f"{file.name}-{seed}-{estimator}.json"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(vars(_tune(file, seed, estimator))))
    return Result(**json.loads(kept.read_text()))


@cache
def _load(file: File) -> tuple[pd.DataFrame, np.ndarray]:
    path = reference_file(file.name)
    frame = pd.read_excel(path) if path.suffix == ".xlsx" else pd.read_csv(path, **dict(file.options))
    frame = frame.dropna(axis=1, how="all").rename(columns=str)
    targets = list(frame.columns[list(file.targets)])
    frame = frame.dropna(subset=targets)
    if "Date" in frame:
        days = pd.to_datetime(frame.pop("Date"), dayfirst=True)
        frame = frame.assign(day=(days - days.min()).dt.days, month=days.dt.month, weekday=days.dt.weekday)
    return frame.drop(columns=[*targets, *file.dropped]), frame[targets].to_numpy(float)


def _tune(file: File, seed: int, name: str) -> Result:
    frame, y = _load(file)
    train, test = split_rows(len(y), seed)
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    X = encoder.fit(frame.iloc[train]).transform(frame)
    y = StandardScaler().fit(y[train]).transform(y)
    estimator, grid = _estimator_and_grid(name, X.shape[1])
    searched, fitted = (train[:SVR_SEARCH_ROWS], train[:SVR_FIT_ROWS]) if name == "svr" else (train, train)
    search = GridSearchCV(estimator, grid, cv=KFold(5, shuffle=True, random_state=0), refit=False)
    search.fit(X[searched], y[searched])
    estimator.set_params(**search.best_params_).fit(X[fitted], y[fitted])
    held_out = r2_score(y[test], estimator.predict(X[test]))
    return Result(float(search.best_score_), float(held_out), len(searched) < len(train))


def _estimator_and_grid(name: str, width: int) -> tuple[sklearn.base.BaseEstimator, dict[str, list]]:
    if name == "linear":
        return LinearRegression(), {}
    if name == "tree":
        grid = {"max_depth": [3, 6, 10, None], "min_samples_leaf": [1, 5, 20]}
        return DecisionTreeRegressor(random_state=0), grid
    gammas = [share / width for share in (0.1, 1, 3)]
    return MultiOutputRegressor(SVR()), {"estimator__C": [1, 10, 100], "estimator__gamma": gammas}
