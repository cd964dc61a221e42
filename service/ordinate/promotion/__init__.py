"""Whether `live` moves to a new version."""
