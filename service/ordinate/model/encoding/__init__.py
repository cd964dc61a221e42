"""From source columns to the terms that an algorithm fits."""
