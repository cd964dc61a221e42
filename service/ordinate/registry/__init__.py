"""The SQL tables and every query. A query takes a connection, so its caller sets the transaction."""
