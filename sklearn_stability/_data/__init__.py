"""The rows that all measures work on, with their distances, weights and outliers."""
