"""Decision tree regression."""
