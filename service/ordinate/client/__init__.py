"""The Python client. It imports the schemas and the errors, and nothing else of the server."""
