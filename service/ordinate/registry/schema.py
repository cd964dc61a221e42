"""The schema, the same on SQLite and Postgres. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(sa.TypeDecorator[datetime]):
    """Kept without a zone, since SQLite has none."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _required(name: str, kind: Any, *constraints: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *constraints, nullable=False, **options)


def _parent(name: str, target: str, **options: Any) -> sa.Column[Any]:
    """A reference to a row that takes this one with it when it is deleted."""
    return _required(name, sa.Text, sa.ForeignKey(target, ondelete="CASCADE"), **options)


_Json = sa.JSON(none_as_null=True)

state = sa.Table(
    "registry_state",
    metadata,
    _required("id", sa.Integer, primary_key=True, autoincrement=False),
    # Goes up with each change that a serving process must see.
    _required("revision", sa.BigInteger),
    # Whether there has ever been a key.
    _required("closed", sa.Boolean),
)

blobs = sa.Table(
    "blobs",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("sha256", sa.Text),
)

blob_chunks = sa.Table(
    "blob_chunks",
    metadata,
    _parent("blob_id", "blobs.id", primary_key=True),
    _required("position", sa.Integer, primary_key=True),
    _required("data", sa.LargeBinary),
)

datasets = sa.Table(
    "datasets",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("blob_id", sa.Text, sa.ForeignKey("blobs.id")),
    _required("profile", _Json),
    _required("created_at", UtcTime),
    # If set, the blob holds only the rows that were appended to this other dataset.
    sa.Column("parent_id", sa.Text, index=True),
)

# A dataset with no row here came inline, and goes when its last version does.
uploads = sa.Table(
    "uploads",
    metadata,
    _parent("dataset_id", "datasets.id", primary_key=True),
    _required("key_name", sa.Text, primary_key=True),
    sa.Column("name", sa.Text),
    # The reading options that were given.
    sa.Column("options", _Json),
    sa.Column("created_at", UtcTime),
)

# A deleted model keeps its row, with no `created_at`, so that its numbers are not used again.
models = sa.Table(
    "models",
    metadata,
    _required("name", sa.Text, primary_key=True),
    _required("last_number", sa.Integer),
    # Jobs numbered up to this were accepted before a person last moved `live`, and may not move it.
    _required("overruled_up_to", sa.Integer),
    _required("revision", sa.BigInteger, index=True),
    sa.Column("created_at", UtcTime),
    sa.Column("keep_versions", sa.Integer),
    # The orders of columns in which `live` takes values that are sent without names, one for each length.
    sa.Column("layouts", _Json),
)

versions = sa.Table(
    "versions",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _parent("model", "models.name"),
    _required("number", sa.Integer),
    _required("status", sa.Text, index=True),
    _required("progress", sa.Double),
    _required("attempt", sa.Integer),
    _required("interruptions", sa.Integer),
    _required("request", _Json),
    _required("card", _Json),
    # What its callers rely on, once it is ready.
    sa.Column("interface", _Json),
    sa.Column("promotion", _Json),
    sa.Column("error", _Json),
    sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id"), index=True),
    sa.Column("blob_id", sa.Text, sa.ForeignKey("blobs.id"), index=True),
    sa.Column("key_name", sa.Text),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("fingerprint", sa.Text),
    _required("created_at", UtcTime),
    sa.Column("started_at", UtcTime),
    sa.Column("finished_at", UtcTime),
    sa.Column("dataset_name", sa.Text),
    _required("is_small", sa.Boolean, server_default=sa.false()),
    sa.UniqueConstraint("model", "number"),
    sa.UniqueConstraint("idempotency_key", "model"),
)

aliases = sa.Table(
    "aliases",
    metadata,
    _required("model", sa.Text, primary_key=True),
    _required("alias", sa.Text, primary_key=True),
    _required("version", sa.Integer),
    sa.ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.number"]),
)

alias_moves = sa.Table(
    "alias_moves",
    metadata,
    _parent("model", "models.name", primary_key=True),
    _required("position", sa.Integer, primary_key=True),
    _required("alias", sa.Text),
    sa.Column("version", sa.Integer),
    sa.Column("previous_version", sa.Integer),
    _required("action", sa.Text),
    sa.Column("reason", sa.Text),
    sa.Column("key", sa.Text),
    _required("at", UtcTime),
)

evaluations = sa.Table(
    "evaluations",
    metadata,
    _parent("version_id", "versions.id", primary_key=True),
    _required("number", sa.Integer, primary_key=True),
    _required("assessment", _Json),
    _required("created_at", UtcTime),
)

traffic = sa.Table(
    "traffic",
    metadata,
    _parent("version_id", "versions.id", primary_key=True),
    # Hours since 1970.
    _required("hour", sa.Integer, primary_key=True, index=True),
    # Little-endian int64, in the order of the version's bins.
    _required("counts", sa.LargeBinary),
)

# Recorded predictions outlive their version, so they refer only to the model.
record_batches = sa.Table(
    "record_batches",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _parent("model", "models.name", index=True),
    _required("version", sa.Integer),
    # Days since 1970, in UTC. A batch stays within one.
    _required("day", sa.Integer, index=True),
    _required("row_count", sa.Integer),
    _required("byte_count", sa.BigInteger),
    # When its first row was predicted.
    _required("created_at", UtcTime),
    # Sums of errors by target, once it has true values.
    sa.Column("totals", _Json),
)

record_parts = sa.Table(
    "record_parts",
    metadata,
    _parent("batch_id", "record_batches.id", primary_key=True),
    # `ids`, `inputs`, `outputs` or `actuals`.
    _required("name", sa.Text, primary_key=True),
    _required("data", sa.LargeBinary),
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    _required("name", sa.Text, primary_key=True),
    _required("sha256", sa.Text),
    _required("scope", sa.Text),
    sa.Column("models", _Json),
    _required("created_at", UtcTime),
    sa.Column("revoked_at", UtcTime),
)

processes = sa.Table(
    "processes",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("role", sa.Text),
    # Seconds since 1970 on the database's clock.
    _required("expires_at", sa.Double),
)
