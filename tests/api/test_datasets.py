from contextlib import closing
from datetime import UTC, datetime

from ordinate.registry import keys
from ordinate.registry.migrate import open_registry
from tests.support.calls import post_table, refused, submit, succeeded, train
from tests.support.server import Server


def table(name):
    """Content of its own for each test."""
    return f"x,{name},y\n1,a,3\n2,b,5\n,a,6\n4,a,9\n5,b,11\n".encode()


def upload(api, content, **options):
    return succeeded(post_table(api, "/datasets", content, **options), 201)


def test_a_table_is_profiled_and_stored_once(each_api, name):
    dataset = upload(each_api, table(name))
    x, kind, _ = dataset["columns"]
    assert dataset["row_count"] == 5
    assert (x["type"], x["missing"], x["minimum"], x["maximum"]) == ("number", 1, 1, 5)
    assert kind["levels"] == [{"level": "a", "count": 3}, {"level": "b", "count": 2}]
    assert upload(each_api, table(name)) == dataset == succeeded(each_api.get(f"/datasets/{dataset['id']}"))
    assert succeeded(each_api.get("/datasets?limit=1000"))["items"].count(dataset) == 1
    assert upload(each_api, table(name), types={"x": "category"})["id"] != dataset["id"]


def test_an_uploaded_table_outlives_its_models(each_api, name):
    dataset = upload(each_api, table(name))["id"]
    fields = {"dataset": dataset, "target": "y", "algorithm": "linear"}
    assert succeeded(each_api.post(f"/models/{name}/train", json=fields), 201)["dataset"] == dataset
    succeeded(each_api.post(f"/models/{name}/train?dataset={dataset}", content=b'{"target": "y"}'), 201)
    succeeded(each_api.post(f"/models/{name}/train", data=dict(reversed(fields.items()))), 201)
    refused(each_api.post(f"/models/{name}/train", json=fields | {"decimal": ","}), 422)
    assert f"{name}@1" in refused(each_api.delete(f"/datasets/{dataset}"), 409, "dataset_in_use")["detail"]
    succeeded(each_api.delete(f"/models/{name}?force=true"), 204)
    succeeded(each_api.delete(f"/datasets/{dataset}"), 204)
    refused(each_api.post(f"/models/{name}/train", params=fields), 404, "dataset_not_found")


def test_an_inline_table_goes_with_its_last_model(each_api, name):
    datasets = {
        train(each_api, n, table(name), target="y", algorithm="linear")["dataset"] for n in (name, f"{name}b")
    }
    (dataset,) = datasets
    succeeded(each_api.delete(f"/models/{name}?force=true"), 204)
    succeeded(each_api.get(f"/datasets/{dataset}"))
    succeeded(each_api.delete(f"/models/{name}b?force=true"), 204)
    refused(each_api.get(f"/datasets/{dataset}"), 404)


def test_a_file_that_is_spooled_and_chunked_comes_back_whole(each_api, name):
    padding = " " * 50
    rows = "".join(f"{i % 9973},{padding}{2 * (i % 9973) + i % 2}\n" for i in range(600_000))
    content = f"{name},y\n{rows}".encode()
    assert len(content) > 32 << 20
    version = train(each_api, name, content, target="y", algorithm="linear", folds=0)
    assert version["row_count"] == 600_000
    assert abs(version["metrics"]["training"]["y"]["rmse"] - 0.5) < 1e-6
    assert succeeded(each_api.post("/datasets", files={"file": content}), 201)["id"] == version["dataset"]


def test_a_limited_key_learns_nothing_of_anothers_table_by_sending_it(tmp_path):
    url = f"sqlite:///{tmp_path}/registry.db"
    with closing(open_registry(url)) as database:
        key = database.run_write(keys.create, "team", "admin", ["ours"])
    with Server(url, "--no-worker", api_key="master") as server:
        theirs = upload(server.api, table("secret"), name="payroll")
        submit(server.api, "theirs", table("secret"), target="y")
        limited, start = server.client(key), datetime.now(UTC)

        def assert_seems_new(dataset, used_by):
            assert (dataset["id"], dataset["name"], dataset["used_by"]) == (theirs["id"], None, used_by)
            assert datetime.fromisoformat(dataset["created_at"]) >= start

        assert_seems_new(upload(limited, table("secret")), [])
        assert succeeded(limited.get("/datasets?search=payroll"))["total"] == 0
        succeeded(limited.delete(f"/datasets/{theirs['id']}"), 204)
        refused(limited.get(f"/datasets/{theirs['id']}/rows"), 404)
        refused(post_table(limited, "/models/ours/train", table("secret"), like="theirs@1"), 403)
        submit(limited, "ours", table("secret"), target="y")
        assert_seems_new(*succeeded(limited.get("/datasets"))["items"], ["ours@1"])
        assert succeeded(server.api.get(f"/datasets/{theirs['id']}"))["name"] == "payroll"
