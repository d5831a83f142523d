"""The clusterers."""
