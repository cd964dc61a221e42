"""Cells that were probably mistyped: so far beyond the rest of their column that its tail cannot explain it.

In a tail as heavy as a Pareto's, `k` times the log of the ratio between the k-th largest value and the next
is exponential (Rényi 1953). Its mean is estimated from the values further in (Hill 1975), so a heavy tail,
such as that of insurance claims, needs a far wider gap than a light one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Floats, Indices, Mask
from ordinate.formatting import counted, figure, quote
from ordinate.model.sampling import spread_rows
from ordinate.schemas.common import Note
from ordinate.training.rows import TrainingRows

LEAST_RATIO = 5
FALSE_ALARMS = 5e-3
# With more features than this, each is allowed fewer false alarms, so that their total stays the same.
FEATURES_PER_ALARM = 10
TAIL_ROWS, SHORT_TAIL_ROWS, FEWEST_TAIL_ROWS = 40, 20, 5
LEAST_TAIL_INDEX = 0.15
MOST_SLIPS = 5
ROWS_PER_SLIP = 50
# A row that is this far ahead of the rest in a second column is truly large, as a capital is among towns.
SECOND_COLUMN_RATIO = 3
SAMPLE_ROWS = 5000


@dataclass(frozen=True)
class Slip:
    """The slipped cells of one column, and the nearest to them of its other values."""

    column: str
    rows: Indices
    values: Floats
    next_value: float


def find_slips(rows: TrainingRows) -> list[Slip]:
    """Among the targets and the numeric features."""
    numeric = [i for i in rows.by_name() if rows.features[i].type == "number"]
    names = [*rows.targets, *(rows.features[i].name for i in numeric)]
    columns = [*rows.y.T, *(rows.source[:, i] for i in numeric)]
    suspects = np.append(_has_far_value(rows.y), _has_far_value(rows.source)[numeric])
    alarms = np.full(len(names), FALSE_ALARMS)
    alarms[len(rows.targets) :] /= max(len(numeric) / FEATURES_PER_ALARM, 1)
    found = {i: _slip(names[i], columns[i], alarms[i]) for i in np.flatnonzero(suspects).tolist()}
    return [
        slip
        for index, slip in found.items()
        if slip and not any(_stand_out(slip.rows, columns[other]) for other in found if other != index)
    ]


def slip_note(slip: Slip, places: Sequence[str], *, left_out: bool) -> Note:
    """`places` name the slip's rows for the user."""
    cells = ", ".join(f"{figure(value)} in {place}" for value, place in zip(slip.values, places, strict=True))
    if left_out:
        outcome = (
            f"The model leaves out {counted(len(places), 'row')} for it; name an `algorithm` to keep all."
        )
    else:
        outcome = "The model was fitted on every row, so mend or remove any that is wrong."
    message = (
        f"{quote(slip.column)} has {cells}, and no other value beyond {figure(slip.next_value)}. "
        f"That looks like a slip. {outcome}"
    )
    return Note(code="slipped_cell", column=slip.column, message=message)


@np.errstate(all="ignore")
def _has_far_value(values: Floats) -> Mask:
    """By column, a quick test that most fail: whether any value is far beyond a sample's own furthest few."""
    sample = np.sort(values[spread_rows(len(values), SAMPLE_ROWS)], axis=0)
    middle = sample[np.count_nonzero(~np.isnan(sample), axis=0) // 2, np.arange(values.shape[1])]
    distances = np.sort(np.nan_to_num(np.abs(sample - middle)), axis=0)
    furthest = np.fmax(np.fmax.reduce(values) - middle, middle - np.fmin.reduce(values))
    return np.asarray(furthest > SECOND_COLUMN_RATIO * distances[-min(MOST_SLIPS + 1, len(sample))])


@np.errstate(all="ignore")
def _distances(values: Floats) -> Floats:
    """From the median; 0 for a blank."""
    return np.asarray(np.nan_to_num(np.abs(values - np.nanmedian(values))))


@np.errstate(all="ignore")
def _slip(name: str, values: Floats, false_alarms: float) -> Slip | None:
    distances = _distances(values)
    present = int(np.count_nonzero(~np.isnan(values)))
    most = min(MOST_SLIPS, 1 + present // ROWS_PER_SLIP)
    length = min(
        most + TAIL_ROWS + 1,
        max(present // 5, min(present // 2 + 1, SHORT_TAIL_ROWS)),
        int(np.count_nonzero(distances)),
    )
    furthest = np.argpartition(-distances, length)[:length]
    furthest = furthest[np.argsort(-distances[furthest], kind="stable")]
    # Ratios of distances from the median itself would make every tail look heavier than it is.
    log_gaps = -np.diff(np.log(distances[furthest] + np.quantile(distances, 0.5)))
    for count in range(min(most, length - 1 - FEWEST_TAIL_ROWS), 0, -1):
        gap, further_in = log_gaps[count - 1], log_gaps[count:]
        tail_index = float(np.mean(further_in * np.arange(1, len(further_in) + 1)))
        # Tied values, such as small counts, hide how fast the tail falls.
        tail_index = max(tail_index, LEAST_TAIL_INDEX, 1 / (int(np.count_nonzero(further_in)) + 2))
        chance = (1 + gap / (len(further_in) * tail_index)) ** -len(further_in)
        if gap >= np.log(LEAST_RATIO) and chance < false_alarms:
            slipped = np.sort(furthest[:count])
            others = np.delete(values, slipped)
            nearest = others[np.nanargmin(np.abs(others - values[furthest[0]]))]
            return Slip(name, slipped, values[slipped], float(nearest))
    return None


def _stand_out(rows: Indices, values: Floats) -> bool:
    distances = _distances(values)
    return bool(distances[rows].min() > SECOND_COLUMN_RATIO * np.delete(distances, rows).max())
