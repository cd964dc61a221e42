"""The values that Python users put in tables."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

JSON_TYPES = {str, int, float, bool, type(None)}


def plain_cell(value: Any) -> Any:
    """A cell that JSON lacks as one that it has. pandas has two of its own for "no value"."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, Decimal | float):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
