"""The durable training queue, and the workers that empty it."""
