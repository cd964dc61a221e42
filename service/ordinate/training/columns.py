"""Which columns become features when the request does not name them."""

import re

import numpy as np

from ordinate.errors import InvalidInput
from ordinate.formatting import quote, quote_all
from ordinate.schemas.common import Note
from ordinate.tables.columns import Column, match_key
from ordinate.tables.table import Table
from ordinate.training.column_roles import Roles

# An identifier stays one when a few rows were entered twice.
UNIQUE_SHARE = 0.95
# In fewer rows, levels that never repeat say nothing about a column.
FEWEST_ROWS_TO_JUDGE = 10
FEWEST_NAMES = 20
WORDS_IN_FREE_TEXT = 5

_INDEX_NAME = re.compile(
    r"|#|n°|no\.?|nr\.?|id|idx|index|level_0|__index_level_\d+__|unnamed[ _:]*\d*|\.\.\.\d+|uuid|obs|instant"
    r"|(row|record|line|serial|s|sr)[ _.-]*(id|no\.?|num|number|index)|row|row[ _.]?names?"
    r"|identifiant|identifier|numéro|.+[ _.-]id|id[ _.-].+"
)
_CAMEL_CASE_ID = re.compile(r".*[a-z](Id|ID)")
_ENTITY_WORDS = re.compile(
    r"\b(id|code|key|zip|zipcode|postcode|sku|serial|subject|patient|participant|person|customer|client|user"
    r"|store|shop|site|machine|device|unit|firm|company|school|batch|lot)( (no|nr|num|number))?$"
)
_REASONS = {
    "group_column": "validation is on groups that the fit has not seen",
    "empty_column": "it has no values",
    "constant_column": "it has the same value in every row",
    "row_number": "it numbers the rows",
    "identifier": "most rows have a value of their own, as with a name or a code",
    "free_text": "it holds free text",
    "unread_numbers": "its numbers are mixed with text, as the note on reading it says",
}


def choose_features(table: Table, roles: Roles) -> tuple[list[str], list[Note]]:
    """The features' names, and a note for each column that was left out unasked."""
    if roles.features:
        return roles.features, []
    taken = {*roles.targets, *roles.excluded, *roles.weight}
    reasons = {
        column.name: "group_column" if column.name in roles.group_by else _reason_to_drop(table, column)
        for column in table.columns
        if column.name not in taken
    }
    notes = [_left_out(name, reason) for name, reason in reasons.items() if reason]
    if len(notes) == len(reasons):
        detail = f"No column is usable as a feature, of {quote_all(list(reasons))}. {notes[0].message}"
        raise InvalidInput(detail, code="no_features")
    return [name for name, reason in reasons.items() if not reason], notes


def _left_out(name: str, reason: str) -> Note:
    message = f"{quote(name)} was left out: {_REASONS[reason]}. Name it in `features` to use it."
    return Note(code=reason, column=name, message=message)


def _reason_to_drop(table: Table, column: Column) -> str | None:
    """The code of the reason to leave a column out, if there is one."""
    is_category = column.type == "category"
    codes, levels = table.codes(column.name) if is_category else (np.empty(0, np.int64), [])
    values = np.where(codes < 0, np.nan, codes) if is_category else table.values(column.name)
    present = len(values) - int(np.isnan(values).sum())
    if present == 0:
        return "empty_column"
    if values.min() == values.max():  # Never so with a blank, which is information too.
        return "constant_column"
    if is_category:
        reason = _reason_to_drop_text(column, levels, present)
        is_mixed = any(note.code == "mixed_column" and note.column == column.name for note in table.notes)
        return "unread_numbers" if reason and is_mixed else reason
    if column.type == "number" and _has_index_name(column.name):
        whole = np.unique(values[values == np.floor(values)])
        return "row_number" if len(whole) >= UNIQUE_SHARE * len(values) else None
    return None


def _reason_to_drop_text(column: Column, levels: list[str], present: int) -> str | None:
    share, many = len(levels) / present, len(levels) > FEWEST_NAMES
    if many and share > 0.1 and np.mean([len(text.split()) for text in levels[:100]]) >= WORDS_IN_FREE_TEXT:
        return "free_text"
    unique = share >= UNIQUE_SHARE and (present >= FEWEST_ROWS_TO_JUDGE or _has_index_name(column.name))
    return "identifier" if unique or (many and share > 0.5) else None


def _has_index_name(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(match_key(name)) or _CAMEL_CASE_ID.fullmatch(name))


def has_entity_name(name: str) -> bool:
    """Whether a column so named would say which person or thing a row is about."""
    return bool(_ENTITY_WORDS.search(name_words(name))) or _has_index_name(name)


def name_words(name: str) -> str:
    """`birthDate` and `BIRTH_DATE` as `birth date`."""
    return match_key(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", name))
