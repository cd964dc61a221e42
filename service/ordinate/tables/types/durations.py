"""Times of day and durations, which are read as hours."""

import re

_SIXTY = "[0-5][0-9]"
_CLOCK = re.compile(
    rf"([0-9]{{1,3}})(?:[:h]({_SIXTY})(?::({_SIXTY}(?:\.[0-9]+)?))?|\.({_SIXTY})\.({_SIXTY})) ?([ap]m)?"
)
_PLAIN = re.compile(r"[0-9]{1,15}\.?[0-9]*|\.[0-9]+")


def read_hours(cell: str) -> float | None:
    """A stripped cell such as 18:30, as 18.5; None for anything else."""
    found = _CLOCK.fullmatch(cell.lower())
    if not found:
        return None
    hours = int(found[1])
    if found[6]:
        if hours > 12:
            return None
        hours = hours % 12 + (12 if found[6] == "pm" else 0)
    return hours + (60 * int(found[2] or found[4]) + float(found[3] or found[5] or 0)) / 3600


def as_hours(cell: str) -> float | None:
    """A cell of a column of hours, which takes plain numbers too."""
    return float(cell) if _PLAIN.fullmatch(cell) else read_hours(cell)
