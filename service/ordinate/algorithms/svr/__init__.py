"""Support vector regression: the epsilon tube, with four kernels."""
