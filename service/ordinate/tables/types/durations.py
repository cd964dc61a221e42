"""Times of day and durations, which are read as hours."""

import re

_SIXTY = "[0-5][0-9]"
_AMOUNT = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"
_DAYS = rf"(?:(?P<days>{_AMOUNT}) ?(?:d|days?|j|jours?|天|日),? ?)?"
_CLOCK = re.compile(
    rf"{_DAYS}(?P<hours>[0-9]{{1,6}})(?:[:h](?P<minutes>{_SIXTY})"
    rf"(?::(?P<seconds>{_SIXTY}(?:\.[0-9]+)?))?) ?(?P<half>[ap]m)?"
)
_DOTTED = re.compile(
    rf"(?P<hours>[0-9]{{1,3}})\.(?P<minutes>{_SIXTY})\.(?P<seconds>{_SIXTY}) ?(?P<half>[ap]m)?"
)
# ISO 8601 writes PT1H30M. Without the T, its M is a month.
_SPELT_OUT = re.compile(
    rf"(?:p(?=(?:[0-9]+d)?t))?{_DAYS}t?"
    rf"(?:(?P<hours>{_AMOUNT}) ?(?:h|hrs?|hours?|heures?|std|小时|時間)\.?,? ?)?"
    rf"(?:(?P<minutes>{_AMOUNT}) ?(?:m|mn|mins?|minutes?|分钟?)\.?,? ?)?"
    rf"(?:(?P<seconds>{_AMOUNT}) ?(?:s|secs?|seconds?|秒)\.?)?"
)
_SECONDS = {"days": 86_400, "minutes": 60, "seconds": 1}
_PLAIN = re.compile(r"-?(?:[0-9]{1,15}\.?[0-9]*|\.[0-9]+)")


def duration_parts(cell: str) -> dict[str, str]:
    """The days, hours, minutes and seconds that a stripped cell has, and its am or pm as `half`."""
    text = cell.lower().removeprefix("-")
    found = _CLOCK.fullmatch(text) or _DOTTED.fullmatch(text) or _SPELT_OUT.fullmatch(text)
    return {name: part for name, part in found.groupdict().items() if part} if found else {}


def read_hours(cell: str) -> float | None:
    """A stripped cell such as 18:30 or 1h 15m, as 18.5 or 1.25; None for anything else."""
    parts = duration_parts(cell)
    if not parts:
        return None
    hours = float(parts.get("hours", 0))
    if half := parts.get("half"):
        if hours > 12:
            return None
        hours = hours % 12 + (12 if half == "pm" else 0)
    hours += sum(float(parts[name]) * each for name, each in _SECONDS.items() if name in parts) / 3600
    return -hours if cell.startswith("-") else hours


def as_hours(cell: str) -> float | None:
    """A cell of a column of hours, which takes plain numbers too."""
    return float(cell) if _PLAIN.fullmatch(cell) else read_hours(cell)
