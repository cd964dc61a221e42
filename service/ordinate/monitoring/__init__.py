"""How a version does after training."""
