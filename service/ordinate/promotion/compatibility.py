"""What a version's callers rely on, and whether a successor keeps it."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import BaseModel

from ordinate.formatting import quote, quote_all
from ordinate.tables.columns import Column, Reading, match_key

if TYPE_CHECKING:
    from ordinate.model.model import Model

STILL_LEFT_OUT = "still_left_out"
LOST_FEATURE = "lost_feature"
# The reasons to leave a column out that may hold for one night's table and not for the next.
_LEFT_OUT_CODES = {"constant_column", "empty_column", "identifier", "row_number", "free_text", STILL_LEFT_OUT}


class Interface(BaseModel):
    """`left_out` has the columns that its table had, and that callers need not send."""

    features: list[Column] = []
    targets: list[str] = []
    left_out: list[str] = []

    @classmethod
    def of(cls, model: "Model") -> "Interface":
        left_out = [note.column for note in model.card.notes if note.column and note.code in _LEFT_OUT_CODES]
        return cls(features=[f.column for f in model.features], targets=model.targets, left_out=left_out)

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def by_identity(self) -> dict[tuple[str, str], Column]:
        return {identity(feature): feature for feature in self.features}

    def breakages(self, live: "Interface") -> Iterator[str]:
        """Why callers of `live` would fail with this one or, worse, get other numbers."""
        if [*map(match_key, self.targets)] != [*map(match_key, live.targets)]:
            yield f"this one predicts {quote_all(self.targets)}, not {quote_all(live.targets)}"
        sent = live.by_identity
        if changed := [feature.name for feature in self.features if identity(feature) not in sent]:
            yield f"this one has the new or retyped features {quote_all(changed)}"
            return
        if len(self.features) == len(sent) and [*map(identity, self.features)] != [*sent]:
            yield "this one has its features in another order, which matters in a bare matrix"
        for feature in self.features:
            for difference in _differences(sent[identity(feature)].reading, feature.reading):
                yield f"this one reads {quote(feature.name)} with {difference}"


def _missing_marks(reading: Reading) -> set[float | str]:
    """What means "no value", besides the usual."""
    return {*reading.missing, *reading.missing_numbers}


def identity(column: Column) -> tuple[str, str]:
    """What makes a column of one version the same as a column of another."""
    return match_key(column.name), column.type


def _differences(before: Reading, now: Reading) -> Iterator[str]:
    if before.unit not in (None, now.unit):
        yield "another unit"
    if before.date_order not in (None, now.date_order) or (before.date_format not in (None, now.date_format)):
        yield "another order or format of dates"
    if before.timezone not in (None, now.timezone) and now.clock == "local" and not now.date_only:
        yield "another time zone"
    if not _missing_marks(before) <= _missing_marks(now):
        yield "fewer marks for a missing value"
