"""Similarity graphs, and their Laplacians."""
