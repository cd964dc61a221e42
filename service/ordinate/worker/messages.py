"""What a worker and its child process say to each other: JSON, with any blob in the next frame."""

from pydantic import BaseModel

from ordinate.promotion.compatibility import Interface
from ordinate.schemas.versions import Card, Failure, Promotion


class Task(BaseModel):
    """Fit the dataset that follows; or judge that fit against the incumbent model that follows."""

    request: dict[str, object] = {}
    live: Interface = Interface()
    incumbent_version: int | None = None


class Report(BaseModel):
    """Progress, or how the task ended. The stored model follows a `card`."""

    progress: float | None = None
    card: Card | None = None
    interface: Interface = Interface()
    verdict: Promotion | None = None
    failure: Failure | None = None
