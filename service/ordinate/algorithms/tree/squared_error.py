"""Grows a squared-error tree: CART (Breiman et al. 1984) on columns that are sorted once.

A node owns one span of positions in every column's entries. Splitting it partitions each span stably,
so its children are sorted too. Indices are unsigned because numba checks signed ones for wrapping.
"""

from heapq import heappop, heappush

import numpy as np
from numpy import uint32, uint64

from ordinate.algorithms.base import FitProblem
from ordinate.algorithms.tree.growth import UNLIMITED, GrownTree, GrowthLimits, midpoints, row_sizes
from ordinate.algorithms.tree.predictor import TreePredictor
from ordinate.algorithms.tree.sorting import ROW_BITS, SortedColumns
from ordinate.algorithms.tree.workspace import Nodes, Workspace
from ordinate.arrays import Floats
from ordinate.compiled import bare_helper, kernel_for

# Gains this close are a tie, which the first column and threshold win: rounding must not choose.
_TIE = 1 - 1e-10
# A cut that gains nothing may lead to one that does, so it must rank above a cut that cannot be made.
_LEAST_GAIN = 1e-200
_ONE = uint64(1)


def grow_squared(
    problem: FitProblem, factors: Floats, entries: SortedColumns, limits: GrowthLimits
) -> GrownTree:
    """`factors` standardise the targets. The `entries` are left out of order."""
    X, y = problem.X, problem.y
    room = max(int(row_sizes(problem.row_weights).sum() / limits.min_leaf), 1)
    leaves = min(len(y), room, limits.max_leaves, 2 ** min(limits.max_depth, 31))
    nodes = Nodes.allocate(2 * leaves - 1, y.shape[1])
    count = _grow(nodes, Workspace.allocate(entries, y, factors, problem.weights), limits)
    nodes = Nodes._make(array[:count] for array in nodes)
    is_split = nodes.left != np.arange(count)
    term, threshold = nodes.term * is_split, np.full(count, np.inf)
    sides = (X[rows[is_split], term[is_split]] for rows in (nodes.row_below, nodes.row_above))
    threshold[is_split] = midpoints(*sides)
    tree = TreePredictor(term, threshold, nodes.left.copy(), nodes.value.copy(), nodes.row_count.copy())
    return GrownTree(tree, nodes.gain, nodes.size)


@bare_helper()
def _weight(work: Workspace, row: uint32) -> float:
    return float(work.weights[row]) if len(work.weights) else 1.0


@bare_helper()
def _measure(nodes: Nodes, work: Workspace, node: int, term: int) -> None:
    """Store the node's weight and size."""
    start, count = uint64(nodes.start[node]), uint64(nodes.row_count[node])
    if len(work.weights):
        nodes.weight[node] = nodes.size[node] = 0
        for position in range(start, start + count):
            row = uint32(work.entries[term, position])
            nodes.weight[node] += work.weights[row]
            nodes.size[node] += work.sizes[row]
    else:
        nodes.weight[node] = nodes.size[node] = count


@bare_helper()
def _centre(nodes: Nodes, work: Workspace, node: int, term: int) -> float:
    """Store the node's mean and its rows' deviations. Gives its error, or -1 if its targets are all equal."""
    start, count = uint64(nodes.start[node]), uint64(nodes.row_count[node])
    error, varies = 0.0, False
    for target in range(len(work.y)):
        first, total = work.y[target, uint32(work.entries[term, start])], 0.0
        for position in range(start, start + count):
            row = uint32(work.entries[term, position])
            difference = work.y[target, row] - first
            total += difference * _weight(work, row)
            varies |= difference != 0
        shift, factor = total / nodes.weight[node], work.factors[target]
        nodes.value[node, target] = first + shift
        for position in range(start, start + count):
            row = uint32(work.entries[term, position])
            deviation = (work.y[target, row] - first - shift) * factor
            work.centred[target, row] = deviation * _weight(work, row)
            error += deviation * deviation * _weight(work, row)
    return error if varies else -1.0


@bare_helper()
def _is_constant(entries: SortedColumns, term: int, start: uint64, count: uint64) -> bool:
    return bool(entries[term, start] >> ROW_BITS == entries[term, start + count - _ONE] >> ROW_BITS)


@bare_helper()
def _scan(work: Workspace, term: int, start: uint64, cuts: uint64, slot: int) -> float:
    """Store the gain of a cut after each position, or 0 where none can be made. Gives the largest."""
    entries, gains, last = work.entries, work.gains, len(work.y) - 1
    for target in range(last):
        total = 0.0
        for cut in range(cuts):
            total += work.centred[target, uint32(entries[term, start + cut])]
            gains[slot, cut] = total * total + (gains[slot, cut] if target else _LEAST_GAIN)
    total, best = 0.0, 0.0
    for cut in range(cuts):
        entry = entries[term, start + cut]
        total += work.centred[last, uint32(entry)]
        differs = entry >> ROW_BITS != entries[term, start + cut + _ONE] >> ROW_BITS
        gain = (total * total + (gains[slot, cut] if last else _LEAST_GAIN)) * (work.balance[cut] * differs)
        gains[slot, cut] = gain
        best = max(best, gain)
    return best


@bare_helper()
def _balance(nodes: Nodes, node: int, weight: float, size: float, min_leaf: int) -> float:
    """What turns one side's squared sum into a cut's gain, given that side's weight and size."""
    other = nodes.weight[node] - weight
    allowed = min(size, nodes.size[node] - size) >= min_leaf * _TIE and other > 0
    return float(nodes.weight[node] / (weight * other)) if allowed else 0.0


@bare_helper()
def _fill_balance(nodes: Nodes, work: Workspace, node: int, term: int, min_leaf: int) -> None:
    start, weight, size = uint64(nodes.start[node]), 0.0, 0.0
    for cut in range(uint64(nodes.row_count[node])):
        row = uint32(work.entries[term, start + cut])
        weight += work.weights[row]
        size += work.sizes[row]
        work.balance[cut] = _balance(nodes, node, weight, size, min_leaf)


@bare_helper()
def _tally(work: Workspace, start: uint64, count: uint64) -> None:
    """Sum and count the node's rows for every indicator at once."""
    _, marks, sums, counts, weights, sizes = work.indicators
    for target in range(len(sums) if marks.shape[1] else 0):
        for term in range(len(counts)):
            sums[target, term] = counts[term] = weights[term] = sizes[term] = 0
        for position in range(start, start + count):
            row = uint32(work.entries[0, position])
            for mark in range(marks.shape[1]):
                term = marks[row, mark]
                sums[target, term] += work.centred[target, row]
                counts[term] += 1
                if len(work.weights):
                    weights[term] += work.weights[row]
                    sizes[term] += work.sizes[row]


@bare_helper()
def _indicator_gain(nodes: Nodes, work: Workspace, node: int, term: int, min_leaf: int) -> float:
    _, _, sums, counts, weights, sizes = work.indicators
    weight = size = float(counts[term])
    if len(work.weights):
        weight, size = weights[term], sizes[term]
    squares = _LEAST_GAIN
    for target in range(len(sums)):
        squares += sums[target, term] ** 2
    return squares * _balance(nodes, node, weight, size, min_leaf)


@bare_helper()
def _choose_split(nodes: Nodes, work: Workspace, node: int, error: float, min_leaf: int) -> float:
    """Store the node's best split. Gives its gain, or 0 if it has none."""
    start, count = uint64(nodes.start[node]), uint64(nodes.row_count[node])
    cuts, rows = count - (_ONE if len(work.weights) else uint64(min_leaf)), float(count)
    # Without weights, every column has the same balance.
    for cut in range(cuts):
        left = float(cut + _ONE)
        work.balance[cut] = rows / (left * (rows - left)) * (left >= min_leaf)
    _tally(work, start, count)
    best, best_term, slot = 0.0, 0, 0
    for term in range(len(work.entries)):
        if work.indicators.includes[term]:
            gain = _indicator_gain(nodes, work, node, term, min_leaf)
        elif _is_constant(work.entries, term, start, count):
            gain = 0.0
        else:
            if len(work.weights):
                _fill_balance(nodes, work, node, term, min_leaf)
            gain = _scan(work, term, start, cuts, slot)
        if gain * _TIE > best:
            best, best_term, slot = gain, term, 1 - slot
            if best >= error * _TIE:
                break
    if best > 0:
        nodes.term[node], nodes.gain[node] = best_term, best
        _place_cut(nodes, work, node, 1 - slot)
    return best


@bare_helper()
def _place_cut(nodes: Nodes, work: Workspace, node: int, slot: int) -> None:
    term, start = nodes.term[node], uint64(nodes.start[node])
    if work.indicators.includes[term]:
        nodes.left_count[node] = nodes.row_count[node] - work.indicators.counts[term]
        below, above = work.entries[term, 0], work.entries[term, -1]
    else:
        cut = uint64(0)
        while work.gains[slot, cut] < nodes.gain[node] * _TIE:
            cut += _ONE
        nodes.left_count[node] = cut + _ONE
        below, above = work.entries[term, start + cut], work.entries[term, start + cut + _ONE]
    nodes.row_below[node], nodes.row_above[node] = uint32(below), uint32(above)


@bare_helper()
def _mark_sides(nodes: Nodes, work: Workspace, node: int) -> None:
    start, term, marks = uint64(nodes.start[node]), nodes.term[node], work.indicators.marks
    for position in range(uint64(nodes.row_count[node])):
        if work.indicators.includes[term]:
            row, unmarked = uint32(work.entries[0, start + position]), True
            for mark in range(marks.shape[1]):
                unmarked &= marks[row, mark] != term
            work.goes_left[row] = unmarked
        else:
            work.goes_left[uint32(work.entries[term, start + position])] = position < nodes.left_count[node]


@bare_helper()
def _partition(nodes: Nodes, work: Workspace, node: int) -> None:
    """A constant column is passed over: whichever rows its span holds, it reads as constant below too."""
    entries, start, count = work.entries, uint64(nodes.start[node]), uint64(nodes.row_count[node])
    _mark_sides(nodes, work, node)
    for term in range(len(entries)):
        if term == nodes.term[node] or work.indicators.includes[term]:
            continue
        if term > 0 and _is_constant(entries, term, start, count):
            continue
        left, right = start, uint64(0)
        for position in range(start, start + count):
            entry = entries[term, position]
            goes_left = uint64(work.goes_left[uint32(entry)])
            entries[term, left] = work.spare[right] = entry
            left += goes_left
            right += _ONE - goes_left
        for position in range(right):
            entries[term, left + position] = work.spare[position]


@bare_helper()
def _may_split(nodes: Nodes, node: int, limits: GrowthLimits) -> bool:
    enough_rows = nodes.size[node] >= max(limits.min_split, 2 * limits.min_leaf)
    return bool(enough_rows and nodes.depth[node] < limits.max_depth)


@bare_helper()
def _open(nodes: Nodes, work: Workspace, node: int, term: int, limits: GrowthLimits) -> bool:
    """Make the node a leaf, reading its rows from `term`'s span, and say whether it has a split to make."""
    nodes.left[node] = node
    _measure(nodes, work, node, term)
    error = _centre(nodes, work, node, term)
    # A branch cannot gain more than the node's whole error, so pruning would only take it away again.
    if error < limits.ccp_alpha or not _may_split(nodes, node, limits):
        return False
    gain = _choose_split(nodes, work, node, error, limits.min_leaf)
    return gain > 0 and gain >= limits.min_gain * _TIE


@bare_helper()
def _split(nodes: Nodes, work: Workspace, node: int, left: int, limits: GrowthLimits) -> int:
    """Gives a term whose spans hold the two children's rows."""
    count, term = nodes.left_count[node], int(nodes.term[node])
    nodes.left[node] = left
    nodes.start[left], nodes.start[left + 1] = nodes.start[node], nodes.start[node] + count
    nodes.row_count[left], nodes.row_count[left + 1] = count, nodes.row_count[node] - count
    nodes.depth[left] = nodes.depth[left + 1] = nodes.depth[node] + 1
    # Two leaves need only the column that is already in order. Weighted sizes are not known this early.
    nodes.size[left], nodes.size[left + 1] = nodes.row_count[left], nodes.row_count[left + 1]
    goes_on = len(work.weights) > 0 or _may_split(nodes, left, limits) or _may_split(nodes, left + 1, limits)
    if goes_on or work.indicators.includes[term]:
        _partition(nodes, work, node)
        term = 0
    return term


@kernel_for(
    Nodes.allocate(1, 1),
    Workspace.allocate(np.zeros((1, 1), uint64), np.zeros((1, 1)), np.ones(1), None),
    GrowthLimits(1, 1, 1, 1, 0.0, 0.0),
)
def _grow(nodes: Nodes, work: Workspace, limits: GrowthLimits) -> int:
    """Best first if the leaves are limited, else depth first, which stays in cache. Gives the node count."""
    best_first = limits.max_leaves < UNLIMITED
    nodes.row_count[0] = work.y.shape[1]
    waiting = [(0.0, 0)]
    first, count, term = 0, 1, 0
    waiting.pop()
    while True:
        for child in range(first, count):
            if _open(nodes, work, child, term, limits):
                heappush(waiting, (-(nodes.gain[child] if best_first else float(child)), child))
        if not waiting or count >= 2 * limits.max_leaves - 1:
            return count
        node = heappop(waiting)[1]
        term = _split(nodes, work, node, count, limits)
        first, count = count, count + 2
