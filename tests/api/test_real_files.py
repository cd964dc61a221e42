"""Public files go from one call to a live model, and predict what scikit-learn's pipeline does."""

import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from tests.support.calls import predict, train

pytestmark = pytest.mark.slow

HOUSING, DIAMONDS = ("housing.csv", "median_house_value"), ("diamonds.csv", "price")


@pytest.mark.parametrize(("file", "target"), [HOUSING, DIAMONDS])
def test_least_squares(each_api, name, reference_data, file, target):
    path = reference_data / "real" / file
    assert train(each_api, name, path.read_bytes(), target=target, algorithm="linear")["aliases"] == ["live"]
    X = pd.get_dummies(pd.read_csv(path), drop_first=True, dtype=float)
    y = X.pop(target)
    X = X.fillna(X.median()).join(X.isna().loc[:, X.isna().any()].add_suffix(" missing").astype(float))
    X = (X - X.mean()) / X.std()
    expected = LinearRegression().fit(X, y).predict(X)
    assert predict(each_api, name, path.read_bytes())["predictions"] == pytest.approx(
        expected, abs=1e-9 * y.std()
    )


@pytest.mark.parametrize(
    ("file", "target", "fields", "least_r2"),
    [
        (*HOUSING, {"algorithm": "tree"}, 0.7),
        (*DIAMONDS, {"algorithm": "tree"}, 0.97),
        (*HOUSING, {"algorithm": "svr", "params": {}, "folds": 2}, 0.7),
    ],
)
def test_trees_and_svr(each_api, name, reference_data, file, target, fields, least_r2):
    content = (reference_data / "real" / file).read_bytes()
    version = train(each_api, name, content, target=target, **fields)
    assert version["metrics"]["validation"][target]["r2"] > least_r2
    assert len(predict(each_api, name, content)["predictions"]) == version["row_count"]
