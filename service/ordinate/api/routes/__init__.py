"""Thin routes: each translates a request and delegates to `operations`."""
