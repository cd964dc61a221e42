"""Time zones: from a time as it was written to the clock that its column keeps. Times are microseconds."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.tables.columns import Reading

_MICROSECOND = timedelta(microseconds=1)
_EPOCH = datetime(1970, 1, 1)
# A zone's rules are asked only about times that cannot overflow.
_EARLIEST, _LATEST = ((datetime(year, 1, 1) - _EPOCH) // _MICROSECOND for year in (2, 9999))
# A plus sign that was not escaped in a URL arrives as a space.
_OFFSET = re.compile(r"(?:UTC|GMT)?([-+ ])([01]?[0-9])(?::?([0-5][0-9]))?")


@lru_cache(maxsize=256)
def zone(name: str) -> tzinfo:
    """By its IANA name or its offset."""
    if name.upper() in ("UTC", "Z"):
        return UTC
    if found := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        cause = f"`timezone` {quote(name)} is not a name such as Europe/Paris, or an offset such as -08:00."
        raise InvalidInput(cause, options=["timezone"]) from None


def offset_name(offset: int) -> str:
    """Such as UTC-08:00."""
    return str(timezone(offset * _MICROSECOND))


def correction(written: int, offset: int | None, reading: Reading, given: str | None) -> int | None:
    """What to add to a written time; None if that needs a zone which neither training nor `given` names."""
    source = given or reading.timezone
    target = (reading.timezone or given) if reading.clock == "local" else "UTC"
    if offset is None:
        if source is None:
            return None if reading.clock == "utc" else 0
        if source == target:
            return 0
        offset = _offset(_moment(written).replace(tzinfo=zone(source)))
    if target is None:
        # Many programs mark every time as UTC, so Z says nothing against training's clock.
        return 0 if offset == 0 or reading.date_only else None
    if target == "UTC":
        return -offset
    return _offset(_moment(written - offset).replace(tzinfo=UTC).astimezone(zone(target))) - offset


def _moment(time: int) -> datetime:
    return _EPOCH + min(max(time, _EARLIEST), _LATEST) * _MICROSECOND


def _offset(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // _MICROSECOND
