"""Large values, in checksummed chunks: Postgres cannot return one of half a gigabyte."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import uuid4

import sqlalchemy as sa

from ordinate.registry.database import Database
from ordinate.registry.errors import Damaged
from ordinate.registry.schema import blob_chunks, blobs

_CHUNK_BYTES = 4 << 20


@dataclass(frozen=True)
class Blob:
    data: bytes = field(repr=False)
    sha256: str

    @classmethod
    def of(cls, data: bytes) -> "Blob":
        return cls(data, hashlib.sha256(data).hexdigest())


@contextmanager
def write_with(database: Database, blob: Blob) -> Iterator[tuple[sa.Connection, str]]:
    """A write transaction, and the blob's id. The blob is stored before the write lock is taken."""
    with database.write_large(len(blob.data)) as connection:
        blob_id = _put(connection, blob)
        database.lock(connection)
        yield connection, blob_id


def _put(connection: sa.Connection, blob: Blob) -> str:
    blob_id = uuid4().hex
    connection.execute(blobs.insert(), {"id": blob_id, "sha256": blob.sha256})
    view = memoryview(blob.data)
    for position, start in enumerate(range(0, len(view), _CHUNK_BYTES)):
        chunk = {"blob_id": blob_id, "position": position, "data": view[start : start + _CHUNK_BYTES]}
        connection.execute(blob_chunks.insert(), chunk)
    return blob_id


def get(connection: sa.Connection, blob_id: str, what: str) -> bytes:
    """`what` names the value if it turns out to be damaged."""
    own = blob_chunks.c.blob_id == blob_id
    buffer = io.BytesIO()
    for position in sorted(connection.scalars(sa.select(blob_chunks.c.position).where(own))):
        chunk = sa.select(blob_chunks.c.data).where(own, blob_chunks.c.position == position)
        buffer.write(connection.execute(chunk).scalar_one())
    blob = Blob.of(buffer.getvalue())
    if blob.sha256 != connection.scalar(sa.select(blobs.c.sha256).where(blobs.c.id == blob_id)):
        raise Damaged(what)
    return blob.data


def delete(connection: sa.Connection, blob_id: str) -> None:
    connection.execute(blobs.delete().where(blobs.c.id == blob_id))
