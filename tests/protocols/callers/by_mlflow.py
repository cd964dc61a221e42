import json
import sys

import numpy as np
import pandas as pd
from mlflow.pyfunc.scoring_server.client import ScoringServerClient

url, plane, shaded = sys.argv[1:]


def client(model):
    scoring = ScoringServerClient("127.0.0.1", 0)
    scoring.url_prefix = f"{url}/models/{model}"
    scoring.ping()
    return scoring


def invoke(model, data):
    return client(model).invoke(data).get_predictions("ndarray").tolist()


def refusal(model, data, params):
    try:
        client(model).invoke(data, params)
    except Exception as error:
        return str(error)


matrix = np.array([[1, 2], [3, 5]])
frame = pd.DataFrame({"shade": ["grün", "blue"], "b": [2, 5], "a": [1.0, 3.0]})
arrays = {"a": matrix[:, 0], "b": matrix[:, 1]}
blank = frame.assign(a=[1, np.nan])
results = {
    "plane": [invoke(plane, data) for data in (matrix, matrix.tolist(), pd.DataFrame(matrix), arrays)],
    "shaded": [invoke(shaded, data) for data in (frame, frame.to_dict("records"))],
    "blank": client(shaded).invoke(blank),
    "strict": refusal(shaded, blank, {"strict": True}),
}
print(json.dumps(results))
