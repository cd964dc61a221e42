"""The calls that most tests make. A table is bytes, a dict of columns or a list of row objects."""

from pathlib import Path

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[2]
SUNGLASSES = ROOT / "examples" / "sunglasses.csv"


def post_table(api, path, table, **fields):
    if isinstance(table, bytes):
        return api.post(path, content=table, params=as_query(fields))
    return api.post(path, json={**as_json(table), **fields})


def post_train(api, name, table, **fields):
    return post_table(api, f"/models/{name}/train", table, **fields)


def train(api, name, table, **fields):
    response = post_train(api, name, table, **fields)
    if response.status_code != 202:
        return succeeded(response, 201)
    # Fits run at low priority, so on a busy machine one may outlast the request.
    version = succeeded(api.get(response.headers["location"], params={"wait": 100}))
    assert version["status"] == "ready", version
    return version


def predict(api, ref, table, **fields):
    return succeeded(post_table(api, f"/models/{ref}/predict", table, **fields))


def succeeded(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, code=None):
    """The problem in a reply that must be one."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert code in (None, response.json()["code"]), response.text
    return response.json()


def as_json(table):
    if isinstance(table, list):
        return {"rows": table}
    columns = [
        values.tolist() if isinstance(values, np.ndarray) else list(values) for values in table.values()
    ]
    return {"columns": list(table), "rows": [list(row) for row in zip(*columns, strict=True)]}


def as_query(fields):
    query = {}
    for name, value in fields.items():
        if isinstance(value, dict) and value:
            query |= {f"{name}.{key}": "null" if item is None else item for key, item in value.items()}
        else:
            query[name] = "{}" if value == {} else value
    return query


def line(slope=2.0, rows=30, **fields):
    """Fields that train y = 1 + slope * x, quickly."""
    x = np.arange(rows, dtype=float)
    table = {"x": x, "y": 1 + slope * x}
    return {"table": table, "target": "y", "algorithm": "linear", "promote": "if_compatible"} | fields


def slow(rows=20_000):
    """Fields of a fit on noise that takes minutes; with a few thousand rows, about a second."""
    cells = np.random.default_rng(0).normal(size=(rows, 6)).round(4)
    table = "\n".join(["a,b,c,d,e,y", *(",".join(map(str, row)) for row in cells.tolist())]).encode()
    return {"table": table, "target": "y", "algorithm": "svr", "params": {"C": [1, 3, 10, 30]}}


def submit(api, name, table, **fields):
    """Queue a training; gives the path of its version."""
    response = post_train(api, name, table, wait=0, **fields)
    assert response.status_code in (201, 202), response.text
    return response.headers["location"]


def slope(api, ref):
    """Of a model that `line` trained."""
    low, high = predict(api, ref, [{"x": 0}, {"x": 1}])["predictions"]
    return round(high - low, 6)


def prometheus(api):
    """Each sample's value, by name and sorted labels."""
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {(s.name, *sorted(s.labels.items())): s.value for family in families for s in family.samples}
