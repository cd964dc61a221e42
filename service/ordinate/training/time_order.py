"""Which date is a row's own time, as that of a sale is and a date of birth is not. Row order says nothing."""

import re

import numpy as np

from ordinate.arrays import Floats
from ordinate.formatting import quote
from ordinate.model.encoding.calendar_cycles import SECONDS
from ordinate.schemas.common import Note
from ordinate.training.columns import name_words
from ordinate.training.rows import TrainingRows

FEWEST_DATES = 3
# Unless their name says otherwise, dates scattered over more years than this describe people or things.
LONGEST_SCATTER = 20 * SECONDS["year"]
# A series steps evenly, but for the lengths of months and a few gaps.
EVEN_STEPS = 0.7

_OF_A_THING = re.compile(
    r"birth|\b(dob|born|bday|built|founded|since|hired?|joined|opened|expir\w*|manufactur\w*|construct\w*)\b"
    r"|naissance|nacimiento|nascimento|nascita|geburt|geboorte|urodzenia|рождени|出生|生日|生年"
)
_OF_A_ROW = re.compile(r"\b(date|time|timestamp|datetime|day|week|month|quarter|year|period|ds|at|on)\b")


def find_time_column(rows: TrainingRows) -> str | None:
    """Of several dates that could be, the latest: the others had happened by then."""
    medians = {}
    for index in rows.by_name():
        if rows.features[index].type == "datetime":
            name, values = rows.features[index].name, rows.source[:, index]
            present = values[~np.isnan(values)]
            if 2 * len(present) >= len(values) and _is_row_time(name_words(name), np.unique(present)):
                medians[name] = float(np.median(present))
    return max(medians, key=medians.__getitem__, default=None)


def shuffled_dates_notes(rows: TrainingRows) -> list[Note]:
    """For rows that have a date, but not one that was taken for their time."""
    dates = sorted(feature.name for feature in rows.features if feature.type == "datetime")
    if not dates:
        return []
    message = (
        f"{quote(dates[0])} does not look like the time of each row, so validation does not follow it. If "
        "you will predict later dates, give it as `order_by`: shuffled scores promise too much for that."
    )
    return [Note(code="shuffled_dates", column=dates[0], message=message)]


def _is_row_time(words: str, distinct: Floats) -> bool:
    if len(distinct) < FEWEST_DATES or _OF_A_THING.search(words):
        return False
    steps = np.diff(distinct)
    is_series = np.isclose(steps, np.median(steps), rtol=0.1).mean() >= EVEN_STEPS
    return bool(is_series or np.ptp(distinct) <= LONGEST_SCATTER or _OF_A_ROW.search(words))
