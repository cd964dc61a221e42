"""Whether `live` moves to a version that has just become ready."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ordinate.errors import OrdinateError
from ordinate.model.model import Model
from ordinate.promotion.compatibility import Interface
from ordinate.registry.errors import Damaged
from ordinate.schemas.requests import PromoteRule
from ordinate.schemas.versions import Promotion

if TYPE_CHECKING:
    from ordinate.tables.table import Table


@dataclass(frozen=True)
class Challenger:
    """The new version. `fit` runs its request on another table. An import has neither that nor a table."""

    version: int
    rule: PromoteRule
    model: Model
    table: "Table | None" = None
    fit: Callable[["Table"], Model] | None = None


@dataclass(frozen=True)
class Incumbent:
    """The live version. Its model and table are loaded only when needed. An import has no table."""

    version: int
    interface: Interface
    load_model: Callable[[], Model]
    load_table: Callable[[], "Table | None"]


def decide(challenger: Challenger, incumbent: Incumbent | None, *, overruled: bool) -> Promotion:
    """`overruled` says that someone moved `live` after the challenger's training was accepted."""
    if challenger.rule == "never":
        return Promotion(promoted=False, reason="The request said `promote=never`.")
    if overruled:
        return Promotion(promoted=False, reason="Someone moved `live` after this training was accepted.")
    if incumbent is None:
        return Promotion(promoted=True, reason="No version was live.")
    if incumbent.version > challenger.version:
        return Promotion(promoted=False, reason=f"The newer version {incumbent.version} is live.")
    if challenger.rule == "always":
        return Promotion(promoted=True, reason="The request said `promote=always`.")
    callers = f"Callers of version {incumbent.version}"
    if breakage := next(Interface.of(challenger.model).breakages(incumbent.interface), None):
        reason = f"{callers} would break: {breakage}. Make it live by hand once they are ready."
        return Promotion(promoted=False, reason=reason)
    if challenger.rule == "if_compatible":
        return Promotion(promoted=True, reason=f"{callers} keep working.")
    try:
        return _examine(challenger, incumbent)
    except OrdinateError as error:
        reason = f"It could not be compared with the live version. {error.cause}"
        return Promotion(promoted=False, reason=reason)


def _examine(challenger: Challenger, incumbent: Incumbent) -> Promotion:
    """The rules that look at the rows: `if_sound`, and `if_better`, which includes it."""
    # These load polars and SciPy, which a server should not need in order to start.
    from ordinate.promotion.comparison import compare
    from ordinate.promotion.soundness import find_corruption
    from ordinate.promotion.table_pair import Retraining

    assert challenger.table is not None
    assert challenger.fit is not None
    live = f"version {incumbent.version}"
    try:
        live_model = incumbent.load_model()
    except Damaged:
        if challenger.rule == "if_better":
            raise
        return Promotion(
            promoted=True, reason=f"The stored model of {live} is damaged, so this one replaces it."
        )
    live_table = None
    with suppress(Damaged):
        live_table = incumbent.load_table()
    retraining = Retraining(challenger.model, challenger.table, live_model, live_table, incumbent.version)
    if corruption := find_corruption(retraining):
        way_out = "Check the table. If the change is real, make this version live by hand."
        return Promotion(promoted=False, reason=f"{corruption} {way_out}")
    if challenger.rule == "if_better":
        return compare(retraining, challenger.fit)
    return Promotion(
        promoted=True, reason=f"Callers of {live} keep working, and the table shows no sign of corruption."
    )
