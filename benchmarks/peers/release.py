"""What release 0.1.0 predicts for the splits in these folders. It runs in that release's environment."""

import json
import sys
from pathlib import Path

from ordinate.model.features import source_matrix
from ordinate.schemas.tables import ReadOptions
from ordinate.schemas.training import TrainSpec
from ordinate.settings import Limits
from ordinate.tables.read import read_batch, read_table
from ordinate.training.train import train

for folder in map(Path, sys.argv[1:]):
    table = read_table((folder / "train.csv").read_bytes(), ReadOptions(), Limits())
    model = train(
        table, TrainSpec(target=table.columns[-1].name), Limits(), threads=2, progress=lambda _: None
    )
    columns = [feature.column for feature in model.features]
    unseen = read_batch((folder / "test.csv").read_bytes(), columns, ReadOptions(), Limits()).table
    predictions = model.predict(source_matrix(unseen, model.features))[:, 0]
    (folder / "release.json").write_text(json.dumps({"predictions": predictions.tolist()}))
