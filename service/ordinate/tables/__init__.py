"""From the bytes that a user posts to typed columns, and back to a reply."""
