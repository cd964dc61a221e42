"""Other model servers' protocols, as thin adapters on the one prediction path."""
