"""The one way that this package calls numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# For signatures: arrays in C order that a kernel only reads, so that they need not be writable.
READ_INDICES = "Array(u4, 1, 'C', readonly=True)"
READ_VECTOR = "Array(f8, 1, 'C', readonly=True)"
READ_MATRIX = "Array(f8, 2, 'C', readonly=True)"

# Full fastmath would assume that there is no NaN.
_REORDERING = {"reassoc", "contract"}


def kernel(
    signature: str | tuple[Any, ...], *, reorder: bool = False, bare: bool = False
) -> Callable[[Function], Function]:
    """Compile for one signature at import, through the disk cache, so that no call waits for it.

    A `bare` one is like a `bare_helper`.
    """

    def compile_now(function: Function) -> Function:
        dispatcher: Any = _compiler(reorder=reorder, _nrt=not bare)(function)
        # With no folder to write to, each start compiles afresh.
        with suppress(RuntimeError):
            dispatcher._cache = _LightCache(function)
        dispatcher.compile(signature)
        dispatcher.disable_compile()
        return cast(Function, dispatcher)

    return compile_now


def kernel_for(*examples: object) -> Callable[[Function], Function]:
    """A `kernel` for arguments of the same types as these; named tuples have no signature as text."""
    return kernel(tuple(map(numba.typeof, examples)))


def helper(*, reorder: bool = False, inline: bool = False) -> Callable[[Function], Function]:
    """Compile as a part of the kernels that call it."""
    return _compiler(reorder=reorder, inline="always" if inline else "never")


def bare_helper() -> Callable[[Function], Function]:
    """A `helper` that makes and returns no array, and so need not count references to those it is given."""
    return _compiler(reorder=False, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def _compiler(*, reorder: bool, **options: Any) -> Callable[[Function], Function]:
    fastmath = _REORDERING if reorder else False
    decorator = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath, **options)
    return cast(Callable[[Function], Function], decorator)


class _LightCache(FunctionCache):
    """Loads machine code without the compiler's tables, which import SciPy and swell a serving process."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        # numba watches only a kernel's own file, but helpers and constants come from the files around it.
        self._cache_file._source_stamp = _folder_checksum(Path(function.__code__.co_filename).parent)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)  # type: ignore[no-untyped-call]


@cache
def _folder_checksum(folder: Path) -> int:
    sources = sorted({*folder.glob("*.py"), *folder.parent.glob("*.py"), Path(__file__)})
    return crc32(b"".join(path.read_bytes() for path in sources))
