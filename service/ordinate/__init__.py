"""Ordinate: post a table, get a live regression model."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ordinate.client.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> "type[Client]":
    """The client loads on first use, since every server process and command imports this package."""
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ordinate.client.client import Client

    return Client
