"""Runs each page's `sh` and `python` blocks in order. A block that must not run is fenced as `bash`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from ordinate import Client
from tests.support.calls import ROOT
from tests.support.database import sql

BLOCK = re.compile(r"^ *```(sh|python)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())
]
# Variables carry over from one block to the next through a file.
SCRIPT = """\
set -aeuo pipefail
shopt -s inherit_errexit
curl() {{ command curl --fail --silent --show-error "$@"; }}
touch ~/.variables && source ~/.variables
{code}
export -p > ~/.variables
"""


@pytest.fixture
def folder(tmp_path, server_url, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for variable in [name for name in os.environ if name.startswith("ORDINATE_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("ORDINATE_URL", server_url)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, folder, sqlite_server, server_url):
    blocks = BLOCK.findall(page.read_text())
    delete_models(sqlite_server, named_in=" ".join(code for _, code in blocks))
    namespace = {"__name__": "__main__"}
    for language, written in blocks:
        code = re.sub(r"(localhost|127\.0\.0\.1):8000", server_url.removeprefix("http://"), dedent(written))
        if language == "python":
            exec(compile(code, f"<{page.name}>", "exec"), namespace)
        else:
            run_shell(code, folder)


def delete_models(server, named_in):
    """A page counts versions from 1, as on a new server."""
    words = set(re.findall(r"[\w-]+", named_in))
    with Client(server.url) as client:
        for name in words.intersection(model.name for model in client.models()):
            client.delete_model(name, force=True)
            reset = "UPDATE models SET last_number = 0, overruled_up_to = 0 WHERE name = :name"
            sql(server.database_url, reset, name=name)


def run_shell(code, folder):
    result = subprocess.run(
        ["bash", "-c", SCRIPT.format(code=code)],
        env=os.environ | {"HOME": str(folder), "NO_PROXY": "127.0.0.1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
    )
    assert result.returncode == 0, f"{code}\n{result.stderr.decode(errors='replace')}"
