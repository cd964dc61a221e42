"""Looking into a registry behind its server's back."""

from contextlib import closing

import sqlalchemy as sa

from ordinate.registry.database import Database


def sql(database_url, statement, **parameters):
    with closing(Database(database_url)) as database, database.write() as connection:
        result = connection.execute(sa.text(statement), parameters)
        return [tuple(row) for row in result] if result.returns_rows else None


def row_counts(database_url, *tables):
    return {table: sql(database_url, f"SELECT count(*) FROM {table}")[0][0] for table in tables}


def queue_table(database_url):
    return "workflow_status" if database_url.startswith("sqlite") else "dbos.workflow_status"
