"""How a command fails: its message, in the command line's words, and its exit code."""

from typing import NoReturn

import typer

from ordinate import errors
from ordinate.cli.terminal import tell, with_flags

USAGE = 2
CHECK_FAILED = 8
INTERRUPTED = 130

_EXIT_CODES: dict[type[errors.OrdinateError], int] = {
    errors.InvalidInput: 3,
    errors.TooLarge: 3,
    errors.NotFound: 4,
    errors.Conflict: 5,
    errors.Unauthenticated: 6,
    errors.Forbidden: 6,
    errors.Busy: 7,
    errors.Unavailable: 7,
}
# In place of the advice for callers of the HTTP API.
_ADVICE = {
    "model_in_use": "Add --force to delete it all the same.",
    "model_not_found": "`ordinate models` lists them.",
    "nothing_to_roll_back": "`ordinate promote` makes any version live.",
    "unauthenticated": "Set ORDINATE_API_KEY.",
}


def fail(message: str, code: int, *details: str) -> NoReturn:
    tell(f"Error: {message}", *details)
    raise typer.Exit(code)


def fail_with(error: errors.OrdinateError) -> NoReturn:
    code = next((code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), 1)
    message = f"{with_flags(error.cause)} {_ADVICE.get(error.code, '')}".strip()
    entries = error.errors if len(error.errors) > 1 else []
    fail(message, code, *map(_located, entries))


def _located(entry: errors.ErrorEntry) -> str:
    place = []
    if entry.line is not None:
        place.append(f"line {entry.line}")
    elif entry.row is not None:
        place.append(f"row {entry.row}")
    if entry.column:
        place.append(repr(entry.column))
    message = with_flags(entry.message)
    return f"  {', '.join(place)}: {message}" if place else f"  {message}"
