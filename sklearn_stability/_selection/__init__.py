"""Choosing the number of clusters, and measuring instability."""
