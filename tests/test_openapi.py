import json
import re

import jsonschema_rs
import pytest

from tests.support.calls import ROOT, SUNGLASSES, predict, succeeded, train

DOCUMENT = json.loads((ROOT / "openapi" / "openapi.json").read_text())
EXAMPLES = json.loads((ROOT / "service" / "ordinate" / "http" / "examples.json").read_text())
OPERATIONS = [(path, operation) for path, item in DOCUMENT["paths"].items() for operation in item.values()]


def validate(schema, value):
    jsonschema_rs.validate(schema | {"components": DOCUMENT["components"]}, value)


def json_in(part):
    return part.get("content", {}).get("application/json")


def test_the_committed_document_is_the_servers(api):
    is_current = api.get("/openapi.json").json() == DOCUMENT
    assert is_current, "run `make openapi`"


def test_every_operation_has_a_summary_examples_and_its_errors():
    assert len({operation["operationId"] for _, operation in OPERATIONS}) == len(OPERATIONS) > 40
    for path, operation in OPERATIONS:
        assert operation["summary"].endswith("."), path
        replies = operation["responses"]
        successes = [reply for status, reply in replies.items() if status < "300"]
        for media in filter(None, map(json_in, [operation.get("requestBody", {}), *successes])):
            validate(media["schema"], media["example"])
        errors = [reply for status, reply in replies.items() if status >= "400"]
        assert errors, path
        assert all(reply["description"] and reply["content"] for reply in errors), path
        declared = {parameter["name"] for parameter in operation["parameters"] if parameter["in"] == "path"}
        assert declared == set(re.findall(r"{(\w+)}", path))


@pytest.mark.parametrize("schema", EXAMPLES)
def test_an_example_fits_its_schema(schema):
    validate({"$ref": f"#/components/schemas/{schema}"}, EXAMPLES[schema])


def test_the_example_requests_work_and_get_the_documented_replies(api, name):
    sent = 0
    for path, item in DOCUMENT["paths"].items():
        for method, operation in item.items():
            media = json_in(operation.get("requestBody", {}))
            if not media or "aliases" in operation["tags"]:
                continue
            body = media["example"] | ({"model": name} if path == "/predict" else {})
            if path.endswith("/actuals"):
                rows = [EXAMPLES["PredictBody"]["rows"][0] | row for row in body["rows"]]
                predict(api, name, rows, record_by=body["id"])
            reply = api.request(method, path.format(name=name, ref=name, version=1), json=body)
            assert reply.is_success, reply.text
            validate(json_in(operation["responses"][str(reply.status_code)])["schema"], reply.json())
            sent += 1
    assert sent >= 10


def test_the_document_has_no_shape_that_client_generators_cannot_compile():
    def objects_in(value):
        if isinstance(value, dict):
            yield value
        if isinstance(value, dict | list):
            for inner in value.values() if isinstance(value, dict) else value:
                yield from objects_in(inner)

    for schema in objects_in(DOCUMENT["components"]["schemas"]):
        assert "default" not in schema
        members = [member for member in schema.get("anyOf", ()) if member != {"type": "null"}]
        assert len(members) < 2 or all("$ref" in member for member in members), schema
    assert all(len(operation["tags"]) == 1 for _, operation in OPERATIONS)


def test_the_docs_page_loads_only_from_the_server(api):
    page = api.get("/docs").text
    assert "://" not in page
    assert '"validatorUrl": null' in page
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(links) >= 2
    for link in links:
        assert re.match(r"/\w", link)
        asset = api.get(link)
        assert asset.status_code == 200
        assert not (link.endswith(".css") and re.search(r"""@import|url\(["']?(https?:)?//""", asset.text))


def test_a_models_own_schema_has_no_unions_and_an_example_that_works(api, name):
    train(api, name, SUNGLASSES.read_bytes(), target="sales", algorithm="linear")
    reply = api.get(f"/models/{name}/schema")
    assert not re.search(r'"anyOf"|"oneOf"|"type":\[', reply.text)
    schema = succeeded(reply)
    jsonschema_rs.validate(schema["request"], schema["example"])
    predicted = succeeded(
        api.post(f"/models/{name}/predict?interval=0.9&explain=true", json=schema["example"])
    )
    jsonschema_rs.validate(schema["reply"], predicted)
    assert predicted["warnings"] == []
