"""A version keeps its request and its table, and later ones build on them."""

import io
import os

import numpy as np
import polars as pl
import pytest

from tests.support.calls import line, post_table, post_train, predict, refused, slow, submit, succeeded, train
from tests.support.database import row_counts, sql

NIGHTS = int(os.environ.get("SOAK_ROUNDS", 1)) * 4
ARROW = "application/vnd.apache.arrow.stream"
FIT = {"target": "y", "algorithm": "linear"}


def sales(first, count):
    """Rows `first` to `first + count` of one endless table, as a German CSV."""
    rows = [
        f"{i * 37 % 101},5;{'NS'[i % 2]};{3 * (i * 37 % 101) + 9 * (i % 2)},{i:05}"
        for i in range(first, first + count)
    ]
    return "\n".join(["x;shop;y", *rows]).encode()


def rows_of(api, dataset):
    return pl.read_ipc_stream(api.get(f"/datasets/{dataset}/rows", headers={"Accept": ARROW}).content)


def numbers(api, name):
    return [version["version"] for version in succeeded(api.get(f"/models/{name}/versions"))["items"]]


def test_a_request_without_a_target_is_like_the_live_version(api, name):
    fields = {"target": "y", "algorithm": "tree", "params": {"max_depth": 3}, "folds": 3, "decimal": ","}
    first = train(api, name, sales(0, 100), description="first", promote="always", last_line=90, **fields)
    assert first["request"] | fields | {"target": ["y"]} == first["request"]
    assert (first["request"]["seed"], first["row_count"]) == (0, 89)

    second = train(api, name, sales(0, 120))
    changes = {"like": f"{name}@1", "promote": "if_sound", "last_line": None}
    assert second["request"] == first["request"] | changes
    assert (second["row_count"], second["params"]["max_depth"], second["description"]) == (120, 3, None)


def test_given_fields_win_over_those_of_like(api, name):
    fields = {"algorithm": "tree", "params": {"max_depth": 3}, "features": ["x", "shop"]}
    train(api, name, sales(0, 100), target="y", **fields)
    other, like = f"{name}b", f"{name}@1"
    assert train(api, other, sales(0, 100), like=like, params={"max_depth": 2})["params"]["max_depth"] == 2
    linear = train(api, other, sales(0, 100), like=like, algorithm="linear", exclude="shop")
    assert (linear["algorithm"], linear["features"]) == ("linear", [{"name": "x", "type": "number"}])
    problem = refused(post_train(api, other, sales(0, 100), like=like, params={"C": 1}), 422)
    assert problem["errors"][0]["column"] == "params.C"


def test_a_file_that_is_laid_out_anew_loses_no_rows_to_inherited_lines(api, name):
    assert train(api, name, sales(0, 60), first_line=12, **FIT)["row_count"] == 50
    assert train(api, name, b"Export\n\n" + sales(0, 60), header_line=3)["row_count"] == 60
    assert "header_line" in refused(post_train(api, name, sales(0, 60)), 422)["options"]


def test_a_shown_request_can_be_sent_again(api, name):
    first = train(api, name, sales(0, 60), target="y", algorithm="svr", params={"C": [1, 10]})
    again = succeeded(
        api.post(f"/models/{name}b/train", json=first["request"] | {"dataset": first["dataset"]}), 201
    )
    assert again["metrics"] == first["metrics"]


def test_there_must_be_a_request_to_reuse(api, name):
    assert refused(post_train(api, name, sales(0, 30)), 422)["errors"][0]["column"] == "target"
    refused(post_train(api, name, sales(0, 30), append=True, **FIT), 422, "nothing_to_append_to")
    refused(post_train(api, name, sales(0, 30), like=f"{name}@1"), 404)
    train(api, f"{name}b", **line())
    imported = api.post(f"/models/{name}/import", content=api.get(f"/models/{name}b/export").content)
    assert succeeded(imported, 201)["request"] is None
    refused(post_train(api, name, sales(0, 30)), 422, "no_recipe")


def test_nightly_appends_store_about_one_table_and_go_with_their_model(each_server, name):
    api, url = each_server.api, each_server.database_url
    before = row_counts(url, "datasets", "blobs")
    # No other test has these rows, so none of their datasets is stored yet.
    first = 10_000
    train(api, name, sales(first, 300), **FIT)
    succeeded(api.patch(f"/models/{name}", json={"keep_versions": 2}))
    for night in range(NIGHTS):
        version = train(api, name, sales(first + 300 + 100 * night, 100), append=True)
        assert (version["row_count"], version["aliases"]) == (400 + 100 * night, ["live"])
    whole = succeeded(post_table(api, "/datasets", sales(first, 300 + 100 * NIGHTS)), 201)
    assert rows_of(api, version["dataset"]).equals(rows_of(api, whole["id"]))
    assert succeeded(api.get(f"/datasets/{version['dataset']}"))["columns"] == whole["columns"]
    assert succeeded(api.get("/datasets", params={"search": name}))["total"] == 2

    size = "SELECT sum(length(data)) FROM blob_chunks JOIN datasets USING (blob_id) WHERE "
    ((appended,),) = sql(
        url,
        size + "parent_id IS NOT NULL AND created_at >= (SELECT created_at FROM models WHERE name = :m)",
        m=name,
    )
    ((at_once,),) = sql(url, size + "id = :id", id=whole["id"])
    # Each night adds its rows, and a header of under 1 KB.
    assert appended < at_once + 1000 * NIGHTS
    succeeded(api.delete(f"/models/{name}?force=true"), 204)
    succeeded(api.delete(f"/datasets/{whole['id']}"), 204)
    assert row_counts(url, "datasets", "blobs") == before


def test_rows_that_are_sent_again_are_not_added_again(api, name):
    train(api, name, sales(0, 100), **FIT)
    second = train(api, name, sales(100, 20), append=True)
    repeat = train(api, name, sales(100, 20), append=True)
    assert repeat["dataset"] == second["dataset"]
    assert [note["message"][:13] for note in repeat["notes"] if note["code"] == "appended"] == [
        "Added nothing"
    ]
    overlapping = train(api, name, sales(110, 30).replace(b";N;", b"; n;"), append=True)
    assert overlapping["row_count"] == 140
    for described in (overlapping, succeeded(api.get(f"/datasets/{overlapping['dataset']}"))):
        (message,) = [note["message"] for note in described["notes"] if note["code"] == "appended"]
        assert "Left out 10 rows" in message
    assert set(rows_of(api, overlapping["dataset"])["shop"]) == {"N", "S"}


def test_new_rows_that_equal_old_ones_by_chance_are_kept(api, name):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 4, 300)
    y = x + rng.integers(0, 2, 300)

    def append(start, end):
        return train(api, name, {"x": x[start:end], "y": y[start:end]}, append=True)["row_count"]

    train(api, name, {"x": x[:200], "y": y[:200]}, **FIT)
    assert [append(200, 205), append(205, 240), append(200, 205), append(220, 260)] == [205, 240, 240, 260]
    assert [append(0, 200), append(0, 300)] == [260, 300]


def test_appended_rows_are_read_as_the_stored_ones_were(api, name):
    days = [f"{day:02}/03/2024,{day % 7}%,same,{day % 7 * 2}" for day in range(1, 31)]
    train(api, name, "\n".join(["day,off,note,y", *days]).encode(), exclude="note", **FIT)
    version = train(api, name, b"Y,off,day,new\n6,3%,02/04/2024,1\n", append=True)
    assert api.get(f"/datasets/{version['dataset']}/rows").text.splitlines()[-1] == "2024-04-02,0.03,,6"
    refused(post_train(api, name, b"day,y\n03/04/2024,6\n", append=True), 422)
    refused(post_train(api, name, b"day,off,y\n03/04/2024,many,6\n", append=True), 422)
    refused(post_train(api, name, b"day,off,y\n", append=True), 422, "empty_table")
    assert numbers(api, name) == [2, 1]


def test_a_dataset_can_be_appended_and_a_retry_rejoins(api, name):
    train(api, name, sales(0, 100), **FIT)
    night = succeeded(post_table(api, "/datasets", sales(100, 50)), 201)["id"]
    for _ in range(2):
        reply = api.post(
            f"/models/{name}/train",
            json={"dataset": night, "append": True},
            headers={"Idempotency-Key": "night"},
        )
        assert (succeeded(reply, 201)["version"], reply.json()["row_count"]) == (2, 150)


def test_an_append_does_not_overtake_another(api, name):
    train(api, name, sales(0, 100), **FIT)
    location = submit(api, name, **slow())
    refused(post_train(api, name, sales(100, 20), append=True), 409, "append_in_conflict")
    succeeded(api.post(f"{location}/cancel"))
    assert train(api, name, sales(100, 20), append=True)["row_count"] == 120


def test_keep_versions_spares_aliases_and_the_way_back(api, name):
    for _ in range(3):
        train(api, name, **line())
    succeeded(api.put(f"/models/{name}/aliases/audit", json={"version": 1}))
    for _ in range(3):
        train(api, name, **line(promote="never"))
    assert numbers(api, name) == [6, 5, 4, 3, 2, 1]
    assert succeeded(api.patch(f"/models/{name}", json={"keep_versions": 1}))["keep_versions"] == 1
    assert numbers(api, name) == [6, 3, 2, 1]
    for _ in range(2):
        refused(post_train(api, name, time_limit=1e-6, **line()), 422, "time_limit")
    assert numbers(api, name) == [8, 6, 3, 2, 1]
    assert succeeded(api.post(f"/models/{name}/rollback"))["aliases"]["live"] == 2
    assert succeeded(api.patch(f"/models/{name}", json={}))["keep_versions"] == 1
    assert succeeded(api.patch(f"/models/{name}", json={"keep_versions": None}))["keep_versions"] is None
    refused(api.patch(f"/models/{name}", json={"keep_versions": 0}), 422)
    refused(api.patch(f"/models/{name}b", json={"keep_versions": 1}), 404)


def test_labels_change_one_at_a_time(api, name):
    train(api, name, description="old", tags={"a": "1"}, **line())
    path = f"/models/{name}/versions/1"
    assert succeeded(api.patch(path, json={"tags": {"b": "2"}}))["description"] == "old"
    succeeded(api.patch(path, json={"description": None}))
    version = succeeded(api.get(path))
    assert (version["description"], version["tags"]) == (None, {"b": "2"})
    refused(api.patch(path, json={"target": "x"}), 422)


def test_a_repeated_move_with_expected_is_refused(api, name):
    for _ in range(3):
        train(api, name, **line())
    assert succeeded(api.post(f"/models/{name}/rollback", json={"expected": 3}))["aliases"] == {"live": 2}
    refused(api.post(f"/models/{name}/rollback?expected=3"), 409, "alias_moved")
    refused(api.put(f"/models/{name}/aliases/live", json={"version": 1, "expected": 3}), 409, "alias_moved")
    succeeded(api.put(f"/models/{name}/aliases/next", json={"version": 3, "expected": 0}))
    refused(api.put(f"/models/{name}/aliases/next", json={"version": 1, "expected": 0}), 409, "alias_moved")
    assert succeeded(api.get(f"/models/{name}"))["aliases"] == {"live": 2, "next": 3}


def test_values_without_names_keep_their_meaning_or_are_refused(api, name):
    a, b, c = np.random.default_rng(0).normal(size=(3, 40))
    for columns in ({"a": a, "b": b, "c": c}, {"c": c, "b": b, "a": a}, {"b": b, "a": a}):
        train(api, name, columns | {"y": 10 * a + b}, promote="never", **FIT)

    def bare(ref=name):
        return api.post(f"/v1/models/{ref}:predict", json={"instances": [[1, 2, 3]]})

    def move(**fields):
        succeeded(api.put(f"/models/{name}/aliases/live", json=fields))

    for version in (1, 3):
        move(version=version)
        assert succeeded(bare())["predictions"] == pytest.approx([12])
    move(version=2)
    assert bare().is_client_error
    assert succeeded(bare(f"{name}@2"))["predictions"] == pytest.approx([32])
    assert predict(api, name, [{"a": 1, "b": 2, "c": 3}])["predictions"] == pytest.approx([12])
    move(version=2, reorder=True)
    assert succeeded(bare())["predictions"] == pytest.approx([32])


def test_a_dataset_has_a_name_and_comes_back_as_it_was_read(api, name):
    table = f"when;zip;note;{name}\n31.01.2024;1234;=1+1;1,5\n01.02.2024;99;;2\n02.02.2024;7;b;4\n".encode()
    dataset = succeeded(api.post("/datasets", files={"file": (f"{name} 100%.csv", table)}), 201)
    assert (dataset["name"], dataset["used_by"]) == (f"{name} 100%.csv", [])
    found = succeeded(api.get("/datasets", params={"search": f"{name.upper()} 100%"}))
    assert (found["items"], found["total"]) == ([dataset], 1)
    assert succeeded(api.get("/datasets", params={"search": f"{name}%"}))["total"] == 0
    text = api.get(f"/datasets/{dataset['id']}/rows").text
    assert text.splitlines()[1:3] == ["2024-01-31,1234,'=1+1,1.5", "2024-02-01,99,,2"]
    arrow = api.get(
        f"/datasets/{dataset['id']}/rows", headers={"Accept": "application/vnd.apache.arrow.file"}
    )
    assert pl.read_ipc(io.BytesIO(arrow.content))["note"].to_list() == ["=1+1", None, "b"]
    assert succeeded(post_table(api, "/datasets", table, name="Q1"), 201)["name"] == "Q1"


def test_a_training_on_a_dataset_keeps_how_it_was_read(api, name):
    table = "\n".join(
        [f"{name},y", *(f"{i % 4},{'?!' if i == 5 else i % 2 * 10 + i / 100}" for i in range(60))]
    ).encode()
    dataset = succeeded(post_table(api, "/datasets", table, missing="?!", name="floors"), 201)["id"]
    fields = {"dataset": dataset, "types": {name: "category"}, **FIT}
    version = succeeded(api.post(f"/models/{name}/train", json=fields), 201)
    assert (version["features"][0]["type"], version["request"]["missing"]) == ("category", ["?!"])
    retyped = succeeded(api.get(f"/datasets/{version['dataset']}"))
    assert (retyped["name"], retyped["used_by"]) == ("floors", [f"{name}@1"])
    from_file = train(api, name, table)["dataset"]
    assert rows_of(api, from_file).equals(rows_of(api, version["dataset"]))
    refused(api.post(f"/models/{name}/train", json=fields | {"decimal": ","}), 422)
