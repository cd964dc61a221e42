"""Ordinate: post a table, get a live regression model."""
