"""The one way that this package calls numba."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

# For signatures: arrays in C order that a kernel only reads, so that they need not be writable.
READ_INDICES = "Array(u4, 1, 'C', readonly=True)"
READ_VECTOR = "Array(f8, 1, 'C', readonly=True)"
READ_MATRIX = "Array(f8, 2, 'C', readonly=True)"

# Full fastmath would assume that there is no NaN.
_REORDERING = {"reassoc", "contract"}


def kernel(signature: str | tuple[Any, ...], *, reorder: bool = False) -> Callable[[Function], Function]:
    """Compile for one signature at import, through the disk cache, so that no call waits for it."""

    def compile_now(function: Function) -> Function:
        # numba names a cache file after the function, and watches only the function's own source file.
        function.__qualname__ += f"_{_checksum(function):08x}"
        dispatcher: Any = _compiler(reorder=reorder)(function)
        # With no folder to write to, each start compiles afresh.
        with suppress(RuntimeError):
            dispatcher.enable_caching()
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


@cache
def _checksum(function: Callable[..., Any]) -> int:
    """Of what is compiled into a function: its file, and the helpers, types and constants that it names."""
    named: list[Any] = [function.__globals__.get(name) for name in _global_names(function.__code__)]
    package = function.__module__.partition(".")[0]
    parts: list[object] = [_file_checksum(__file__), _file_checksum(inspect.getfile(function))]
    for value in [*named, *function.__annotations__.values()]:
        module = inspect.getmodule(value)
        if is_jitted(value):
            parts.append(_checksum(value.py_func))
        elif module is None:
            parts.append(value)
        elif module.__name__.partition(".")[0] == package:
            parts.append(_file_checksum(inspect.getfile(module)))
    return crc32(repr(parts).encode())


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


@cache
def _file_checksum(path: str) -> int:
    return crc32(Path(path).read_bytes())
