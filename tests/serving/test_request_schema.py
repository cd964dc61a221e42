"""Each model's own JSON Schema."""

import json

import pytest
from jsonschema_rs import Draft202012Validator

from tests.support.calls import succeeded, train
from tests.support.fitted import shops


@pytest.mark.parametrize("target", ["y", ["y", "z"]])
def test_the_example_works_and_both_schemas_hold(api, name, target):
    train(api, name, shops(), target=target, algorithm="tree", params={"max_depth": 3})
    schema = succeeded(api.get(f"/models/{name}/schema"))
    request, reply = (
        Draft202012Validator(schema[part], validate_formats=True) for part in ("request", "reply")
    )
    path, (row,) = f"/models/{name}/predict", schema["example"]["rows"]

    assert request.is_valid(schema["example"])
    assert not request.is_valid({"rows": [row | {"size": "large"}]})
    assert not request.is_valid({"rows": [{"size": 1}]})
    plain = succeeded(api.post(path, json=schema["example"]))
    assert plain["warnings"] == []
    reply.validate(plain)
    unseen = {"rows": [row | {"region": "east"}]}
    reply.validate(succeeded(api.post(path, json=unseen, params={"interval": 0.9, "explain": True})))
    assert not reply.is_valid(plain | {"predictions": [[1]] if target == "y" else [1]})
    assert not any(union in json.dumps(schema) for union in ('"anyOf"', '"oneOf"'))


def test_it_shows_nullable_columns_units_and_days(api, name):
    table = {
        "size": [f"{n} kg" if n % 3 else None for n in range(30)],
        "day": [f"2024-01-{n % 28 + 1:02}" for n in range(30)],
        "y": range(30),
    }
    train(api, name, table, target="y", algorithm="linear", folds=0)
    schema = succeeded(api.get(f"/models/{name}/schema"))
    columns = schema["request"]["properties"]["rows"]["items"]["properties"]
    assert (columns["size"]["type"], columns["size"]["x-unit"]) == (["number", "null"], "kg")
    assert columns["day"] == {"type": "string", "format": "date"}
    assert schema["example"]["rows"][0]["day"] == "2024-01-13"
