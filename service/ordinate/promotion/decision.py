"""Whether `live` moves to a version that has just become ready."""

import sqlalchemy as sa

from ordinate.names import LIVE
from ordinate.promotion.compatibility import Interface
from ordinate.registry import aliases, jobs, models, versions
from ordinate.registry.paging import Row
from ordinate.schemas.versions import Promotion


class VerdictNeeded(Exception):
    """`if_better` must first compare the new version with this one, which is live now."""

    def __init__(self, incumbent_version: int) -> None:
        self.incumbent_version = incumbent_version


def promote(
    connection: sa.Connection, job: Row, interface: Interface, verdicts: dict[int, Promotion]
) -> None:
    """Decide, record the decision and act on it. `verdicts` holds the gate's answers, by incumbent."""
    before = live_interface(connection, job.model)
    decision = _decide(connection, job, next(interface.breakages(before), None), verdicts)
    jobs.record_promotion(connection, job.id, decision, interface.after(before).model_dump(mode="json"))
    if decision.promoted:
        aliases.move(
            connection,
            job.model,
            LIVE,
            job.number,
            action="promote",
            reason=decision.reason,
            key=job.key_name,
        )


def live_interface(connection: sa.Connection, name: str) -> Interface:
    """Empty if no version is live."""
    rows = versions.live_rows(connection, [name])
    return Interface.model_validate(rows[0].interface if rows else {})


def _decide(
    connection: sa.Connection, job: Row, breakage: str | None, verdicts: dict[int, Promotion]
) -> Promotion:
    rule = job.request.get("promote", "if_compatible")
    live = aliases.of_model(connection, job.model).get(LIVE)
    if rule == "never":
        return Promotion(promoted=False, reason="The request said `promote=never`.")
    if models.is_overruled(connection, job.model, job.number):
        return Promotion(promoted=False, reason="Someone moved `live` after this training was accepted.")
    if live is None:
        return Promotion(promoted=True, reason="No version was live.")
    if live > job.number:
        return Promotion(promoted=False, reason=f"The newer version {live} is live.")
    if rule == "always":
        return Promotion(promoted=True, reason="The request said `promote=always`.")
    if breakage:
        way_out = f"PUT /models/{job.model}/aliases/live once they are ready."
        return Promotion(
            promoted=False, reason=f"Callers of version {live} would break: {breakage}. {way_out}"
        )
    if rule == "if_compatible":
        return Promotion(promoted=True, reason=f"Callers of version {live} keep working.")
    if live not in verdicts:
        raise VerdictNeeded(live)
    return verdicts[live]
