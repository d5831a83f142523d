"""Are the clusters real? The two tests, the verdict, and `assess_clustering`."""
