import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordinate import Client, errors
from ordinate.client.replies import OrdinateWarning
from ordinate.schemas.summaries import LinearSummary
from tests.support.calls import SUNGLASSES, line

SLOW = {"algorithm": "svr", "params": {"C": [1e3, 1e4, 1e5], "gamma": 10}, "target": "y"}


@pytest.fixture(scope="module")
def client(server_url):
    with Client(server_url) as client:
        yield client


def noise():
    return dict(zip("abcy", np.random.default_rng(0).normal(size=(4, 5000)), strict=True))


def test_from_a_file_to_a_prediction(client, api, name):
    version = client.train(name, SUNGLASSES, target="sales", algorithm="linear")
    assert (version.status, version.aliases) == ("ready", ["live"])
    direct = api.post(f"/models/{name}/predict?interval=0.9", content=SUNGLASSES.read_bytes()).json()
    assert client.predict(name, SUNGLASSES, interval=0.9).model_dump(exclude_none=True) == direct
    assert client.metrics(name).validation == version.metrics.validation
    assert isinstance(client.summary(name), LinearSummary)
    assert len(client.predict(name, client.schema(name).example["rows"]).predictions) == 1
    assert client.plot(name, "fit", "png").startswith(b"\x89PNG")


def test_fields_of_every_shape_reach_the_server(client, name):
    table = {"a&b=c": np.arange(30.0) % 7, "code": [1, 2, 3] * 10, "é y": np.arange(30.0)}
    fields = {"types": {"code": "category"}, "tags": {"a.b": "c d"}, "exclude": [], "missing": []}
    params = {"max_depth": None, "min_samples_leaf": np.arange(2, 4)}
    version = client.train(
        name, table, target=["é y"], features=("a&b=c", "code"), algorithm="tree", params=params, **fields
    )
    assert [(f.name, f.type) for f in version.features] == [("a&b=c", "number"), ("code", "category")]
    assert (version.tags, version.params["max_depth"]) == ({"a.b": "c d"}, None)
    assert version.params["min_samples_leaf"] in (2, 3)


def test_versions_aliases_and_transfer(client, name):
    client.train(name, **line(2))
    client.train(name, **line(3))
    assert client.rollback(name, "worse").aliases == {"live": 1}
    assert client.promote(name, 2, "staging").aliases == {"live": 1, "staging": 2}
    assert [move.action for move in client.history(name)][:2] == ["set", "rollback"]
    assert client.import_model(name, client.export(f"{name}@staging"), promote="never").version == 3
    assert_allclose(client.predict(f"{name}@3", {"x": 10}).predictions, [31])
    client.delete_alias(name, "staging")
    client.delete_version(name, 2)
    assert [version.version for version in client.versions(name)] == [3, 1]
    assert client.model(name) in client.models()
    client.delete_model(name, force=True)
    assert name not in [model.name for model in client.models()]


def test_datasets_and_evaluations(client, name):
    dataset = client.upload(line(7.25)["table"])
    assert client.dataset(dataset.id) in client.datasets()
    client.train(name, dataset=dataset.id, target="y", algorithm="linear")
    evaluation = client.evaluate(name, line(7.25)["table"])
    assert evaluation.scores["y"].r2 == pytest.approx(1)
    assert client.evaluations(name) == [evaluation]
    assert client.drift(name, hours=1).hours == 1
    client.delete_dataset(client.upload(line(7.5)["table"]).id)


def test_lists_go_past_the_first_page(client, name, monkeypatch):
    monkeypatch.setattr("ordinate.client.routes._PAGE_SIZE", 2)
    client.train(name, **line())
    for alias in "abcd":
        client.promote(name, 1, alias)
    assert [move.alias for move in client.history(name)] == [*"dcba", "live"]


def test_warnings_reach_the_caller_on_every_path(client, name):
    client.train(name, **line())
    for table in ([{"x": None}], {"x": [np.nan]}, b"x,z\n,1\n"):
        with pytest.warns(OrdinateWarning, match="missing_value in 'x'") as caught:
            assert client.predict(name, table).warnings[0].rows == [0]
        assert caught[0].filename == __file__
        for form in ("csv", "arrow"):
            with pytest.warns(OrdinateWarning, match="missing_value"):
                assert client.predict_file(name, table, form).warnings == {"missing_value": 1}


def test_errors_have_the_servers_kind_code_and_message(client, api, name):
    client.train(name, **line())
    with pytest.raises(errors.InvalidInput) as caught:
        client.predict(name, [{"x": 1}, {"x": "one"}])
    problem = api.post(f"/models/{name}/predict", json=[{"x": 1}, {"x": "one"}]).json()
    assert (caught.value.code, str(caught.value)) == (problem["code"], problem["detail"])
    assert (caught.value.errors[0].row, caught.value.errors[0].column) == (1, "x")
    with pytest.raises(errors.NotFound):
        client.metrics(f"{name}@9")
    with pytest.raises(errors.Conflict):
        client.rollback(name)
    with pytest.raises(errors.InvalidInput, match="algoritm"):
        client.train(name, SUNGLASSES, target="sales", algoritm="svr")


@pytest.mark.parametrize("alias", ["..", "", "a/b", "a?b"])
def test_a_name_cannot_reach_another_route(client, alias):
    with pytest.raises(errors.InvalidInput, match="not a name"):
        client.delete_alias("absent", alias)


def test_a_long_training_is_polled_until_it_is_cancelled(client, name):
    seen = []

    def watch(version):
        seen.append(version.status)
        if len(seen) == 2:
            client.cancel(name, version.version)

    with pytest.raises(errors.Conflict, match="cancelled"):
        client.train(name, noise(), on_progress=watch, **SLOW)
    assert seen[1] in ("queued", "running")
    assert seen[-1] == "cancelled"


def test_a_training_can_be_left_and_waited_for(client, name):
    assert client.wait(name, client.train(name, **line(), wait=0).version).status == "ready"
    doomed = client.train(name, noise(), wait=0, time_limit=0.2, **SLOW)
    assert doomed.status in ("queued", "running")
    with pytest.raises(errors.InvalidInput, match="failed"):
        client.wait(name, doomed.version)


def modules_after(code):
    script = f"{code}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_client_imports_nothing_heavy(client, server_url, name):
    client.train(name, **line())
    loaded = modules_after(
        f"from ordinate import Client; Client({server_url!r}).predict({name!r}, dict(x=1))"
    )
    assert not loaded & {"numpy", "polars", "pandas", "numba", "sklearn", "fastapi", "sqlalchemy"}
    assert not modules_after("import ordinate.cli.main") & {"httpx", "ordinate.schemas", "numpy"}


def test_a_night_of_true_values_and_retraining(client, name):
    first = client.train(name, SUNGLASSES, target="sales", algorithm="linear")
    assert client.dataset(first.dataset).name == SUNGLASSES.name
    assert len(client.dataset_rows(first.dataset).splitlines()) == 201
    row = {"id": "a", "age": 41, "population": 30000, "sunshine": 2400, "region": "south"}
    predicted = client.predict(name, row, record_by="id").predictions[0]
    assert client.actuals(name, {"id": "a", "sales": predicted + 3}, id="id").matched == 1
    assert client.accuracy(name, every="day").scores["sales"].mae == pytest.approx(3)
    recorded = client.actuals_dataset(name)
    assert client.evaluate(name, dataset=recorded.id).row_count == 1
    assert client.train(name, dataset=recorded.id, append=True).row_count == 201
    assert client.update_version(name, 2, description="nightly").description == "nightly"
    assert client.update_model(name, keep_versions=5).keep_versions == 5
