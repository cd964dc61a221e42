"""The app in the test's own process, as those who embed it would test it."""

import pytest
from starlette.testclient import TestClient

from ordinate.cli.server import create_app
from ordinate.settings import Settings
from tests.support.calls import refused, succeeded

TENSOR = {"name": "x", "shape": [1], "datatype": "FP64", "data": [3]}


@pytest.mark.parametrize("through_fastapi", [False, True])
def test_every_way_to_predict_works_with_and_without_the_fast_path(tmp_path, exported, through_fastapi):
    gateway = create_app(Settings(database_url=f"sqlite:///{tmp_path}/new.db", api_key="secret"))
    app = gateway.app if through_fastapi else gateway
    with TestClient(app, headers={"Authorization": "Bearer secret"}) as client:
        succeeded(client.post("/models/line/import", content=exported), 201)
        for path, body in {
            "/models/line/predict": {"rows": [{"x": 3}]},
            "/predict?model=line@1": {"rows": [{"x": 3}]},
            "/v1/models/line/versions/1:predict": {"instances": [[3]]},
            "/models/line/invocations": {"inputs": [[3]]},
        }.items():
            assert succeeded(client.post(path, json=body))["predictions"] == pytest.approx([7])
        inferred = succeeded(client.post("/v2/models/line/infer", json={"inputs": [TENSOR]}))
        assert inferred["outputs"][0]["data"] == pytest.approx([7])
        refused(client.post("/models/absent/predict", json={"rows": []}), 404)
        refused(client.post("/models/line/predict", headers={"Authorization": "Bearer other"}), 401)
