"""Moving a stored model between servers."""

from pathlib import Path

import sqlalchemy as sa
from anyio.to_thread import run_sync

from ordinate.model import storage
from ordinate.model.model import Model
from ordinate.operations.session import Session
from ordinate.promotion.decision import Challenger
from ordinate.promotion.live_version import outcome_for
from ordinate.registry import jobs, versions
from ordinate.registry.blobs import Blob
from ordinate.registry.changes import VersionEntry
from ordinate.schemas.requests import ImportRequest
from ordinate.schemas.versions import Version


async def export(session: Session, ref: str) -> tuple[VersionEntry, bytes]:
    """Needs `admin`, since support vectors and the sample for plots are training rows."""
    session.caller.require("admin", ref)
    version = await session.services.catalog.version(ref)
    return version, await session.read(versions.stored_model, version.model, version.number)


async def import_model(session: Session, name: str, file: bytes | Path, request: ImportRequest) -> Version:
    session.caller.require("admin", name)
    model, blob = await run_sync(_load, file)

    def store(connection: sa.Connection, blob_id: str | None) -> Version:
        assert blob_id is not None
        version = versions.add(connection, name, model.card, request, key_name=session.caller.key_name)
        challenger = Challenger(version.number, request.promote, model)
        live = jobs.live_state(connection, name, version.number)
        outcome = outcome_for(name, challenger, live, lambda query, *args: query(connection, *args))
        jobs.succeed(connection, version.id, None, blob_id, outcome)
        return versions.get(connection, name, version.number)

    return await session.once_visible(name, await session.write_with(blob, store))


def _load(file: bytes | Path) -> tuple[Model, Blob]:
    data = file.read_bytes() if isinstance(file, Path) else file
    return storage.load(data), Blob.of(data)
