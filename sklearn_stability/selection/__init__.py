"""How many clusters, and by which clusterer? The selector and the search."""
