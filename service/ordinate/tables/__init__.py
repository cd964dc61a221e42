"""Bytes to typed columns, and predictions back to bytes.

The names here load polars when they are first used: a process that serves only JSON never needs it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ordinate.tables.read import Batch, read_batch, read_packed, read_table
    from ordinate.tables.readers.detect import first_lines
    from ordinate.tables.write import kept_as_json, write_arrow, write_csv
else:
    _MODULES = {
        **dict.fromkeys(["Batch", "read_batch", "read_packed", "read_table"], "read"),
        **dict.fromkeys(["kept_as_json", "write_arrow", "write_csv"], "write"),
        "first_lines": "readers.detect",
    }

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


__all__ = [
    "Batch",
    "first_lines",
    "kept_as_json",
    "read_batch",
    "read_packed",
    "read_table",
    "write_arrow",
    "write_csv",
]
