"""The FastAPI app that a careful engineer would write: async, validated by pydantic, answered by orjson."""

from typing import Any

import fitting
import numpy as np
import onnxruntime
import orjson
from fastapi import FastAPI, HTTPException, Response
from pydantic import create_model
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingRegressor

CELLS = (float,) * fitting.NUMBER_COUNT + (str,) * len(fitting.LEVELS)
Record: Any = create_model("Record", **dict(zip(fitting.COLUMNS, CELLS, strict=True)))
Records: Any = create_model("Records", rows=list[Record])
Matrix: Any = create_model("Matrix", columns=list[str], rows=list[tuple[CELLS]])


def build_app(predict: Any) -> FastAPI:
    app = FastAPI(openapi_url=None)

    def reply(rows: list[Any]) -> Response:
        body = orjson.dumps({"predictions": predict(rows)}, option=orjson.OPT_SERIALIZE_NUMPY)
        return Response(body, media_type="application/json")

    @app.post("/records")
    async def records(body: Records) -> Response:
        return reply([list(vars(row).values()) for row in body.rows])

    @app.post("/matrix")
    async def matrix(body: Matrix) -> Response:
        if body.columns != fitting.COLUMNS:
            raise HTTPException(422, "Wrong columns.")
        return reply(body.rows)

    return app


def with_onnx(model: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    graph = to_onnx(model, np.zeros((1, fitting.WIDTH), np.float32)).SerializeToString()
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda rows: session.run(None, {"X": fitting.encode(rows, np.float32)})[0].ravel()


def with_sklearn(model: Any) -> Any:
    return lambda rows: model.predict(fitting.encode(rows))


MODELS = {algorithm: fitting.fit(algorithm) for algorithm in ("linear", "tree", "svr")}
APPS = {
    f"/{engine}/{algorithm}": build_app(wrap(model))
    for engine, wrap in {"onnx": with_onnx, "sklearn": with_sklearn}.items()
    for algorithm, model in MODELS.items()
}
if not fitting.LEVELS:
    booster = GradientBoostingRegressor(n_estimators=500, max_depth=6, max_features=3, subsample=0.3)
    booster.fit(np.column_stack(list(fitting.TABLE.values())), fitting.TARGET)
    APPS["/onnx/boosted"] = build_app(with_onnx(booster))


async def app(scope: Any, receive: Any, send: Any) -> None:
    """Each model has an app of its own, so that none pays for matching the routes of the others."""
    prefix, _, route = scope["path"].rpartition("/")
    scope["path"] = f"/{route}"
    await APPS[prefix](scope, receive, send)
