"""Write an MLServer model repository into the current folder."""

import json
from pathlib import Path

import fitting
import joblib

for algorithm in ("linear", "tree", "svr"):
    folder = Path(algorithm)
    folder.mkdir()
    joblib.dump(fitting.fit(algorithm), folder / "model.joblib")
    settings = {"name": algorithm, "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / "model-settings.json").write_text(json.dumps(settings))
