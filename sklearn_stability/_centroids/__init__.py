"""Centroid clustering: Bregman and kernel k-means."""
