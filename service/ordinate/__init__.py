"""Ordinate: post a table, get a live regression model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ordinate.version import __version__

__all__ = ["AsyncClient", "Client", "__version__", "load"]

if TYPE_CHECKING:
    from ordinate.client.clients import AsyncClient, Client
    from ordinate.exported_model import load
else:
    _HOMES = {"AsyncClient": "client.clients", "Client": "client.clients", "load": "exported_model"}

    def __getattr__(name: str) -> Any:
        """Each name loads on first use, since every server process and command imports this package."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
