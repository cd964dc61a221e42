"""An error in the console's words: its own advice, and buttons that settle it and send the form again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ordinate.errors import Conflict, OrdinateError
from ordinate.formatting import LONGEST_QUOTE

_DATE = re.compile(r"\d{1,2}([-/.])\d{1,2}\1(\d{2,4})(?:([ T])\d{1,2}:\d\d(:\d\d)?( ?[AaPp][Mm])?)?")
_MOST_CELLS = 3

# In place of the advice for callers of the HTTP API.
_ADVICE = {
    "alias_moved": "Go back to the versions to see what is live now.",
    "model_not_found": "The first page lists the models.",
    "no_table": "Choose a file that holds a table.",
    "nothing_to_roll_back": "“Make live” on the page of versions takes any version.",
}


@dataclass(frozen=True)
class Remedy:
    """A button that gives the form's `field` this `value`."""

    label: str
    field: str
    value: str


class NameInUse(Conflict):
    code = "name_in_use"

    def __init__(self, name: str) -> None:
        super().__init__(f"There is already a model named {name}, and its callers may get this one instead.")
        self.name = name


def advice_for(error: OrdinateError) -> str:
    return _ADVICE.get(error.code, "")


def remedies_for(error: OrdinateError) -> list[Remedy]:
    if isinstance(error, NameInUse):
        return [Remedy(f"Train a new version of {error.name}", "existing", error.name)]
    if not error.errors:
        return []
    by_option = {
        "decimal": _decimal_remedies,
        "date_format": _date_order_remedies,
        "missing": _missing_value_remedies,
        "types": _type_remedies,
    }
    return [remedy for option, make in by_option.items() if option in error.options for remedy in make(error)]


def _decimal_remedies(_: OrdinateError) -> Iterator[Remedy]:
    yield Remedy("Decimal point: 1,250.75", "decimal", ".")
    yield Remedy("Decimal comma: 1.250,75", "decimal", ",")


def _date_order_remedies(error: OrdinateError) -> Iterator[Remedy]:
    if date := _DATE.match(error.errors[0].cell or ""):
        mark, year = date[1], "%Y" if len(date[2]) == 4 else "%y"
        orders = {"Day first": ("%d", "%m", year), "Month first": ("%m", "%d", year)}
        if year == "%y":
            orders["Year first"] = (year, "%m", "%d")
        for label, parts in orders.items():
            yield Remedy(label, "date_format", mark.join(parts) + _time_pattern(*date.groups()[2:]))


def _time_pattern(separator: str | None, seconds: str | None, am_pm: str | None) -> str:
    if separator is None:
        return ""
    clock = f"{separator}{'%I' if am_pm else '%H'}:%M{':%S%.f' if seconds else ''}"
    return f"{clock}{am_pm[:-2]}%p" if am_pm else clock


def _missing_value_remedies(error: OrdinateError) -> Iterator[Remedy]:
    cells = dict.fromkeys(entry.cell for entry in error.errors if entry.cell)
    # The form takes one to a line.
    offered = [cell for cell in cells if len(cell) <= LONGEST_QUOTE and cell.isprintable()]
    for cell in offered[:_MOST_CELLS]:
        yield Remedy(f"“{cell}” means no value", "missing", cell)
    if error.code == "ambiguous_value":
        yield Remedy("It is a real value", "no_placeholders", "on")


def _type_remedies(error: OrdinateError) -> Iterator[Remedy]:
    if (column := error.errors[0].column) is not None:
        yield Remedy(f"Read “{column}” as categories", "types", f"category:{column}")
