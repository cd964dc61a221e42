"""The FastAPI app that a careful engineer would write: async, validated by pydantic, answered by orjson."""

from pathlib import Path
from typing import Any

import fitting
import numpy as np
import onnxruntime
import orjson
from catboost import CatBoostRegressor
from fastapi import FastAPI, HTTPException, Response
from pydantic import create_model
from skl2onnx import to_onnx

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
    session = onnxruntime.InferenceSession(as_onnx(model), options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda rows: session.run(None, {name: fitting.encode(rows, np.float32)})[0].ravel()


def as_onnx(model: Any) -> bytes:
    if isinstance(model, CatBoostRegressor):
        model.save_model("model.onnx", format="onnx")
        return Path("model.onnx").read_bytes()
    return to_onnx(model, np.zeros((1, fitting.WIDTH), np.float32)).SerializeToString()


def with_sklearn(model: Any) -> Any:
    return lambda rows: model.predict(fitting.encode(rows))


MODELS = {algorithm: fitting.fit(algorithm) for algorithm in ("linear", "tree", "svr")}
APPS = {
    f"/{engine}/{algorithm}": build_app(wrap(model))
    for engine, wrap in {"onnx": with_onnx, "sklearn": with_sklearn}.items()
    for algorithm, model in MODELS.items()
}
if not fitting.LEVELS:
    booster = CatBoostRegressor(iterations=1000, thread_count=1, verbose=False, allow_writing_files=False)
    booster.fit(np.column_stack(list(fitting.TABLE.values())), fitting.TARGET)
    trees, svr = with_onnx(booster), with_onnx(MODELS["svr"])
    APPS["/onnx/boosted"] = build_app(trees)
    APPS["/catboost/boosted"] = build_app(lambda rows: booster.predict(rows, thread_count=1))
    APPS["/onnx/blend"] = build_app(lambda rows: (trees(rows) + svr(rows)) / 2)


async def app(scope: Any, receive: Any, send: Any) -> None:
    """Each model has an app of its own, so that none pays for matching the routes of the others."""
    prefix, _, route = scope["path"].rpartition("/")
    scope["path"] = f"/{route}"
    await APPS[prefix](scope, receive, send)
