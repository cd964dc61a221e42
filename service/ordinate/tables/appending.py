"""Adding rows to a stored table: which of them are new, and the table that its parts make."""

import zlib
from collections.abc import Sequence

import polars as pl

from ordinate.formatting import counted
from ordinate.schemas.common import Note
from ordinate.tables.columns import match_key
from ordinate.tables.table import Table

# If more than this share of the stored rows are duplicates, a new row may well equal an old one by chance.
_MAX_DUPLICATE_SHARE = 0.01
# Fewer rows in the same order could also be chance.
_SHORTEST_RUN = 10
_HASH_BYTES = 8
_NOTE = "appended"


def dump_part(part: Table) -> bytes:
    """Compressed, since the header would often be larger than one night's rows."""
    return zlib.compress(part.dump(), level=1)


def load_parts(first: bytes, *appended: bytes) -> Table:
    return concatenate([Table.load(first), *(Table.load(zlib.decompress(part)) for part in appended)])


def concatenate(parts: Sequence[Table]) -> Table:
    """The parts have the same columns. The notes are those on the first table and on the last append."""
    first, *appended = parts
    if not appended:
        return first
    frame = pl.concat([part.frame for part in parts], rechunk=True)
    earlier = [note for note in first.notes if note.code != _NOTE]
    return Table(frame, first.columns, [*earlier, *appended[-1].notes])


def new_rows(stored: Table, posted: Table) -> Table:
    """The rows of `posted` that `stored` lacks, with its spelling of levels. Both have the same columns."""
    frame = pl.DataFrame(_respelled(series, stored.frame[series.name]) for series in posted.frame)
    # A column that was not sent says nothing of whether a row is new.
    sent = [series.name for series in frame if series.count()] or frame.columns
    old, new = stored.frame[sent].hash_rows(), frame[sent].hash_rows()
    if old.is_duplicated().sum() <= _MAX_DUPLICATE_SHARE * len(old):
        added = frame.filter(~new.is_in(old.implode()))
    else:
        added = frame.slice(_repeated_run(old.to_numpy().tobytes(), new.to_numpy().tobytes()))
    message = f"Added {counted(added.height, 'row')} to the {stored.row_count:,} that were stored."
    if repeated := frame.height - added.height:
        message += f" Left out {counted(repeated, 'row')} that the table already had."
    return Table(added, stored.columns, [*posted.notes, Note(code=_NOTE, message=message)])


def nothing_new(posted: Table) -> Note:
    message = f"Added nothing: the table already had the {counted(posted.row_count, 'row')}."
    return Note(code=_NOTE, message=message)


def _respelled(posted: pl.Series, stored: pl.Series) -> pl.Series:
    if posted.dtype != pl.String:
        return posted
    known = stored.drop_nulls().unique(maintain_order=True)
    unknown = posted.filter(~posted.is_in(known.implode())).unique()
    if unknown.is_empty():
        return posted
    spellings = {match_key(level): level for level in known}
    return posted.replace({level: spellings.get(match_key(level), level) for level in unknown})


def _repeated_run(old: bytes, new: bytes) -> int:
    """How many of the first new rows repeat old ones in their order: all, or the table's last rows."""
    head = new[: _SHORTEST_RUN * _HASH_BYTES]
    if len(head) < _SHORTEST_RUN * _HASH_BYTES:
        return 0
    if new in old:
        return len(new) // _HASH_BYTES
    start = old.find(head, max(len(old) - len(new), 0))
    while start >= 0 and not new.startswith(memoryview(old)[start:]):
        start = old.find(head, start + _HASH_BYTES)
    return (len(old) - start) // _HASH_BYTES if start >= 0 else 0
