"""The ways in which a table is refused."""

from collections.abc import Iterator
from contextlib import contextmanager

from ordinate.errors import InvalidInput, OrdinateError, TooLarge
from ordinate.settings import Limits


class Unreadable(InvalidInput):
    """The bytes are not a table."""

    code = "unreadable_table"


@contextmanager
def library_errors(kind: str) -> Iterator[None]:
    """Turn whatever a parsing library raises, a Rust panic included, into `Unreadable`."""
    try:
        yield
    except (OrdinateError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        if "limit exceeded" in str(error):
            detail = f"The {kind} spans too many cells. Delete any stray cell far from the table."
            raise TooLarge(detail) from error
        raise Unreadable(f"The {kind} is damaged or cut short. Export it again.") from error


def check_shape(row_count: int, column_count: int, limits: Limits) -> None:
    """Refuse a table that has too many columns or cells."""
    if column_count > limits.max_columns:
        raise TooLarge(f"The table has more than {limits.max_columns} columns (ORDINATE_MAX_COLUMNS).")
    if row_count * column_count > limits.max_cells:
        raise TooLarge(f"The table has more than {limits.max_cells} cells (ORDINATE_MAX_CELLS).")


def check_expanded(size: int, limits: Limits) -> None:
    """Refuse a file that is too large once decompressed."""
    if size > limits.max_expanded_bytes:
        raise TooLarge(
            f"The file is over {limits.max_expanded_bytes} bytes after decompression "
            "(ORDINATE_MAX_EXPANDED_BYTES)."
        )
