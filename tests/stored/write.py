"""Writes a sample of what this release stores: `python -m tests.stored.write tests/stored/RELEASE`.

Run it once for each release that changes a stored format. The data are synthetic.
"""

import json
import sys
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from sqlite3 import connect
from tempfile import TemporaryDirectory

import numpy as np

from tests.support.calls import post_table, predict, submit, succeeded, train
from tests.support.server import Server, run_command

MODELS = {
    "linear": {"target": "sold", "algorithm": "linear", "exclude": "profit"},
    "curved": {
        "target": ["sold", "profit"],
        "algorithm": "linear",
        "params": {"degree": 2, "knots": 1, "alpha": 0.1},
    },
    "svr": {"target": "sold", "algorithm": "svr", "exclude": "profit", "params": {"C": 10}},
    "tree": {"target": ["sold", "profit"], "algorithm": "tree", "params": {"max_depth": 3}},
    "boosted": {"target": ["sold", "profit"], "algorithm": "boosted", "params": {"n_estimators": 20}},
    "blend": {"target": "sold", "algorithm": "blend", "exclude": "profit"},
    "study": {
        "target": "sold",
        "algorithm": "linear",
        "exclude": "profit",
        "interactions": "shop:heat",
        "transforms": {"sold": "log"},
    },
}
ROWS = [
    {"day": "03/04/2024", "heat": 21.5, "discount": "5%", "shop": "north"},
    {"day": "2024-12-25", "heat": None, "discount": 0.2, "shop": "elsewhere"},
]
PAGES = ["metrics", "summary", "versions", "history", "evaluations", "predict"]


def table():
    rng, lines = np.random.default_rng(0), ["day;heat;discount;shop;sold;profit"]
    for i in range(60):
        heat, discount, shop = rng.integers(5, 30), rng.integers(0, 30), rng.choice(["north", "south", ""])
        sold = 40 + 3 * heat + discount + 15 * (shop == "south") + rng.integers(-5, 5)
        day = date(2023, 1, 1) + timedelta(days=11 * i)
        lines.append(
            f"{day:%d/%m/%Y};{'' if i % 9 == 0 else heat};{discount}%;{shop};{sold};{sold // 3 - discount},5"
        )
    return "\n".join(lines).encode()


def answer(api, path):
    if path.endswith("/predict"):
        return succeeded(post_table(api, path, ROWS, interval=0.9, explain=True))
    return succeeded(api.get(path))


def answers(api):
    """All that the registry can be asked, by path."""
    paths = [f"/models/{name}/{page}" for name in MODELS for page in PAGES]
    return {path: answer(api, path) for path in [*paths, "/datasets", "/models/svr/accuracy"]}


def write(folder):
    with TemporaryDirectory() as scratch:
        url = f"sqlite:///{scratch}/registry.db"
        key = run_command("keys", "create", "sample", "--scope", "admin", database_url=url).stdout.strip()
        with Server(url) as server:
            api = server.client(key)
            for name, fields in MODELS.items():
                train(api, name, table(), **fields)
            succeeded(post_table(api, "/models/svr/evaluate", table()))
            train(api, "linear", [ROWS[0] | {"sold": 111, "profit": 31.5}], append=True)
            predict(api, "svr", [row | {"id": at} for at, row in enumerate(ROWS)], record_by="id")
            succeeded(api.post("/models/svr/actuals?id=id", content=b"id,sold\n0,110\n1,100\n"))
            (folder / "tree.safetensors").write_bytes(api.get("/models/tree/export").content)
            server.stop()
        with Server(url, "--no-worker") as server:
            submit(server.client(key), "waiting", table(), **MODELS["linear"])
            expected = {"key": key, "answers": answers(server.client(key))}
            server.stop()
        with closing(connect(f"{scratch}/registry.db")) as database:
            database.execute("VACUUM INTO ?", [str(folder / "registry.sqlite")])
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    write(Path(sys.argv[1]))
