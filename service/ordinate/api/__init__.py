"""The routes and protocols. Each translates a request and delegates to `operations`."""
