"""Pydantic models of every request and reply. They import nothing heavy, since the client shares them."""
