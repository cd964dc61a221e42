"""Fit scikit-learn-intelex's SVR to the arrays in a file; print its seconds and predictions as JSON."""

import json
import sys
import time

import numpy as np
from sklearnex.svm import SVR

data, params = np.load(sys.argv[1]), json.loads(sys.argv[2])
X, y = data["X"], data["y"]
SVR(**params).fit(X[:500], y[:500])
start = time.perf_counter()
model = SVR(**params).fit(X, y)
seconds = time.perf_counter() - start
if not hasattr(model, "_onedal_estimator"):
    raise SystemExit("scikit-learn-intelex left the fit to scikit-learn.")
print(json.dumps({"seconds": seconds, "predictions": model.predict(data["probe"]).tolist()}))
