"""Appended and named datasets, what a model keeps, small jobs, and recorded predictions."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # Columns are only added. To change one, SQLite copies the table, and dropping the old one would cascade.
    op.add_column("datasets", sa.Column("parent_id", sa.Text()))
    op.create_index("ix_datasets_parent_id", "datasets", ["parent_id"])
    op.add_column("uploads", sa.Column("name", sa.Text()))
    op.add_column("uploads", sa.Column("options", sa.JSON()))
    op.add_column("uploads", sa.Column("created_at", sa.DateTime()))
    op.add_column("models", sa.Column("keep_versions", sa.Integer()))
    op.add_column("models", sa.Column("layouts", sa.JSON()))
    op.add_column("versions", sa.Column("dataset_name", sa.Text()))
    op.add_column("versions", sa.Column("is_small", sa.Boolean(), nullable=False, server_default=sa.false()))
    _create_record_tables()
    op.execute("UPDATE uploads SET created_at = (SELECT created_at FROM datasets WHERE id = dataset_id)")
    _spell_out_promotion_rules()
    _keep_layouts()


def _create_record_tables() -> None:
    op.create_table(
        "record_batches",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("day", sa.Integer(), nullable=False),
        sa.Column("row_count", sa.Integer(), nullable=False),
        sa.Column("byte_count", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("totals", sa.JSON()),
        sa.ForeignKeyConstraint(
            ["model"], ["models.name"], name="fk_record_batches_model", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_record_batches"),
    )
    op.create_index("ix_record_batches_model", "record_batches", ["model"])
    op.create_index("ix_record_batches_day", "record_batches", ["day"])
    op.create_table(
        "record_parts",
        sa.Column("batch_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["batch_id"], ["record_batches.id"], name="fk_record_parts_batch_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("batch_id", "name", name="pk_record_parts"),
    )


def _spell_out_promotion_rules() -> None:
    """The default has changed, and a stored request must go on meaning what it did."""
    connection = op.get_bind()
    versions = sa.table("versions", sa.column("id"), sa.column("request", sa.JSON()))
    for row in connection.execute(versions.select()).all():
        request = {"promote": "if_compatible", **row.request}
        connection.execute(versions.update().where(versions.c.id == row.id).values(request=request))


def _keep_layouts() -> None:
    """Values without names go on meaning what the live version takes them to mean."""
    connection = op.get_bind()
    models = sa.table("models", sa.column("name"), sa.column("layouts", sa.JSON()))
    live = sa.text(
        "SELECT versions.model, interface FROM versions JOIN aliases "
        "ON aliases.model = versions.model AND aliases.version = versions.number WHERE alias = 'live'"
    ).columns(interface=sa.JSON())
    for name, interface in connection.execute(live).all():
        orders = [*interface["wider"], [feature["name"] for feature in interface["features"]]]
        connection.execute(models.update().where(models.c.name == name).values(layouts=orders))
