"""Sequential minimal optimisation of one block of the dual problem, with its kernel values at hand.

With `beta` for alpha - alpha*, the dual is: minimise `beta'K beta / 2 - y'beta + epsilon * |beta|` over
coefficients that add up to zero, each within its row's `C` of zero. With the residual `y - K beta`, raising
a coefficient gains `up` per unit and lowering one costs `down`. The gap, the largest `up` less the smallest
`down`, is at most zero at the optimum. Pairs are chosen by second-order gain (Fan, Chen and Lin 2005).
"""

import numpy as np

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

# A block of this size stays near the processor. It may not pass `TAG_LIMIT`.
BLOCK_ROWS = 512

# Stands for infinity at a bound; a tag would turn infinity into NaN.
AT_BOUND = 1e300
# Over-relaxation: any factor below 2 still descends, and this one saves a third of the steps.
_OVERSHOOT = 1.5
# As in libsvm, for equal rows and for kernels that are not positive definite.
_LEAST_CURVATURE = 1e-12


@helper()
def _up_offset(beta: float, C: float, epsilon: float) -> float:
    return -AT_BOUND if beta >= C else epsilon if beta < 0 else -epsilon


@kernel("UniTuple(f8[::1], 2)(f8[::1], f8[::1], f8[::1], f8)")
def slopes(beta: Floats, residuals: Floats, C: Floats, epsilon: float) -> tuple[Floats, Floats]:
    """Each coefficient's `up` and `down`."""
    up, down = np.empty(len(beta)), np.empty(len(beta))
    for i in range(len(beta)):
        up[i] = residuals[i] + _up_offset(beta[i], C[i], epsilon)
        down[i] = residuals[i] - _up_offset(-beta[i], C[i], epsilon)
    return up, down


# The rows of a block's state.
_RESIDUAL, _UP_OFFSET, _DOWN_OFFSET, _HALF_DIAGONAL = range(4)


@helper()
def _set_offsets(state: Floats, i: int, beta: float, C: float, epsilon: float) -> None:
    state[_UP_OFFSET, i] = _up_offset(beta, C, epsilon)
    state[_DOWN_OFFSET, i] = -_up_offset(-beta, C, epsilon)


@helper()
def _new_state(K: Floats, beta: Floats, residuals: Floats, C: Floats, epsilon: float) -> Floats:
    state = aligned(4 * K.shape[1]).reshape(4, K.shape[1])
    for i in range(len(beta)):
        state[_RESIDUAL, i], state[_HALF_DIAGONAL, i] = residuals[i], K[i, i] / 2
        _set_offsets(state, i, beta[i], C[i], epsilon)
    for i in range(len(beta), K.shape[1]):
        state[_RESIDUAL, i], state[_HALF_DIAGONAL, i] = 0.0, 0.0
        state[_UP_OFFSET, i], state[_DOWN_OFFSET, i] = -AT_BOUND, AT_BOUND
    return state


@helper(inline=True)
def _shift(K: Floats, state: Floats, i: int, j: int, step: float) -> tuple[int, float]:
    """Update the residuals for a step from `j` to `i`; returns the row with the largest `up`, and the gap."""
    size = K.shape[1]
    up, down = filled(-AT_BOUND), filled(AT_BOUND)
    for at in range(0, size, WIDTH):
        residual = load(state, at) - (load(K, i * size + at) - load(K, j * size + at)) * step
        store(state, at, residual)
        up = larger(tagged(residual + load(state, _UP_OFFSET * size + at), at), up)
        down = smaller(residual + load(state, _DOWN_OFFSET * size + at), down)
    first = tag_of(largest(up))
    return first, state[_RESIDUAL, first] + state[_UP_OFFSET, first] - smallest(down)


@helper(inline=True)
def _best_partner(K: Floats, state: Floats, i: int) -> int:
    size = K.shape[1]
    up, half_diagonal = state[_RESIDUAL, i] + state[_UP_OFFSET, i], state[_HALF_DIAGONAL, i]
    best = filled(0.0)
    for at in range(0, size, WIDTH):
        slope = larger(up - load(state, at) - load(state, _DOWN_OFFSET * size + at), 0.0)
        curvature = half_diagonal + load(state, _HALF_DIAGONAL * size + at) - load(K, i * size + at)
        best = larger(tagged(slope * slope / larger(curvature, _LEAST_CURVATURE), at), best)
    return tag_of(largest(best))


@helper(inline=True)
def _step_pair(K: Floats, state: Floats, beta: Floats, i: int, j: int, C: Floats) -> float:
    """Move `beta` from `j` to `i`, past the best point or up to the first kink, which is hit exactly."""
    slope = state[_RESIDUAL, i] + state[_UP_OFFSET, i] - state[_RESIDUAL, j] - state[_DOWN_OFFSET, j]
    curvature = 2 * max(state[_HALF_DIAGONAL, i] + state[_HALF_DIAGONAL, j] - K[i, j], _LEAST_CURVATURE)
    ceiling, floor = 0.0 if beta[i] < 0 else C[i], 0.0 if beta[j] > 0 else -C[j]
    above, below = ceiling - beta[i], beta[j] - floor
    step: float = min(_OVERSHOOT * slope / curvature, above, below)
    beta[i] = ceiling if step == above else beta[i] + step
    beta[j] = floor if step == below else beta[j] - step
    return step


@kernel("i8(f8[:, ::1], f8[::1], f8[::1], f8[::1], f8, f8, i8)")
def solve_block(
    K: Floats, beta: Floats, residuals: Floats, C: Floats, epsilon: float, tolerance: float, max_steps: int
) -> int:
    """Improve `beta` and `residuals` in place until the gap is `tolerance`; returns the steps taken.

    `K` is `(rows, padded rows)`, with at most `BLOCK_ROWS` rows.
    """
    state = _new_state(K, beta, residuals, C, epsilon)
    i, j, step, steps = 0, 0, 0.0, 0
    while True:
        i, gap = _shift(K, state, i, j, step)
        if not gap > tolerance or steps == max_steps:
            break
        j = _best_partner(K, state, i)
        if max(i, j) >= len(beta):  # Padding wins only after an overflow.
            break
        step = _step_pair(K, state, beta, i, j, C)
        _set_offsets(state, i, beta[i], C[i], epsilon)
        _set_offsets(state, j, beta[j], C[j], epsilon)
        steps += 1
    for i in range(len(beta)):
        residuals[i] = state[_RESIDUAL, i]
    return steps
