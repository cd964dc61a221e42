import io
import json
import sys

from generated import Client
from generated.api.datasets import upload_dataset
from generated.api.predict import predict
from generated.api.reports import get_plot, get_summary
from generated.api.train import train
from generated.models import (
    GetPlotFormat,
    GetPlotKind,
    LinearParams,
    PredictBody,
    TrainBody,
    UploadDatasetFilesBody,
)
from generated.types import File

url, name = sys.argv[1:]
client = Client(url, raise_on_unexpected_status=True)
rows = [[x, 1 + x * x] for x in range(30)]
csv = "\n".join(["x,y", *(f"{x},{y}" for x, y in rows)]).encode()
body = TrainBody(target="y", algorithm="linear", params=LinearParams(degree=2), columns=["x", "y"], rows=rows)
query = {"target": ["y"], "algorithm": ["linear"], "params_degree": ["2"]}
dataset = upload_dataset.sync(client=client, body=UploadDatasetFilesBody(File(io.BytesIO(csv), "a.csv")))
versions = [
    train.sync(name, client=client, body=body, wait=40, folds=3),
    train.sync(name, client=client, body=File(io.BytesIO(csv)), **query),
    train.sync(name, client=client, body=TrainBody(dataset=dataset.id), **query),
]
asked = PredictBody(columns=["x"], rows=[[2.5]])
results = {
    "versions": [version.to_dict() for version in versions],
    "prediction": predict.sync(name, client=client, body=asked, explain=True, strict=True).to_dict(),
    "summary": get_summary.sync(name, client=client).algorithm,
    "plot": get_plot.sync(name, GetPlotKind.FIT, GetPlotFormat.SVG, client=client).payload.read().decode(),
    "absent": predict.sync("absent", client=client, body=asked).code,
}
print(json.dumps(results))
