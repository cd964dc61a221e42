"""Gradient-boosted symmetric trees."""
