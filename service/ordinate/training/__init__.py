"""From a table and a request to a validated model. It knows no database and no HTTP."""
