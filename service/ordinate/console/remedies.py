"""The ways out of a refused file, as buttons that set a reading option and send the file again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ordinate.errors import ErrorEntry, OrdinateError

# A fault's message opens with its cell. One that had to be escaped or cut short is left to the form.
_CELL = re.compile(r"'([^'\\]{1,60})' ")
_DATE = re.compile(r"\d{1,2}([-/.])\d{1,2}\1(\d{2,4})(?:([ T])\d{1,2}:\d\d(:\d\d)?( ?[AaPp][Mm])?)?")
_MOST_CELLS = 3


@dataclass(frozen=True)
class Remedy:
    label: str
    field: str
    value: str


def remedies_for(error: OrdinateError) -> list[Remedy]:
    """One for each answer to the options that the error names."""
    offers = {"decimal": _marks, "date_format": _orders, "missing": _blanks, "types": _categories}
    named = [offer for option, offer in offers.items() if f"`{option}`" in error.detail]
    return [remedy for offer in named for remedy in offer(error)] if error.errors else []


def _marks(_: OrdinateError) -> Iterator[Remedy]:
    yield Remedy("Decimal point: 1,250.75", "decimal", ".")
    yield Remedy("Decimal comma: 1.250,75", "decimal", ",")


def _orders(error: OrdinateError) -> Iterator[Remedy]:
    if date := _DATE.match(_cell(error.errors[0])):
        mark, year = date[1], "%Y" if len(date[2]) == 4 else "%y"
        orders = {"Day first": ("%d", "%m", year), "Month first": ("%m", "%d", year)}
        if year == "%y":
            orders["Year first"] = (year, "%m", "%d")
        for label, parts in orders.items():
            yield Remedy(label, "date_format", mark.join(parts) + _time_pattern(*date.groups()[2:]))


def _time_pattern(joint: str | None, seconds: str | None, half_day: str | None) -> str:
    if joint is None:
        return ""
    clock = f"{joint}{'%I' if half_day else '%H'}:%M{':%S%.f' if seconds else ''}"
    return f"{clock}{half_day[:-2]}%p" if half_day else clock


def _blanks(error: OrdinateError) -> Iterator[Remedy]:
    cells = list(dict.fromkeys(filter(None, map(_cell, error.errors))))
    for cell in cells[:_MOST_CELLS]:
        yield Remedy(f"“{cell}” means no value", "missing", cell)
    if "empty `missing`" in error.detail:
        yield Remedy("It is a real value", "no_placeholders", "on")


def _categories(error: OrdinateError) -> Iterator[Remedy]:
    if (column := error.errors[0].column) is not None:
        yield Remedy(f"Read “{column}” as categories", "types", f"category:{column}")


def _cell(fault: ErrorEntry) -> str:
    found = _CELL.match(fault.message)
    return found[1] if found else ""
