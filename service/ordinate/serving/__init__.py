"""What a serving process holds in memory, and the path from rows to predictions."""
