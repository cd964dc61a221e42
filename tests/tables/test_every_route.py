"""Every format, compressed or not, as a body or a form, gives the same answer wherever a table is taken."""

import bz2
import gzip
import io
import json
import lzma
from itertools import cycle

import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

from ordinate.cli.main import app
from tests.support.calls import succeeded, train
from tests.support.reading import ods, xls, xlsx, zipped

X = list(range(12))
ZONES = ["Île", "Sud"] * 6
Y = [1 + 2.5 * x + 10 * (zone == "Sud") for x, zone in zip(X, ZONES, strict=True)]
COLUMNS = {"x": X, "zone": ZONES, "y": Y}
FRAME = pl.DataFrame(COLUMNS)
ROWS = [FRAME.columns, *FRAME.rows()]
QUICK = {"target": "y", "algorithm": "linear", "folds": 0}


def parquet():
    out = io.BytesIO()
    FRAME.write_parquet(out)
    return out.getvalue()


FORMATS = {
    "csv": FRAME.write_csv().encode(),
    "french csv": FRAME.write_csv(separator=";", decimal_comma=True).encode("cp1252"),
    "utf-16 tabs": FRAME.write_csv(separator="\t").encode("utf-16"),
    "xlsx": xlsx(ROWS),
    "xls": xls(ROWS),
    "ods": ods(ROWS),
    "parquet": parquet(),
    "arrow file": FRAME.write_ipc(None).getvalue(),
    "arrow stream": FRAME.write_ipc_stream(None).getvalue(),
    "json rows": json.dumps({"columns": ROWS[0], "rows": ROWS[1:]}).encode(),
    "json objects": FRAME.write_json().encode(),
    "json columns": json.dumps(COLUMNS).encode(),
    "json lines": FRAME.write_ndjson().encode(),
    "pandas split": pd.DataFrame(COLUMNS).to_json(orient="split").encode(),
    "pandas table": pd.DataFrame(COLUMNS).to_json(orient="table").encode(),
}
COMPRESSIONS = [bytes, gzip.compress, bz2.compress, lzma.compress, lambda data: zipped({"table": data})]


@pytest.fixture(scope="module")
def model(api):
    train(api, "every-format", FORMATS["csv"], **QUICK)
    succeeded(api.post("/models/every-format/predict?record_by=x", content=FORMATS["csv"]))
    return "every-format"


def ways_to_send(data):
    for compress in COMPRESSIONS:
        yield {"content": compress(data)}
        yield {"files": {"file": ("table", compress(data))}}


def predictions_in(text):
    separator = max(",;\t", key=text.partition("\n")[0].count)
    table = pl.read_csv(text.encode(), separator=separator, decimal_comma=separator == ";")
    return table["prediction"].to_list()


def profile(reply):
    return reply["row_count"], reply["columns"]


@pytest.mark.parametrize("data", FORMATS.values(), ids=FORMATS)
def test_the_routes_that_read_at_once(api, model, data):
    expected = profile(succeeded(api.post("/datasets", content=FORMATS["csv"]), 201))
    for sent in ways_to_send(data):
        assert profile(succeeded(api.post("/datasets", **sent), 201)) == expected
        assert succeeded(api.post(f"/models/{model}/predict", **sent))["predictions"] == pytest.approx(Y)
        evaluation = api.post(f"/models/{model}/evaluate", **sent).json()
        assert (evaluation["row_count"], evaluation["scores"]["y"]["r2"]) == (12, pytest.approx(1))
        actuals = succeeded(api.post(f"/models/{model}/actuals?id=x", **sent))
        assert (actuals["matched"], actuals["unmatched"]) == (12, 0)


@pytest.mark.parametrize(("kind", "way"), list(zip(FORMATS, cycle(range(2 * len(COMPRESSIONS))))))
def test_training(api, name, kind, way):
    """A fit takes a process, so each format is sent in one of the ways."""
    succeeded(api.post(f"/models/{name}/train", params=QUICK, **list(ways_to_send(FORMATS[kind]))[way]), 201)
    reply = succeeded(api.post(f"/models/{name}/predict", json={"rows": FRAME.to_dicts()}))
    assert reply["predictions"] == pytest.approx(Y)


@pytest.mark.parametrize("data", FORMATS.values(), ids=FORMATS)
def test_the_console_and_the_command_line(api, server_url, model, data):
    expected = profile(succeeded(api.post("/datasets", content=FORMATS["csv"]), 201))
    page = f"/console/models/{model}/versions/1"
    for sent in (data, gzip.compress(data)):
        files = {"file": ("table", sent)}
        dataset = api.post("/console/datasets", files=files).headers["location"].partition("?")[0]
        assert profile(succeeded(api.get(dataset.removeprefix("/console")))) == expected
        assert predictions_in(api.post(f"{page}/predict-file", files=files).text) == pytest.approx(Y)
        assert api.post(f"{page}/score", files=files).status_code == 303

    def run(*arguments):
        result = CliRunner().invoke(app, arguments, data, {"ORDINATE_URL": server_url}, False)
        assert result.exit_code == 0, result.output
        return result.stdout

    assert predictions_in(run("predict", model, "-", "--keep", "zone")) == pytest.approx(Y)
    assert json.loads(run("evaluate", model, "-", "--json"))["scores"]["y"]["r2"] == pytest.approx(1)
