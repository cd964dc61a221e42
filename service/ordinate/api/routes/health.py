"""Probes. They need no key."""

from fastapi import APIRouter

from ordinate.http.call import ThisCall
from ordinate.http.errors import ShuttingDown
from ordinate.schemas.common import Health, Readiness

router = APIRouter(tags=["health"])


@router.get("/health")
async def health() -> Health:
    """Check that the process is up."""
    return Health(status="ok")


@router.get("/ready")
async def ready(call: ThisCall) -> Readiness:
    """Check that the process can serve predictions.

    It stays ready while the database is down, since loaded models go on predicting.
    """
    if call.services.stopping:
        raise ShuttingDown
    return Readiness(status="ok", database=call.services.catalog.is_connected)
