"""Alembic's entry point. `ordinate.registry.migrate` gives it a connection that holds the write lock."""

from alembic import context

from ordinate.registry.schema import metadata


def _is_ours(name: str | None, kind: str, _: object) -> bool:
    # On SQLite the queue's tables are in the same file.
    return kind != "table" or name in metadata.tables


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    include_name=_is_ours,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
