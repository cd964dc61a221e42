"""Reads the live version from the registry, for the decision on a new one."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from ordinate.model import storage
from ordinate.promotion.compatibility import Interface
from ordinate.promotion.decision import Challenger, Incumbent, decide
from ordinate.registry import datasets, versions
from ordinate.registry.errors import Damaged
from ordinate.registry.jobs import JobResult, LiveState

# Runs a query of the registry with the given arguments.
RunQuery = Callable[..., Any]


def live_interface(connection: sa.Connection, name: str) -> Interface:
    """Empty if no version is live."""
    row = versions.live_row(connection, name)
    return Interface.model_validate(row.interface if row else {})


def live_reference_levels(connection: sa.Connection, name: str) -> dict[str, str]:
    """Empty if no version is live, or if it is damaged, since a retraining is how that is mended."""
    if row := versions.live_row(connection, name):
        with suppress(Damaged):
            stored = versions.stored_model(connection, name, row.number)
            return storage.load(stored, training_sample=False).encoder.reference_levels
    return {}


def outcome_for(name: str, challenger: Challenger, live: LiveState, read: RunQuery) -> JobResult:
    incumbent = _incumbent(name, live, read)
    promotion = decide(challenger, incumbent, overruled=live.overruled)
    interface = Interface.of(challenger.model)
    return JobResult(challenger.model.card, interface.model_dump(mode="json"), promotion)


def _incumbent(name: str, live: LiveState, read: RunQuery) -> Incumbent | None:
    row = live.row
    if row is None:
        return None
    return Incumbent(
        version=row.number,
        interface=Interface.model_validate(row.interface),
        load_model=lambda: storage.load(read(versions.stored_model, name, row.number)),
        load_table=lambda: read(datasets.table, row.dataset_id) if row.dataset_id else None,
    )
