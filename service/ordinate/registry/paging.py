"""Keyset pages: a cursor is the last key of the page before, so changes never skip or repeat a row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa

from ordinate.errors import InvalidInput
from ordinate.schemas.common import MAX_VERSION, Page

Item = TypeVar("Item")
Row = sa.Row[*tuple[Any, ...]]
Select = sa.Select[*tuple[Any, ...]]


@dataclass(frozen=True)
class PageRequest:
    limit: int = 100
    cursor: str | None = None


def page(
    connection: sa.Connection,
    query: Select,
    key: sa.Column[Any],
    window: PageRequest,
    convert: Callable[[Sequence[Row]], list[Item]],
) -> Page[Item]:
    """Numbered rows come newest first, and named ones in the order of their names."""
    total = connection.scalar(sa.select(sa.func.count()).select_from(query.subquery()))
    numbered = isinstance(key.type, sa.Integer)
    if window.cursor is not None:
        query = query.where(key < _number(window.cursor) if numbered else key > window.cursor)
    rows = connection.execute(query.order_by(key.desc() if numbered else key).limit(window.limit + 1)).all()
    cursor = str(rows[window.limit - 1]._mapping[key]) if len(rows) > window.limit else None
    return Page(items=convert(rows[: window.limit]), next=cursor, total=total)


def _number(cursor: str) -> int:
    if not (cursor.isascii() and cursor.isdigit()):
        raise InvalidInput("This `cursor` is not from this list. Give the `next` of the page before.")
    return min(int(cursor), MAX_VERSION)
