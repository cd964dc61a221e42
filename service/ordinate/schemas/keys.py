"""Keys, and what each allows."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from ordinate.schemas.common import Reply

# Each scope includes the ones before it.
Scope = Literal["predict", "read", "admin"]


class Key(Reply):
    """A key, without its secret."""

    name: str
    scope: Scope
    models: list[str] | None = Field(description="The only models that it sees; null for all.")
    created_at: datetime
    revoked_at: datetime | None
