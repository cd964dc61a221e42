"""Run benchmarks and print Markdown tables.

A suite is a module of this package with a function `run(quick) -> Iterator[Row]`, or several named
`run_NAME`. Each suite gets a fresh process, pinned to one core unless the module sets `CORES`.
"""

import argparse
import ast
import importlib
import os
import subprocess
import sys
import traceback
from functools import partial
from pathlib import Path

from benchmarks.harness import HEADER, NO_TELEMETRY, PEERS, ROOT, Skipped, peer_python, timed


def discover() -> dict[str, ast.Module]:
    """Every suite, parsed and not imported, so that one which cannot be imported spoils no other."""
    modules = {path.stem: ast.parse(path.read_text()) for path in sorted(Path(__file__).parent.glob("*.py"))}
    return {suite: module for suite, module in modules.items() if benchmarks_of(suite, module)}


def benchmarks_of(suite: str, module: ast.Module) -> dict[str, str]:
    """Each benchmark's name on the command line, and its function's."""
    functions = [node.name for node in module.body if isinstance(node, ast.FunctionDef)]
    return {
        suite + name.removeprefix("run").replace("_", ".", 1): name
        for name in functions
        if name.partition("_")[0] == "run"
    }


def cores_of(module: ast.Module) -> int:
    for node in module.body:
        match node:
            case ast.Assign(targets=[ast.Name("CORES")], value=ast.Constant(int(cores))):
                return cores
    return 1


def print_rows(suite: str, function: str, quick: bool) -> bool:
    """Print one benchmark's rows as they come. Returns whether it ran without an error."""
    try:
        for row in getattr(importlib.import_module(f"benchmarks.{suite}"), function)(quick):
            print(row.markdown(), flush=True)
    except Skipped as reason:
        print(f"| {function} | | | | | skipped | {reason} |", flush=True)
    except Exception as error:
        traceback.print_exc()
        print(f"| {function} | | | | | **failed** | {type(error).__name__} |", flush=True)
        return False
    return True


def print_table(suite: str, functions: list[str], quick: bool) -> None:
    print(f"## {suite}\n\n{HEADER}", flush=True)
    succeeded = [print_rows(suite, function, quick) for function in functions]
    sys.exit(not all(succeeded))


def in_new_process(suite: str, functions: list[str], quick: bool, cores: int) -> bool:
    """Thread pools size themselves at import, so the process must be born with its affinity."""
    code = f"from benchmarks.__main__ import print_table; print_table({suite!r}, {functions!r}, {quick})"
    pin = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
    timing = timed(lambda: subprocess.call([sys.executable, "-c", code], cwd=ROOT, preexec_fn=pin))
    print(f"\nThe suite took {timing.seconds:.0f} s.\n", flush=True)
    return not timing.result


def parse_arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", epilog=f"Benchmarks: {' '.join(names)}")
    parser.add_argument("names", nargs="*", help="suites or single benchmarks (default: all)")
    parser.add_argument("--quick", action="store_true", help="smaller inputs and fewer repeats")
    parser.add_argument("--install", action="store_true", help="only build the peers' environments")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*names, *(name.partition(".")[0] for name in names)}:
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}; see --help")
    return arguments


def main() -> int:
    suites = discover()
    arguments = parse_arguments([name for suite in suites for name in benchmarks_of(suite, suites[suite])])
    os.environ.update(NO_TELEMETRY)
    for override in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # They would hold BLAS to slower kernels.
        os.environ.pop(override, None)
    if arguments.install:
        for requirements in sorted(PEERS.glob("*.txt")):
            peer_python(requirements.stem)
        return 0
    wanted, succeeded = set(arguments.names or suites), []
    for suite, module in suites.items():
        functions = [
            function for name, function in benchmarks_of(suite, module).items() if wanted & {suite, name}
        ]
        if functions:
            succeeded.append(in_new_process(suite, functions, arguments.quick, cores_of(module)))
    return int(not all(succeeded))


if __name__ == "__main__":
    sys.exit(main())
