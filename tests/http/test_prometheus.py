import pytest

from tests.support.calls import predict, prometheus, succeeded
from tests.support.server import Server


def versions_on_the_page(api, name):
    """None stands for the model's series that have no version."""
    labels = [dict(series[1:]) for series in prometheus(api)]
    return {each.get("version") for each in labels if each.get("model") == name}


@pytest.fixture(params=["one process", "two processes"])
def server(request, tmp_path):
    if request.param == "one process":
        yield request.getfixturevalue("bounded")
    else:
        with Server(f"sqlite:///{tmp_path}/registry.db", "--no-worker", "--workers", 2) as server:
            yield server


def test_deleted_versions_and_models_leave_the_page(server, exported, name):
    api = server.api
    for version in (1, 2):
        succeeded(api.post(f"/models/{name}/import", content=exported), 201)
        predict(api, f"{name}@{version}", [{"x": None}])
    assert versions_on_the_page(api, name) == {None, "1", "2"}
    succeeded(api.delete(f"/models/{name}/versions/1"), 204)
    assert versions_on_the_page(api, name) == {None, "2"}
    succeeded(api.delete(f"/models/{name}?force=true"), 204)
    assert versions_on_the_page(api, name) == set()


def test_no_request_adds_a_series_of_its_own(bounded):
    def send(number):
        bounded.api.get(f"/absent-{number}")
        bounded.api.post(f"/models/absent-{number}/predict", json=[{"x": 1}])
        bounded.api.request(["PURGE", "LOCK", "SEARCH"][number], "/health")
        return set(prometheus(bounded.api))

    assert send(0) <= send(1) == send(2)
