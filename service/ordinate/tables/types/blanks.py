"""The spellings of "no value"."""

from collections.abc import Collection
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# What programs write, and no person would choose as a level: missing in a column of any type.
ALWAYS_MISSING = frozenset({"\\N", "NULL", "#N/A", "NaN", "<NA>", "[NULL]", "(null)"})

# Missing among numbers, dates, codes and truth values; "NA" or "None" may be a real level elsewhere.
USUALLY_MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "null", "none", "nil", "missing", "undefined"}
    | {"?", "-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "\u2026", ":"}
    | {"nd", "n/d", "n.d.", "nc", "n/c", "n.c.", "s/o", "k.a.", "0000-00-00", "0000-00-00 00:00:00"}
    | {"n/a - secret statistique", "n/a - résultat non disponible", "n/a - division par 0"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#na", "#n/d", "#nv"}
    | {"#valeur!", "#nom?", "#nombre!", "#nul!", "#wert!"}
    | {f":{space}{flag}" for space in ("", " ") for flag in [*"bcdemnpuz", "@c"]}
    | {"*" * count for count in range(1, 9)}
    | {"/", "[x]", "[c]", "[u]", "[z]", "(d)", "(s)", "(x)", "(na)"}
    | {"#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#getting_data"}
    | {spelling.lower() for spelling in ALWAYS_MISSING}
)


def is_missing(cell: str) -> bool:
    """Whether a stripped cell is blank or one of the usual spellings."""
    return cell.lower() in USUALLY_MISSING


def without_missing(text: "pl.Series", more: Collection[str] = ()) -> "pl.Series":
    """The cells stripped, with null for the usual spellings and for `more`, in any case."""
    stripped = text.str.strip_chars()
    missing = stripped.str.to_lowercase().is_in(_spellings(tuple(more)))
    return stripped.set(missing, None) if missing.any() else stripped


@lru_cache(maxsize=16)
def _spellings(more: tuple[str, ...]) -> "pl.Series":
    import polars as pl  # Not at the top, since a server that answers only JSON never needs it.

    return pl.Series([*USUALLY_MISSING, *map(str.lower, more)]).implode()
