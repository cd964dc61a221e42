"""A night's work on a live version that release 0.1.0 stored."""

import io
import shutil

import polars as pl
import pytest

from tests.stored.write import ROWS, table
from tests.support.calls import ROOT, post_table, predict, succeeded, train
from tests.support.server import Server, eventually

pytestmark = pytest.mark.slow

RELEASE = ROOT / "tests" / "stored" / "0.1.0"


def test_it_is_guarded_compared_and_watched(tmp_path):
    rows = pl.read_csv(io.BytesIO(table()), separator=";", infer_schema=False)
    in_cents = rows.with_columns(pl.col("sold") + "00").write_csv(separator=";").encode()
    with Server(
        f"sqlite:///{shutil.copy(RELEASE / 'registry.sqlite', tmp_path)}", api_key="secret"
    ) as server:
        api = server.api
        assert "now 100 times as large" in train(api, "svr", in_cents)["promotion"]["reason"]
        assert train(api, "svr", table(), promote="if_better")["promotion"]["comparison"]["row_count"] > 30
        assert succeeded(post_table(api, "/models/svr@1/evaluate", table()))["seen_in_training"] == 60

        before = succeeded(api.get("/models/linear/drift?hours=720"))["row_count"]
        predict(api, "linear", [row | {"id": key} for key, row in enumerate(ROWS * 20)], record_by="id")
        eventually(lambda: succeeded(api.get("/models/linear/drift?hours=720"))["row_count"] == before + 40)
        assert (
            succeeded(post_table(api, "/models/linear/actuals", b"id,sold\n3,90\n", id="id"))["matched"] == 1
        )
        assert train(api, "linear", table())["aliases"] == ["live"]
