"""Choosing a reply's media type by `Accept` (RFC 9110, section 12.5.1)."""

import re

_WEIGHT = re.compile(r";q=([^;]*)")
_VALID_WEIGHT = re.compile(r"0?\.[0-9]+|0\.?|1(\.0*)?")


def preferred(accept: bytes, *offered: str) -> str:
    """The offered type with the highest weight; of equals, the one named most exactly, then earliest.

    If the header allows none of them, the first that it does not refuse with `q=0` is taken.
    """
    ranges = [_parse_range(entry) for entry in "".join(accept.decode("latin-1").lower().split()).split(",")]

    def rank(media_type: str) -> tuple[float, int, int]:
        for vagueness, pattern in enumerate((media_type, f"{media_type.partition('/')[0]}/*", "*/*")):
            matches = [
                (weight, -vagueness, -at) for at, (name, weight) in enumerate(ranges) if name == pattern
            ]
            if matches:
                return max(matches) if max(matches)[0] else (-1, 0, 0)
        return (0, 0, 0)

    return max(offered, key=rank)


def _parse_range(entry: str) -> tuple[str, float]:
    name, weight = entry.partition(";")[0], _WEIGHT.search(entry)
    if weight is None:
        return name, 1
    return name, float(weight[1]) if _VALID_WEIGHT.fullmatch(weight[1]) else 0
