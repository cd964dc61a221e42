"""Whether `live` moves to a version that has just become ready."""

import sqlalchemy as sa

from ordinate.registry import aliases, jobs, models, versions
from ordinate.registry.paging import Row
from ordinate.schemas.common import LIVE
from ordinate.schemas.versions import Card, Promotion
from ordinate.tables.columns import match_key, quote_all


class VerdictNeeded(Exception):
    """`if_better` must first compare the new version with this one, which is live now."""

    def __init__(self, incumbent_version: int) -> None:
        self.incumbent_version = incumbent_version


def promote(connection: sa.Connection, job: Row, card: Card, verdicts: dict[int, Promotion]) -> None:
    """Decide, record the decision and act on it. `verdicts` holds the gate's answers, by incumbent."""
    decision = _decide(connection, job, card, verdicts)
    jobs.record_promotion(connection, job.id, decision)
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


def live_features(connection: sa.Connection, name: str) -> list[str]:
    return [
        feature["name"] for row in versions.live_rows(connection, [name]) for feature in row.card["features"]
    ]


def _decide(connection: sa.Connection, job: Row, card: Card, verdicts: dict[int, Promotion]) -> Promotion:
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
    if cause := _breakage(Card.model_validate(versions.row_of(connection, job.model, live).card), card):
        way_out = f"PUT /models/{job.model}/aliases/live once they are ready."
        return Promotion(promoted=False, reason=f"Callers of version {live} would break: {cause}. {way_out}")
    if rule == "if_compatible":
        return Promotion(promoted=True, reason=f"Callers of version {live} keep working.")
    if live not in verdicts:
        raise VerdictNeeded(live)
    return verdicts[live]


def _breakage(live: Card, new: Card) -> str | None:
    if [*map(match_key, new.targets)] != [*map(match_key, live.targets)]:
        return f"this one predicts {quote_all(new.targets)}, not {quote_all(live.targets)}"
    sent = [(match_key(feature.name), feature.type) for feature in live.features]
    needed = [(match_key(feature.name), feature.type) for feature in new.features]
    known = set(sent)
    if changed := [
        feature.name for feature, key in zip(new.features, needed, strict=True) if key not in known
    ]:
        return f"this one has the new or retyped features {quote_all(changed)}"
    if len(needed) == len(sent) and needed != sent:
        return "this one has its features in another order, which matters to callers who send a bare matrix"
    return None
