"""Prediction intervals that hold for each kind of row, and miss equally on both sides."""
