"""The one way that this package calls numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# For signatures: a float64 matrix in C order that a kernel only reads, so that it need not be writable.
READ_MATRIX = "Array(f8, 2, 'C', readonly=True)"

# Full fastmath would assume that there is no NaN.
_REORDERING = {"reassoc", "contract"}


def kernel(signature: str, *, reorder: bool = False) -> Callable[[Function], Function]:
    """Compile for one signature at import, through the disk cache, so that no call waits for it."""
    return _compiler(signature, reorder=reorder, cache=True)


def kernel_for(*examples: object) -> Callable[[Function], Function]:
    """A `kernel` for arguments of the same types as these; named tuples have no signature as text."""
    return _compiler(tuple(map(numba.typeof, examples)), reorder=False, cache=True)


def helper(*, reorder: bool = False, inline: bool = False) -> Callable[[Function], Function]:
    """Compile as a part of the kernels that call it."""
    return _compiler(None, reorder=reorder, inline="always" if inline else "never")


def _compiler(signature: object, *, reorder: bool, **options: Any) -> Callable[[Function], Function]:
    fastmath = _REORDERING if reorder else False
    decorator = numba.njit(signature, nogil=True, error_model="numpy", fastmath=fastmath, **options)
    return cast(Callable[[Function], Function], decorator)
