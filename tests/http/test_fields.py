import pytest

from tests.support.calls import as_json, line, refused, succeeded, train

TABLE = as_json(line()["table"])


@pytest.mark.parametrize("query", ["", "?wait=30", "?folds=3&types.x=number"])
@pytest.mark.parametrize(
    ("field", "given"),
    [("params.C", {"params": {"C": True}}), ("seed", {"seed": "1"}), ("header", {"header": 1})],
)
def test_json_is_held_to_its_types_whatever_is_in_the_query(api, name, query, field, given):
    body = TABLE | {"target": "y", "algorithm": "svr"} | given
    assert field in refused(api.post(f"/models/{name}/train{query}", json=body), 422)["detail"]


def test_json_in_the_query_is_held_to_its_types(api, name):
    query = {"target": "y", "algorithm": "svr", "folds": 0}
    path = f"/models/{name}/train"
    refused(api.post(path, params=query | {"params": '{"C": true}'}, json=TABLE), 422)
    refused(api.post(path, params=query | {"params": "{}", "params.C": 2}, json=TABLE), 422)
    trained = api.post(path, params=query | {"params": '{"C": 2}'}, json=TABLE | {"seed": 1})
    assert succeeded(trained, 201)["params"]["C"] == 2


@pytest.mark.parametrize("body", [b'{"algorithm": "linear"}', b'{"target": ["y"]}'])
def test_fields_alone_are_not_taken_for_a_table(api, name, body):
    train(api, name, **line())
    refused(api.post(f"/models/{name}/train", content=body), 422, "no_table")
