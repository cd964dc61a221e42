"""The disk cache of compiled code."""

import subprocess
import sys

HELPERS = """
from ordinate.compiled import helper
OFFSET = {offset}
@helper()
def scaled(x):
    return x * {factor}
"""
KERNELS = """
from ordinate.compiled import kernel
from sample.helpers import OFFSET, scaled
@kernel("i8(i8)")
def calls_a_helper(x):
    return scaled(x)
@kernel("i8(i8)")
def uses_a_constant(x):
    return x + OFFSET
@kernel("i8(i8)")
def stands_alone(x):
    return x
for function in (calls_a_helper, uses_a_constant, stands_alone):
    print(function(1), "loaded" if function.stats.cache_hits else "compiled")
"""


def test_a_change_in_another_file_recompiles_only_the_kernels_that_use_it(tmp_path):
    package = tmp_path / "sample"
    package.mkdir()
    (package / "kernels.py").write_text(KERNELS)

    def run(factor, offset):
        (package / "helpers.py").write_text(HELPERS.format(factor=factor, offset=offset))
        command = [sys.executable, "-B", "-c", "import sample.kernels"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    assert run(factor=2, offset=10).splitlines() == ["2 compiled", "11 compiled", "1 compiled"]
    assert run(factor=3, offset=20).splitlines() == ["3 compiled", "21 compiled", "1 loaded"]
