"""Sequential minimal optimisation of one block of the dual problem, with its kernel values at hand.

The dual is: minimise `w'Kw / 2 - y'w + epsilon * |w|` over weights in `[-C, C]` that add up to zero.
With the residual `y - Kw`, raising a weight gains its `rise` per unit and lowering one costs its
`fall`. The gap, the largest rise less the smallest fall, is at most zero at the optimum. Pairs are
chosen by second-order gain (Fan, Chen and Lin 2005).
"""

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.svr.simd import (
    WIDTH,
    aligned,
    filled,
    larger,
    largest,
    load,
    smaller,
    smallest,
    store,
    tag_of,
    tagged,
)
from ordinate.arrays import Floats
from ordinate.compiled import helper, kernel

Rows = NDArray[np.int64]

# A block of this size stays near the processor. It may not pass `TAG_LIMIT`.
BLOCK_ROWS = 512

# Stands for infinity at a bound; a tag would turn infinity into NaN.
BARRED = 1e300
# Over-relaxation: any factor below 2 still descends, and this one saves a third of the steps.
_OVERSHOOT = 1.5
# As in libsvm, for equal rows and for kernels that are not positive definite.
_LEAST_CURVATURE = 1e-12


@helper()
def _rise_offset(weight: float, C: float, epsilon: float) -> float:
    return -BARRED if weight >= C else epsilon if weight < 0 else -epsilon


@kernel("UniTuple(f8[::1], 2)(f8[::1], f8[::1], f8, f8)")
def slopes(weights: Floats, residuals: Floats, C: float, epsilon: float) -> tuple[Floats, Floats]:
    """Each weight's rise and fall."""
    rise, fall = np.empty(len(weights)), np.empty(len(weights))
    for i in range(len(weights)):
        rise[i] = residuals[i] + _rise_offset(weights[i], C, epsilon)
        fall[i] = residuals[i] - _rise_offset(-weights[i], C, epsilon)
    return rise, fall


# The rows of a block's state.
_RESIDUAL, _RISE_OFFSET, _FALL_OFFSET, _HALF_DIAGONAL = range(4)


@helper()
def _set_offsets(state: Floats, i: int, weight: float, C: float, epsilon: float) -> None:
    state[_RISE_OFFSET, i] = _rise_offset(weight, C, epsilon)
    state[_FALL_OFFSET, i] = -_rise_offset(-weight, C, epsilon)


@helper()
def _new_state(K: Floats, weights: Floats, residuals: Floats, C: float, epsilon: float) -> Floats:
    state = aligned(4 * K.shape[1]).reshape(4, K.shape[1])
    for i in range(len(weights)):
        state[_RESIDUAL, i], state[_HALF_DIAGONAL, i] = residuals[i], K[i, i] / 2
        _set_offsets(state, i, weights[i], C, epsilon)
    for i in range(len(weights), K.shape[1]):
        state[_RESIDUAL, i], state[_HALF_DIAGONAL, i] = 0.0, 0.0
        state[_RISE_OFFSET, i], state[_FALL_OFFSET, i] = -BARRED, BARRED
    return state


@helper(inline=True)
def _shift(K: Floats, state: Floats, i: int, j: int, step: float) -> tuple[int, float]:
    """Update the residuals for a step from `j` to `i`; returns the steepest riser, and the gap."""
    size = K.shape[1]
    rise, fall = filled(-BARRED), filled(BARRED)
    for at in range(0, size, WIDTH):
        residual = load(state, at) - (load(K, i * size + at) - load(K, j * size + at)) * step
        store(state, at, residual)
        rise = larger(tagged(residual + load(state, _RISE_OFFSET * size + at), at), rise)
        fall = smaller(residual + load(state, _FALL_OFFSET * size + at), fall)
    riser = tag_of(largest(rise))
    return riser, state[_RESIDUAL, riser] + state[_RISE_OFFSET, riser] - smallest(fall)


@helper(inline=True)
def _best_partner(K: Floats, state: Floats, i: int) -> int:
    size = K.shape[1]
    rise, half_diagonal = state[_RESIDUAL, i] + state[_RISE_OFFSET, i], state[_HALF_DIAGONAL, i]
    best = filled(0.0)
    for at in range(0, size, WIDTH):
        slope = larger(rise - load(state, at) - load(state, _FALL_OFFSET * size + at), 0.0)
        curvature = half_diagonal + load(state, _HALF_DIAGONAL * size + at) - load(K, i * size + at)
        best = larger(tagged(slope * slope / larger(curvature, _LEAST_CURVATURE), at), best)
    return tag_of(largest(best))


@helper(inline=True)
def _step_pair(K: Floats, state: Floats, weights: Floats, i: int, j: int, C: float) -> float:
    """Move weight from `j` to `i`, past the best point or up to the first kink, which is hit exactly."""
    slope = state[_RESIDUAL, i] + state[_RISE_OFFSET, i] - state[_RESIDUAL, j] - state[_FALL_OFFSET, j]
    curvature = 2 * max(state[_HALF_DIAGONAL, i] + state[_HALF_DIAGONAL, j] - K[i, j], _LEAST_CURVATURE)
    ceiling, floor = 0.0 if weights[i] < 0 else C, 0.0 if weights[j] > 0 else -C
    above, below = ceiling - weights[i], weights[j] - floor
    step: float = min(_OVERSHOOT * slope / curvature, above, below)
    weights[i] = ceiling if step == above else weights[i] + step
    weights[j] = floor if step == below else weights[j] - step
    return step


@kernel("i8(f8[:, ::1], f8[::1], f8[::1], f8, f8, f8, i8)")
def solve_block(
    K: Floats, weights: Floats, residuals: Floats, C: float, epsilon: float, goal: float, max_steps: int
) -> int:
    """Improve `weights` and `residuals` in place until the gap is `goal`; returns the steps taken.

    `K` is `(rows, padded rows)`, with at most `BLOCK_ROWS` rows.
    """
    state = _new_state(K, weights, residuals, C, epsilon)
    i, j, step, steps = 0, 0, 0.0, 0
    while True:
        i, gap = _shift(K, state, i, j, step)
        if not gap > goal or steps == max_steps:
            break
        j = _best_partner(K, state, i)
        if max(i, j) >= len(weights):  # Padding wins only after an overflow.
            break
        step = _step_pair(K, state, weights, i, j, C)
        _set_offsets(state, i, weights[i], C, epsilon)
        _set_offsets(state, j, weights[j], C, epsilon)
        steps += 1
    for i in range(len(weights)):
        residuals[i] = state[_RESIDUAL, i]
    return steps
