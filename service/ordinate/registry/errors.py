"""What can go wrong in the registry."""

from ordinate.errors import Conflict, InvalidInput, NotFound, OrdinateError, StorageFull, Unavailable


class DatabaseUnavailable(Unavailable):
    code = "database_unavailable"

    def __init__(self) -> None:
        super().__init__(
            "The database cannot be reached or is busy. Check that it runs and that "
            "ORDINATE_DATABASE_URL names it, then try again."
        )


class DatabaseReadOnly(Unavailable):
    code = "database_read_only"

    def __init__(self) -> None:
        super().__init__(
            "The database is read-only, as a standby is, or a file without write permission. "
            "Nothing was stored. Try again once it takes writes."
        )


class CannotConnect(Unavailable):
    code = "database_unavailable"

    def __init__(self, reason: str) -> None:
        super().__init__(f"Postgres did not take the connection: {reason}. Check ORDINATE_DATABASE_URL.")


class MissingPrivilege(Unavailable):
    code = "database_privilege"

    def __init__(self, what: str) -> None:
        super().__init__(
            f"The Postgres role lacks a privilege ({what}). Grant it, or give the role a schema of its own."
        )


class OldSqlite(OrdinateError):
    code = "old_sqlite"

    def __init__(self, found: str, needed: str) -> None:
        super().__init__(
            f"This Python has SQLite {found}, and Ordinate needs {needed} or later. "
            "Use a newer Python or SQLite, or Postgres."
        )


class ForeignDatabase(Conflict):
    code = "foreign_database"

    def __init__(self, table: str) -> None:
        super().__init__(
            f"The table {table} in this database belongs to another application. "
            "Give Ordinate a database of its own or, on Postgres, a schema of its own."
        )


class UnreadableDatabase(Unavailable):
    code = "database_unreadable"

    def __init__(self) -> None:
        super().__init__(
            "The SQLite file cannot be opened, is damaged or is not a database. Check ORDINATE_DATABASE_URL "
            "and that its folder exists and is writable, or restore a backup."
        )


class DiskFull(StorageFull):
    def __init__(self) -> None:
        super().__init__(
            "The database could not write: its disk is full or failing. Nothing was stored. "
            "Free some space, or delete old versions, and try again."
        )


class BadDatabaseUrl(InvalidInput):
    code = "bad_database_url"

    def __init__(self) -> None:
        super().__init__(
            "A database URL is sqlite:///path/to/file.db or postgresql://user:password@host/name."
        )


class NewerDatabase(Conflict):
    code = "newer_database"

    def __init__(self, revision: str) -> None:
        super().__init__(
            f"This database was written by a newer release of Ordinate (schema {revision}). "
            "Upgrade Ordinate, or restore a backup made by this release."
        )


class Damaged(OrdinateError):
    code = "damaged"

    def __init__(self, what: str) -> None:
        super().__init__(
            f"The stored {what} does not match its checksum. Restore it from a backup, "
            "or delete it and make it again."
        )


class ModelNotFound(NotFound):
    code = "model_not_found"

    def __init__(self, name: str) -> None:
        super().__init__(f"There is no model {name!r}.", advice=f"POST /models/{name}/train makes it.")


class VersionNotFound(NotFound):
    code = "version_not_found"

    def __init__(self, name: str, number: int | str) -> None:
        super().__init__(
            f"There is no {name}@{number}.", advice=f"GET /models/{name}/versions lists the versions."
        )


class AliasNotFound(NotFound):
    code = "alias_not_found"

    def __init__(self, name: str, alias: str) -> None:
        super().__init__(
            f"No version of {name!r} is {alias!r}. Name a version, as in {name}@latest.",
            advice=f"PUT /models/{name}/aliases/{alias} sets the alias.",
        )


class VersionNotReady(Conflict):
    code = "version_not_ready"

    def __init__(self, name: str, number: int, status: str) -> None:
        super().__init__(f"{name}@{number} has the status {status!r}. Use a version that is ready.")


class DatasetNotFound(NotFound):
    code = "dataset_not_found"

    def __init__(self, dataset_id: str) -> None:
        super().__init__(f"There is no dataset {dataset_id!r}.", advice="GET /datasets lists them.")
