"""Moving a stored model between servers."""

from pathlib import Path

import sqlalchemy as sa
from anyio.to_thread import run_sync

from ordinate.model import storage
from ordinate.operations.session import Session
from ordinate.promotion.compatibility import Interface
from ordinate.promotion.decision import promote
from ordinate.registry import jobs, versions
from ordinate.registry.blobs import Blob
from ordinate.registry.changes import VersionEntry
from ordinate.schemas.training import ImportRequest
from ordinate.schemas.versions import Card, Version


async def export(session: Session, ref: str) -> tuple[VersionEntry, bytes]:
    """Needs `admin`, since support vectors and the sample for plots are training rows."""
    session.caller.require("admin", ref)
    version = await session.services.catalog.version(ref)
    return version, await session.read(versions.stored_model, version.model, version.number)


async def import_model(session: Session, name: str, file: bytes | Path, request: ImportRequest) -> Version:
    session.caller.require("admin", name)
    card, interface, blob = await run_sync(_validated, file)

    def store(connection: sa.Connection, blob_id: str) -> Version:
        fields = request.model_dump(mode="json")
        number = versions.add(connection, name, card, fields, key_name=session.caller.key_name).number
        job = versions.row_of(connection, name, number)
        jobs.succeed(connection, job.id, job.attempt, card, blob_id)
        promote(connection, job, interface, verdicts={})
        return versions.get(connection, name, number)

    return await session.settled(name, await session.write_with(blob, store))


def _validated(file: bytes | Path) -> tuple[Card, Interface, Blob]:
    data = file.read_bytes() if isinstance(file, Path) else file
    model = storage.load(data)
    return model.card, Interface.of(model), Blob.of(data)
