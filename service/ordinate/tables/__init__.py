"""Bytes to typed columns, and predictions back to bytes.

The names here load polars when they are first used: a process that serves only JSON never needs it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ordinate.tables.read import Batch, read_batch, read_table, read_times
    from ordinate.tables.write import write_arrow, write_csv
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.{'write' if name.startswith('write') else 'read'}"), name)


__all__ = ["Batch", "read_batch", "read_table", "read_times", "write_arrow", "write_csv"]
