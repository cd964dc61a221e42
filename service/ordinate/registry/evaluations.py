"""Kept results of `evaluate`."""

from collections.abc import Collection

import sqlalchemy as sa

from ordinate.registry import versions
from ordinate.registry.changes import VersionEntry
from ordinate.registry.paging import PageRequest, page
from ordinate.registry.schema import evaluations, now
from ordinate.schemas.common import Page
from ordinate.schemas.metrics import Scores
from ordinate.schemas.monitoring import Assessment, Evaluation


def add(connection: sa.Connection, version: VersionEntry, assessment: Assessment) -> Evaluation:
    version_id = versions.row_of(connection, version.model, version.number).id
    last = sa.select(sa.func.max(evaluations.c.number)).where(evaluations.c.version_id == version_id)
    number = (connection.scalar(last) or 0) + 1
    result = {"assessment": assessment.model_dump(mode="json"), "created_at": now()}
    connection.execute(evaluations.insert(), {"version_id": version_id, "number": number, **result})
    return list_page(connection, version, PageRequest(limit=1)).items[0]


def list_page(connection: sa.Connection, version: VersionEntry, window: PageRequest) -> Page[Evaluation]:
    owner = {"model": version.model, "version": version.number}
    return page(
        connection,
        evaluations.select().where(evaluations.c.version_id == version.id),
        evaluations.c.number,
        window,
        lambda rows: [
            Evaluation(id=r.number, created_at=r.created_at, **owner, **r.assessment) for r in rows
        ],
    )


def latest_scores(
    connection: sa.Connection, version_ids: Collection[str]
) -> dict[str, tuple[dict[str, Scores], dict[str, float | None]]]:
    """The scores and the coverage of each version's last evaluation, without its bulky drift."""
    version_id, number, assessment = evaluations.c["version_id", "number", "assessment"]
    newest = (
        sa.select(version_id, sa.func.max(number)).where(version_id.in_(version_ids)).group_by(version_id)
    )
    query = sa.select(version_id, assessment["scores"], assessment["coverage"])
    rows = connection.execute(query.where(sa.tuple_(version_id, number).in_(newest)))
    return {
        key: ({target: Scores(**figures) for target, figures in scores.items()}, coverage)
        for key, scores, coverage in rows
    }
