"""What fitting candidates costs, in rough nanoseconds.

The formulas follow the solvers' own counts on several real tables. Hard problems take a few times more.
"""

from collections.abc import Sequence

from ordinate.algorithms.svr.interior_point import interior_work
from ordinate.algorithms.svr.kernels import value_cost
from ordinate.algorithms.svr.landmarks import MAX_LANDMARKS
from ordinate.algorithms.svr.relevance import relevance_work
from ordinate.algorithms.svr.solvers import MAX_EXACT_ROWS
from ordinate.schemas.params import Params

# A fit may take a few seconds, plus the work of computing its kernel matrix this many times.
_LEAST_WORK_LIMIT = 3e9
_MATRICES_IN_WORK_LIMIT = 300
# Here the estimate of the work reaches the work limit.
_MAX_DIFFICULTY = 1e5


def work_limit(row_count: int, term_count: int) -> float:
    return _LEAST_WORK_LIMIT + _MATRICES_IN_WORK_LIMIT * row_count**2 * value_cost(term_count)


def path_work(row_count: int, term_count: int, path: Sequence[Params]) -> float:
    """For candidates that share a kernel."""
    scaling = relevance_work(row_count, term_count) if path[0]["relevance"] else 0
    return scaling + _solving_work(row_count, term_count, path)


def _solving_work(row_count: int, term_count: int, path: Sequence[Params]) -> float:
    if path[0]["kernel"] == "linear":
        return len(path) * min(interior_work(row_count, term_count), _exact_work(row_count, term_count, path))
    if row_count <= MAX_EXACT_ROWS:
        return _exact_work(row_count, term_count, path)
    one_pass = row_count * MAX_LANDMARKS * (value_cost(term_count) + 0.3)
    return 350 * MAX_LANDMARKS**2 + 12 * one_pass * len(path)


def _exact_work(row_count: int, term_count: int, path: Sequence[Params]) -> float:
    # Wide tables are read from the cache, so the width counts in full only once.
    matrix, reread = (row_count**2 * value_cost(count) for count in (term_count, min(term_count, 20)))
    solves = sum(3e5 + reread * (0.4 + _difficulty(params, term_count) ** 0.5) for params in path)
    return float(1.5 * matrix + solves)


def _difficulty(params: Params, term_count: int) -> float:
    """`C` times `gamma` in units of the usual one. The solver's work grows with it."""
    if params["kernel"] != "rbf" or isinstance(params["gamma"], str):
        return min(float(params["C"]), _MAX_DIFFICULTY)
    return min(float(params["C"] * params["gamma"] * min(term_count, 20)), _MAX_DIFFICULTY)
