"""Multiple linear regression."""
