"""Spectral clustering that extends to new rows."""
