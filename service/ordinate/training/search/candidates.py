"""The former name of `search`."""

from ordinate.training.search.search import search

__all__ = ["search"]
