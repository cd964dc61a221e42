import csv
import json
import os
import pty
import signal
import subprocess
from importlib import metadata

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from ordinate.cli.main import app
from tests.support.calls import SUNGLASSES, line, train
from tests.support.server import ORDINATE, environment, eventually, free_port, run_command

LINEAR = ("--target", "sales", "--algorithm", "linear")


@pytest.fixture
def run(server_url, tmp_path, monkeypatch):
    """Runs a command in this process, against the real server, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, stdin=None):
        result = CliRunner().invoke(app, [*map(str, arguments)], stdin, {"ORDINATE_URL": server_url}, False)
        assert result.exit_code == code, result.output
        return result

    return run


def test_the_installed_command_goes_from_a_file_to_predictions(server_url, api, name, tmp_path):
    (file := tmp_path / f"{name} 2024.csv").write_bytes(SUNGLASSES.read_bytes())
    trained = run_command("train", file, *LINEAR, url=server_url)
    assert (trained.returncode, trained.stderr) == (0, "")
    assert f"{name}-2024@1 is ready" in trained.stdout
    printed = run_command("predict", f"{name}-2024", file, "--keep", "region", url=server_url).stdout
    rows = list(csv.DictReader(printed.splitlines()))
    direct = api.post(f"/models/{name}-2024/predict", content=file.read_bytes()).json()
    assert [float(row["prediction"]) for row in rows] == direct["predictions"]
    assert rows[0]["region"] == "south"


def test_training_options_reach_the_server(run, name):
    options = "--algorithm tree --param max_depth=2,3 --param max_leaf_nodes=none --exclude age --folds 3"
    options += " --tag team=a=b --promote never --json"
    printed = run("train", "-", "-t", "sales", "-n", name, *options.split(), stdin=SUNGLASSES.read_bytes())
    version = json.loads(printed.stdout)
    assert (version["params"]["max_depth"], version["metrics"]["method"]) == (3, "3-fold")
    assert (version["tags"], version["aliases"]) == ({"team": "a=b"}, [])
    assert "age" not in [feature["name"] for feature in version["features"]]


def test_predictions_go_to_the_output_and_warnings_beside_it(run, api, name, tmp_path):
    train(api, name, **line())
    assert float(run("predict", name, "--set", "x=4").stdout.split()[1]) == pytest.approx(9)
    warned = run("predict", name, "-", "-o", "out.csv", "--interval", 0.9, stdin="x\n1\n1000\n")
    assert (warned.stdout, "out_of_range" in warned.stderr) == ("", True)
    assert (tmp_path / "out.csv").read_text().startswith("prediction,lower,upper\n")
    warned = run("predict", name, "--set", "x=", "--json")
    assert json.loads(warned.stdout)["warnings"][0]["code"] == "missing_value"
    assert "missing_value in 'x'" in warned.stderr
    run("predict", name, "--set", "x=", "--strict", code=3)


@pytest.mark.parametrize(
    ("algorithm", "shown"),
    [
        ("linear", "intercept"),
        ("svr", "support vectors"),
        ("tree", "otherwise"),
        ("boosted", "trees of depth"),
    ],
)
def test_reports_are_readable_or_json(run, api, name, algorithm, shown):
    run("train", SUNGLASSES, "-t", "sales", "-n", name, "--algorithm", algorithm)
    assert shown in run("summary", name).stdout
    metrics = api.get(f"/models/{name}/metrics").json()
    assert f"{metrics['validation']['sales']['r2']:.4g}" in run("metrics", name).stdout
    assert json.loads(run("metrics", name, "--json").stdout) == metrics
    assert f"{metrics['training']['sales']['r2']:.4g}" in run("evaluate", name, SUNGLASSES).stdout


def test_versions_move_and_travel(run, api, name):
    train(api, name, **line(2))
    train(api, name, **line(3, promote="never"))
    assert run("promote", f"{name}@latest").stdout == f"{name}: live=2\n"
    assert run("rollback", name).stdout == f"{name}: live=1\n"
    assert run("export", name).stdout == f"{name}-1.safetensors\n"
    assert f"{name}@3 is ready" in run("import", name, f"{name}-1.safetensors").stdout
    run("delete", f"{name}@2")
    assert [row.split()[0] for row in run("versions", name).stdout.splitlines()] == ["version", "3", "1"]
    assert [name, "3", "live=3"] in [row.split()[:3] for row in run("models").stdout.splitlines()]
    run("delete", name, code=5)
    run("delete", name, "--force")
    run("versions", name, code=4)


def test_a_study_has_options_for_its_terms(run, name):
    options = "--transform sales=log --interaction region:age --reference region=south --covariance hc3"
    run("train", SUNGLASSES, *LINEAR, "-n", name, "--weight", "population", *options.split())
    printed = run("summary", name).stdout
    for part in ("log(sales)", "region=north:age", "reference level of region is south", "hc3", "vif"):
        assert part in printed
    row = ["-s", "age=40", "-s", "sunshine=2000", "-s", "region=north", "--interval", 0.9, "--json"]
    one, mean = (
        json.loads(run("predict", name, *row, *more).stdout) for more in ([], ["--interval-of=mean"])
    )
    assert one["lower"] < mean["lower"] < mean["upper"] < one["upper"]


def test_a_nightly_job_fails_when_its_checks_do(run, name, tmp_path):
    table = pl.read_csv(SUNGLASSES)
    table.with_columns(pl.col("sales").shuffle(0)).write_csv("shuffled.csv")
    run("train", SUNGLASSES, *LINEAR, "-n", name, "--require-promotion")
    held = run("train", "shuffled.csv", "-n", name, "--require-promotion", code=8)
    assert "Not live: " in held.stdout
    assert f"{name}@2 did not go live" in held.stderr
    run("evaluate", name, SUNGLASSES, "--min-r2", 0.5)
    assert "--min-r2 is 0.5" in run("evaluate", name, "shuffled.csv", "--min-r2", 0.5, code=8).stderr


def test_true_values_give_the_accuracy_of_recorded_predictions(run, api, name):
    train(api, name, **line())
    run("predict", name, "-", "--record-by", "id", stdin="id,x\na,1\nb,2\n")
    matched = run("actuals", name, "-", "--id", "id", stdin="id,y\na,4\nb,8\nc,0\n")
    assert (matched.stdout, "'c'" in matched.stderr) == ("2 matched, 1 unmatched, 0 skipped.\n", True)
    assert json.loads(run("accuracy", name, "--json").stdout)["scores"]["y"]["mae"] == pytest.approx(2)
    assert "version 1" in run("accuracy", name, "--every", "day").stdout
    eventually(lambda: run("drift", name).stdout == "Drift: too_few_rows, on 2 rows.\n")


def test_messages_name_options_and_no_routes(run, api, name):
    refusal = run("train", "-", "-t", "y", "-n", name, stdin="d,y\n03/04/2024,1\n05/04/2024,2\n", code=3)
    assert "--date-format" in refusal.stderr
    train(api, name, **line())
    assert run("delete", name, code=5).stderr.endswith("Add --force to delete it all the same.\n")
    assert "PUT" not in run("rollback", name, code=5).stderr


def test_the_version_is_the_packages(run):
    assert run("--version").stdout == f"ordinate {metadata.version('ordinate')}\n"


def test_names_from_a_file_cannot_steer_the_terminal(run, api, name):
    x = np.arange(30.0)
    train(api, name, {"[/red]\x1b]0;title\x07": x, "y": x * x}, target="y", algorithm="linear")
    assert "[/red]\\x1b]0;title\\x07" in run("summary", name).stdout


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (("train", "absent.csv", *LINEAR), 2, "No such file or directory: absent.csv"),
        (("train", "2024.csv", *LINEAR), 2, "--name"),
        (("train", SUNGLASSES, *LINEAR, "--param", "alpha"), 2, "NAME=VALUE"),
        (("train", SUNGLASSES, "--target", "sale"), 3, "Did you mean 'sales'?"),
        (("predict", "absent"), 2, "--set"),
        (("predict", "absent", "a.csv", "-o", "./a.csv"), 2, "overwrite"),
        (("promote", "absent"), 2, "absent@3"),
        (("metrics", "absent"), 4, "no model 'absent'"),
    ],
)
def test_a_failure_gives_its_cause_and_its_exit_code(run, arguments, code, cause):
    result = run(*arguments, code=code)
    assert (result.stdout, cause in result.stderr) == ("", True), result.stderr


def test_no_server_has_an_exit_code_of_its_own(run):
    assert "ordinate serve" in run("models", "--url", f"127.0.0.1:{free_port()}", code=7).stderr


def test_a_terminal_gets_a_bar_and_an_interrupt_leaves_the_training_running(run, server_url, name, tmp_path):
    noise = np.random.default_rng(0).normal(size=(5000, 4))
    np.savetxt(tmp_path / "noise.csv", noise, delimiter=",", header="a,b,c,y", comments="")
    slow = f"train noise.csv -t y -n {name} --algorithm svr --param C=1e3,1e4,1e5 --param gamma=10"
    screen, terminal = pty.openpty()
    variables = environment(url=server_url) | {"TERM": "xterm"}
    with subprocess.Popen([ORDINATE, *slow.split()], stderr=terminal, env=variables) as process:
        os.close(terminal)
        read_until(screen, b"running")
        process.send_signal(signal.SIGINT)
        read_until(screen, f"ordinate cancel {name}@1".encode())
    os.close(screen)
    assert process.returncode == 130
    assert run("cancel", f"{name}@1").stdout == f"{name}@1 is cancelled.\n"


def read_until(screen, text):
    shown = b""
    while text not in shown:
        shown += os.read(screen, 4096)
