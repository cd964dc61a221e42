"""How each model's last training ended."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from ordinate.registry.schema import versions


class LastTraining(NamedTuple):
    """`held` says that it was meant to go live, and did not."""

    number: int
    failed: bool
    held: bool
    finished_at: datetime


def last_by_model(connection: sa.Connection, only: Collection[str] | None) -> dict[str, LastTraining]:
    """Those that were cancelled, or sent with `promote=never`, do not count."""
    rule = sa.func.coalesce(versions.c.request["promote"].as_string(), "")
    newest = sa.select(versions.c.model, sa.func.max(versions.c.number)).group_by(versions.c.model)
    newest = newest.where(versions.c.status.in_(["ready", "failed"]), rule != "never")
    if only is not None:
        newest = newest.where(versions.c.model.in_(only))
    facts = sa.select(*versions.c["model", "number", "status", "promotion", "finished_at"])
    return {
        row.model: LastTraining(
            number=row.number,
            failed=row.status == "failed",
            held=row.status == "ready" and not row.promotion["promoted"],
            finished_at=row.finished_at,
        )
        for row in connection.execute(facts.where(sa.tuple_(versions.c.model, versions.c.number).in_(newest)))
    }
